package cluster

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/keel/keel/internal/base/fault"
)

// goPlatforms has Go's name for what Python calls a system and a machine.
var goPlatforms = map[string]string{
	"Linux/x86_64": "linux/amd64", "Linux/aarch64": "linux/arm64",
	"Darwin/arm64": "darwin/arm64", "Darwin/x86_64": "darwin/amd64",
}

// programFor returns the binary at a path, or else this program's own, if it is for the executors' platform.
func programFor(path string, platforms []string) (_ []byte, err error) {
	if path == "" {
		if path, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the program for the executors: %w", err)
	}
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil {
		return nil, fault.New("CLUSTER_PLATFORM_MISMATCH", "%s is no Go program: %w", path, err)
	}
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	for _, platform := range platforms {
		if wanted := cmp.Or(goPlatforms[platform], platform); wanted != built["GOOS"]+"/"+built["GOARCH"] {
			system, machine, _ := strings.Cut(wanted, "/")
			return nil, fault.New("CLUSTER_PLATFORM_MISMATCH",
				"the executors run %s, and %s is for %s/%s. Build the same program with "+
					"CGO_ENABLED=0 GOOS=%s GOARCH=%s, and name it in the setting keel.cluster.binary",
				wanted, path, built["GOOS"], built["GOARCH"], system, machine)
		}
	}
	return loadedPart(program), nil
}

// packed halves a program, which Spark copies several times on its way to each executor. Its size comes first.
func packed(program []byte) []byte {
	const header = 8
	file := make([]byte, header+s2.MaxEncodedLen(len(program)))
	binary.LittleEndian.PutUint64(file, uint64(len(program)))
	return file[:header+len(s2.EncodeSnappy(file[header:], program))]
}

// loadedPart cuts off what follows an ELF program's segments: the tables for debuggers, which are a third of it.
func loadedPart(program []byte) []byte {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return program
	}
	var end uint64
	for _, segment := range file.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	return program[:min(end, uint64(len(program)))]
}

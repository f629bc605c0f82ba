package shuffle

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/testing/exectest"
)

func TestDamageToAnyByteOfASpilledBlockIsFound(t *testing.T) {
	for _, block := range [][]byte{bytes.Repeat([]byte("compresses "), 50), []byte("does not")} {
		f := &spillFile{job: exectest.Start(t, settings.Default())}
		t.Cleanup(f.close)
		start, ends, err := f.write(block, []uint32{uint32(len(block))})
		if err != nil {
			t.Fatal(err)
		}
		stored, plain := make([]byte, ends[0]), make([]byte, len(block))
		if got, err := f.read(start, stored, plain); err != nil || !bytes.Equal(got, block) {
			t.Fatalf("read %q back: %v", got, err)
		}
		for i := range stored {
			damaged := bytes.Clone(stored)
			damaged[i] ^= 0x10
			if _, err := f.file.WriteAt(damaged, start); err != nil {
				t.Fatal(err)
			}
			if _, err := f.read(start, damaged, plain); !fault.HasClass(err, "SPILL_FAILED") {
				t.Fatalf("damage to byte %d gave the error %v", i, err)
			}
		}
	}
}

func TestAFullDiskIsNamed(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	f := &spillFile{job: exectest.Start(t, settings.Default()), file: full}
	defer f.close()
	_, _, err = f.write([]byte("rows"), []uint32{4})
	if !fault.HasClass(err, "SPILL_FAILED") || !errors.Is(err, syscall.ENOSPC) ||
		!strings.Contains(err.Error(), f.folder()) {
		t.Fatalf("got the error %v", err)
	}
}

package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/cpu"
)

// RerunWithFewerInstructions runs the package's tests that match a pattern again, as each lesser processor would.
// Keel's kernels and those that unpack Parquet's bits choose their instructions as a program starts, so each level
// takes a process.
func RerunWithFewerInstructions(t *testing.T, pattern string) {
	t.Helper()
	const withoutAVX512 = "cpu.avx512f=off,cpu.avx512bw=off,cpu.avx512vl=off"
	for _, level := range []struct {
		name, debug string
		isLower     bool
	}{{"AVX2", withoutAVX512, cpu.X86.HasAVX512VL}, {"plain", withoutAVX512 + ",cpu.avx2=off", cpu.X86.HasAVX2}} {
		if !level.isLower {
			continue
		}
		t.Run(level.name, func(t *testing.T) {
			args := []string{"-test.v", "-test.run=" + pattern, "-test.skip=FewerInstructions"}
			tests := exec.CommandContext(t.Context(), os.Args[0], args...)
			tests.Env = append(os.Environ(), "GODEBUG="+level.debug)
			if out, err := tests.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS")) {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

package formattest

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/keel/keel/internal/testing/testkit"
)

func TestDamagedFilesOfAllTypesNeverPanic(t *testing.T) {
	var names []string
	for _, format := range []string{"parquet", "arrow", "orc", "avro"} {
		names = append(names, must(filepath.Glob("testdata/*."+format))...)
	}
	for _, name := range names {
		read, sound := newReader(t, filepath.Ext(name)[1:]), must(os.ReadFile(name))
		for seed := range 150 {
			r, damaged := testkit.NewRandom(seed), bytes.Clone(sound)
			for range 1 + r.IntN(3) {
				at := r.IntN(len(damaged))
				damaged[at] = testkit.OneOf(r, 0, 0xff, 0x7f, damaged[at]+1, damaged[at]^1<<r.IntN(8))
			}
			if seed%10 == 0 {
				at := r.IntN(len(damaged))
				damaged = slices.Delete(damaged, at, at+1)
			}
			_ = read(t, damaged, options{"fallbackTypes": "true", "verifyChecksums": "false"})
		}
	}
}

// With no buffers listed, Arrow's library takes the bytes that follow for them, and these claim gigabytes.
func TestAnArrowBatchThatListsTooFewBuffersTakesLittleMemory(t *testing.T) {
	const pointerToBuffers = 0x1ac
	damaged := must(os.ReadFile("testdata/dictionary.arrow"))
	damaged[pointerToBuffers] = 0
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	requireError(t, newReader(t, "arrow")(t, damaged, nil), oneFileName, "damaged")
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 256<<20 {
		t.Errorf("it took %d bytes", taken)
	}
}

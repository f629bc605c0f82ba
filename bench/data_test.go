package main

import (
	"flag"
	"log"
	"math"
	"os"
	"path/filepath"
	"testing"
)

var folder string

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		*rows = 50_000
	}
	var err error
	if folder, err = os.MkdirTemp("", "keel-bench-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

var generated = map[shape]*tables{}

// tablesOf generates a shape's data when a benchmark first needs it.
func tablesOf(b *testing.B, s shape) *tables {
	b.Helper()
	if generated[s] == nil {
		t, err := generate(b.Context(), filepath.Join(folder, string(s)), s, *rows, *seed)
		if err != nil {
			b.Fatal(err)
		}
		generated[s] = t
	}
	return generated[s]
}

func TestShapesHaveTheirSkew(t *testing.T) {
	// The first four of 2,000 keys have 4/2000 of uniform rows, and 1.983 of the 5.908 that Zipf's weights sum to.
	for s, want := range map[shape]float64{uniform: 0.002, hot: 0.7, zipf: 0.336} {
		data, err := generate(t.Context(), t.TempDir(), s, 20_000, 1)
		if err != nil {
			t.Fatal(err)
		}
		if got := float64(data.counts[0]+data.counts[1]+data.counts[2]+data.counts[3]) / 20_000; math.Abs(got-want) > 0.015 {
			t.Errorf("%s: four keys have %.3f of the rows, want %.3f", s, got, want)
		}
	}
}

package encode

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
)

// Pages change their kind while the compressor rests, and must still come back, as strict Snappy.
func TestQuickPagesAreSnappy(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var c compressor
	rested := 0
	for i := range 400 {
		page := make([]byte, r.IntN(9))
		base, width := r.Uint64(), []int{0, 8, 20, 32, 33, 64}[(i/10+r.IntN(8)/7)%6]
		for range r.IntN(2000) {
			page = binary.LittleEndian.AppendUint64(page, base+r.Uint64()>>(64-width))
		}
		rested += min(c.resting, 1)
		got, err := snappy.DecodeStrict(nil, c.snappy(make([]byte, compressedBound(len(page))), page, true))
		if err != nil || !bytes.Equal(got, page) {
			t.Fatalf("page %d came back changed (%v)", i, err)
		}
	}
	if rested < 100 {
		t.Errorf("only %d pages took a quick way", rested)
	}
}

func TestRepeatsAreFoundRightAfterNoise(t *testing.T) {
	var c compressor
	noise, repeats := make([]byte, 40_000), bytes.Repeat([]byte("the same words. "), 2500)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	room := make([]byte, compressedBound(len(noise)))
	c.snappy(room, noise, false)
	if size := len(c.snappy(room, repeats, false)); size > len(repeats)/10 {
		t.Errorf("%d bytes of repeats took %d", len(repeats), size)
	}
}

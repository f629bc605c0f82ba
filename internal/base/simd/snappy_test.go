package simd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// randomBlock writes a block element by element, in all of Snappy's forms, and returns it with what it stands for.
func randomBlock(r *rand.Rand) (block, plain []byte) {
	longest, farthest := []int{4, 12, 64, 300}[r.IntN(4)], []int{3, 20, 70, 1 << 17}[r.IntN(4)]
	for range r.IntN(800) {
		n := 1 + r.IntN(longest)
		if len(plain) == 0 || r.IntN(3) == 0 {
			if n <= 60 && r.IntN(50) > 0 {
				block = append(block, byte(n-1)<<2)
			} else {
				block = binary.LittleEndian.AppendUint16(append(block, 61<<2), uint16(n-1))
			}
			for range n {
				plain = append(plain, byte(r.Uint32()))
			}
			block = append(block, plain[len(plain)-n:]...)
			continue
		}
		n = min(n, 64)
		offset := 1 + r.IntN(min(len(plain), farthest))
		switch {
		case 4 <= n && n < 12 && offset < 2048 && r.IntN(4) > 0:
			block = append(block, byte(offset>>8<<5|(n-4)<<2|1), byte(offset))
		case offset < 1<<16 && r.IntN(50) > 0:
			block = binary.LittleEndian.AppendUint16(append(block, byte(n-1)<<2|2), uint16(offset))
		default:
			block = binary.LittleEndian.AppendUint32(append(block, byte(n-1)<<2|3), uint32(offset))
		}
		for range n {
			plain = append(plain, plain[len(plain)-offset])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(plain))), block...), plain
}

// checkAgainstLibrary also checks that nothing around the output is written.
func checkAgainstLibrary(t *testing.T, block []byte) {
	size, err := s2.DecodedLen(block)
	if err != nil || size > 1<<20 {
		return
	}
	const margin = 256
	room := make([]byte, margin+size+margin)
	got := room[margin:][:size:size]
	want, wantErr := snappy.DecodeStrict(nil, block)
	if err := DecodeSnappy(got, block); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
		t.Fatalf("got %v, want %v, or other bytes, for %x", err, wantErr, block)
	}
	clear(got)
	if !bytes.Equal(room, make([]byte, len(room))) {
		t.Fatalf("wrote beyond the output for %x", block)
	}
}

func TestSnappy(t *testing.T) {
	onEachPath(t, func(r trial) {
		t := r.T
		block, plain := randomBlock(r.Rand)
		if got := make([]byte, len(plain)); DecodeSnappy(got, block) != nil || !bytes.Equal(got, plain) {
			t.Fatalf("misread %x", block)
		}
		checkAgainstLibrary(t, block)
		checkAgainstLibrary(t, block[:r.IntN(len(block))])
		block[r.IntN(len(block))] = byte(r.Uint32())
		checkAgainstLibrary(t, block)
	})
}

func TestASnappyCopyOfOffsetZeroIsDamage(t *testing.T) {
	onEachPath(t, func(t trial) {
		// Four bytes, and then copies of them, enough for a kernel to take some.
		const copies = 200
		block := append(binary.AppendUvarint(nil, 4+4*copies), 3<<2, 'a', 'b', 'c', 'd')
		block = append(block, bytes.Repeat([]byte{1, 4}, copies)...)
		block[len(block)-1-2*t.IntN(copies)] = 0
		if DecodeSnappy(make([]byte, 4+4*copies), block) == nil {
			t.Fatalf("accepted %x", block)
		}
	})
}

func FuzzSnappy(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 8 {
		block, _ := randomBlock(r)
		f.Add(block)
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		atEachLevel(t, func(t *testing.T) { checkAgainstLibrary(t, block) })
	})
}

func BenchmarkSnappy(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	words := bytes.Fields([]byte("the quick deposits sleep furiously among regular final accounts above ironic requests"))
	pages := map[string]func(page []byte, i int) []byte{
		"small numbers": func(page []byte, _ int) []byte { return binary.LittleEndian.AppendUint64(page, r.Uint64N(1e6)) },
		"sorted numbers": func(page []byte, i int) []byte {
			return binary.LittleEndian.AppendUint64(page, uint64(i+r.IntN(2))/4)
		},
		"hex":   func(page []byte, _ int) []byte { return fmt.Appendf(page, "\x10\x00\x00\x00%016x", r.Uint64()) },
		"words": func(page []byte, _ int) []byte { return append(append(page, words[r.IntN(len(words))]...), ' ') },
	}
	for name, add := range pages {
		var page []byte
		for i := 0; len(page) < 1<<19; i++ {
			page = add(page, i)
		}
		block := s2.EncodeSnappyBetter(nil, page)
		decode := func(b *testing.B) {
			for b.SetBytes(int64(len(page))); b.Loop(); {
				if err := DecodeSnappy(page, block); err != nil {
					b.Fatal(err)
				}
			}
		}
		b.Run(name+"/kernel", decode)
		b.Run(name+"/library", func(b *testing.B) { plainly(b); decode(b) })
	}
}

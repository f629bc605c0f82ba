package deltalog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

func bitmapBytes(t testing.TB, rows ...uint64) []byte {
	bitmap := roaring64.BitmapOf(rows...)
	bitmap.RunOptimize()
	return append(binary.LittleEndian.AppendUint32(nil, portableMagic), must(bitmap.ToBytes())(t)...)
}

func encodeZ85(data []byte) (text string) {
	for word := range slices.Chunk(append(data, make([]byte, -len(data)&3)...), 4) {
		for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
			text += string(z85Digits[binary.BigEndian.Uint32(word)/unit%85])
		}
	}
	return text
}

func TestDeletionVectors(t *testing.T) {
	const name = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin" // the protocol's example
	log, data := newLog(t), bitmapBytes(t, 3, 4, 1<<32)
	size, offset := int32(len(data)), new(int32(1))
	stored := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(size)), data...)
	stored = binary.BigEndian.AppendUint32(stored, crc32.ChecksumIEEE(data))
	put(t, log, name, string(stored))
	stored[len(stored)-5]++
	put(t, log, "flipped", string(stored))
	read := func(v DeletionVector) (*roaring64.Bitmap, error) {
		located, err := log.LocateVector(&v)
		if err != nil {
			return nil, err
		}
		return located.Read(t.Context(), log.Dir.Store)
	}
	for _, v := range []DeletionVector{
		{"u", "ab^-aqEH.-t@S}K{vb[*k^", offset, size, 3}, {"p", "file:" + EncodePath(log.Dir.Path(name)), offset, size, 3},
		{"i", encodeZ85(data), nil, size, 3},
	} {
		requireEqual(t, fmt.Sprint(must(read(v))(t).ToArray()), "[3 4 4294967296]")
	}
	for word, v := range map[string]DeletionVector{
		"checksum": {"p", "flipped", offset, size, 3}, "size": {"p", name, offset, 1<<31 - 1, 3},
		"log says 2": {"p", name, offset, size, 2}, "gone": {"p", "gone", offset, size, 3},
		"no file": {"u", "short", offset, size, 3}, "bitmap": {"i", encodeZ85(data[1:]), nil, size - 1, 3},
	} {
		_, err := read(v)
		requireClass(t, err, classVector, word)
	}
}

func FuzzBitmap(f *testing.F) {
	f.Add(bitmapBytes(f, 1, 5, 1<<40), int64(3))
	f.Add(bitmapBytes(f, 1, 2, 3, 4, 5, 6, 7, 8, 70000), int64(9))
	f.Fuzz(func(t *testing.T, data []byte, cardinality int64) {
		bitmap, err := decodeBitmap(data, cardinality%(1<<20))
		if err != nil {
			return
		}
		rows := bitmap.ToArray()
		requireEqual(t, slices.IsSorted(rows), true)
		for _, row := range rows[:min(len(rows), 100)] {
			from := bitmap.Iterator()
			from.AdvanceIfNeeded(row)
			requireEqual(t, from.Next(), row)
		}
	})
}

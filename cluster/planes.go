package cluster

import (
	"cmp"
	"math/bits"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel/arrowconv"
)

// A column of wide integers travels as their distances from the least, in planes: all first bytes, then all second
// bytes, and so on while any is not zero. That is fewer bytes to compress, and they have longer runs. Arrow sees binary
// values with a byte for each plane, and the field's metadata has the least and the bits of the last plane.
const leastKey, bitsKey = "least", "bits"

type wideInteger interface{ int32 | int64 }

// planes holds the scratch of one column.
type planes struct {
	splitter  bytestreamsplit.Encoding
	distances []int64
	bytes     []byte
}

// toPlanes returns an array that lies in p.
func toPlanes[T wideInteger](p *planes, v *vector.Vector) (_ arrow.Field, _ arrow.Array, err error) {
	values := vector.Values[T](v)
	least, most := presentExtremes(values, v.Nulls)
	distances := vector.Sized(p.distances, len(values))
	for i, value := range values {
		distances[i] = int64(value) - int64(least)
	}
	for i, null := range v.Nulls {
		distances[i] *= int64(vector.Bit(!null))
	}
	if p.bytes, err = p.splitter.EncodeInt64(p.bytes, distances); err != nil {
		return arrow.Field{}, nil, err
	}
	highest := bits.Len64((uint64(most)-uint64(least))|1) - 1
	width, lastBits := highest/8+1, highest%8+1
	p.distances, p.bytes = distances, p.bytes[:width*len(values)]
	fold(p.bytes[len(p.bytes)-len(values):], lastBits)
	field := arrow.Field{Type: &arrow.FixedSizeBinaryType{ByteWidth: width}, Nullable: true,
		Metadata: arrow.NewMetadata([]string{leastKey, bitsKey},
			[]string{strconv.FormatInt(int64(least), 10), strconv.Itoa(lastBits)})}
	validity, nulls := arrowconv.Validity(v)
	buffers := []*arrowmemory.Buffer{validity, arrowmemory.NewBufferBytes(p.bytes)}
	return field, array.MakeFromData(array.NewData(field.Type, v.Len, buffers, nil, nulls, 0)), nil
}

// presentExtremes leaves out what lies under nulls, which is arbitrary.
func presentExtremes[T wideInteger](values []T, nulls []bool) (least, most T) {
	if nulls == nil {
		return simd.Extremes(values)
	}
	found := false
	for i, value := range values {
		switch {
		case nulls[i]:
		case found:
			least, most = min(least, value), max(most, value)
		default:
			least, most, found = value, value, true
		}
	}
	return least, most
}

func fromPlanes[T wideInteger](p *planes, v *vector.Vector, field arrow.Field, from arrow.Array) error {
	noted := field.Metadata.ToMap()
	least, leastErr := strconv.ParseInt(noted[leastKey], 10, 64)
	lastBits, err := strconv.Atoi(noted[bitsKey])
	if err = cmp.Or(leastErr, err); err != nil {
		return err
	}
	n := from.Len()
	sent := from.Data().Buffers()[1].Bytes()[:n*field.Type.(arrow.FixedWidthDataType).Bytes()]
	p.bytes = vector.Sized(p.bytes, 8*n)
	clear(p.bytes[copy(p.bytes, sent):])
	unfold(p.bytes[len(sent)-n:len(sent)], lastBits)
	if p.distances, err = p.splitter.DecodeInt64(p.distances, p.bytes); err != nil {
		return err
	}
	v.Reset(n)
	values := vector.Values[T](v)
	for i, distance := range p.distances[:len(values)] {
		values[i] = T(least + distance)
	}
	if from.NullN() > 0 {
		nulls := v.OwnNulls()
		for i := range nulls {
			nulls[i] = from.IsNull(i)
		}
	}
	return nil
}

// fold moves the second half of a plane into the spare bits of the first, while there are enough. The compressor finds
// runs, so it would not shrink bytes that are merely small, but it drops the zeros that folding leaves.
func fold(plane []byte, used int) {
	for ; used <= 4; used *= 2 {
		half := (len(plane) + 1) / 2
		for i, b := range plane[half:] {
			plane[i] |= b << (used & 7)
		}
		clear(plane[half:])
		plane = plane[:half]
	}
}

func unfold(plane []byte, used int) {
	if used > 4 {
		return
	}
	half := (len(plane) + 1) / 2
	unfold(plane[:half], 2*used)
	second, mask := plane[half:], byte(1)<<used-1
	for i, b := range plane[:len(second)] {
		plane[i], second[i] = b&mask, b>>(used&7)
	}
}

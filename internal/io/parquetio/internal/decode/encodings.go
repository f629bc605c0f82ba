package decode

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// stored is values of a physical type: byte arrays in texts, and all others one after another in padded bytes.
type stored struct {
	bytes []byte
	texts []string
}

// valueDecoder decodes the values of a page that does not use the dictionary.
type valueDecoder struct {
	leaf     *meta.Node
	scope    *memory.Scope
	encoding format.Encoding
	data     []byte
	// taken counts the values read, for the encodings that do not consume data.
	taken int

	flags             hybrid
	numbers, prefixes *deltas
	previous          []byte
	scratch           []byte
	// lengths and shared are those of the next values, as far as they were decoded.
	lengths, shared []int32
	// text is the bytes of the byte arrays that were last decoded.
	text int
}

func (d *valueDecoder) reset(encoding format.Encoding, data []byte) (err error) {
	d.encoding, d.data = encoding, data
	d.taken = 0
	d.previous, d.lengths, d.shared = d.previous[:0], d.lengths[:0], d.shared[:0]
	if d.numbers == nil && encoding >= format.DeltaBinaryPacked {
		d.numbers, d.prefixes = &deltas{}, &deltas{}
	}
	switch physical := d.leaf.Physical; {
	case encoding == format.Plain:
	case len(data) == 0: // a page of nulls may leave out even the header of its values
		d.encoding = format.Plain
	case encoding == format.RLE && physical == format.Boolean:
		runs, _, err := cutPrefixed(data)
		d.flags.reset(runs, 1)
		return err
	case encoding == format.ByteStreamSplit && d.leaf.Width > 0 && physical != format.Boolean:
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		return d.numbers.reset(data)
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		d.data, err = d.numbers.start(data)
	case encoding == format.DeltaByteArray && physical >= format.ByteArray:
		if data, err = d.prefixes.start(data); err == nil {
			d.data, err = d.numbers.start(data)
		}
	default:
		return fmt.Errorf("a page has encoding %d, which Keel does not know for %s values", encoding, physical)
	}
	return err
}

// cutPrefixed splits off a part that starts with its length.
func cutPrefixed(data []byte) (part, rest []byte, err error) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// next decodes n values, which are valid until the next call. Byte arrays go to texts, which has room for them.
func (d *valueDecoder) next(n int, texts []string) (values stored, err error) {
	values.texts = texts
	before := len(d.data)
	switch {
	case d.encoding == format.DeltaByteArray:
		values.bytes, err = d.frontCoded(n, texts)
	case d.encoding == format.DeltaLengthByteArray:
		err = d.lengthsFirst(texts)
	case d.leaf.Physical == format.ByteArray:
		d.data, err = plainTexts(texts, d.data)
	case d.encoding == format.Plain && d.leaf.Physical != format.Boolean:
		if n*d.leaf.Width > len(d.data) {
			return values, errShortPage
		}
		values.bytes, d.data = d.data[:n*d.leaf.Width], d.data[n*d.leaf.Width:]
	default:
		values.bytes, err = d.unpacked(n)
	}
	d.taken += n
	if len(texts) > 0 {
		d.text = max(before-len(d.data), len(values.bytes))
	}
	return values, err
}

func (d *valueDecoder) room(size int) (_ []byte, err error) {
	if d.scratch, err = memory.Scratch(d.scope, d.scratch, size+padding); err != nil {
		return nil, err
	}
	return d.scratch[:size], nil
}

func (d *valueDecoder) unpacked(n int) ([]byte, error) {
	width := d.leaf.Width
	if d.encoding == format.Plain && d.taken+n > 8*len(d.data) ||
		d.encoding == format.ByteStreamSplit && d.taken+n > len(d.data)/width {
		return nil, errShortPage
	}
	dst, err := d.room(n * width)
	switch {
	case err != nil:
	case d.encoding == format.Plain:
		unpackFlags(memory.Reinterpret[bool](dst), d.data, d.taken, false)
	case d.encoding == format.RLE:
		_, err = d.flags.readFlags(memory.Reinterpret[bool](dst), false)
	case d.encoding == format.ByteStreamSplit:
		interleave(dst, d.data[d.taken:], width, len(d.data)/width)
	case width == 4:
		err = readDeltas(d.numbers, memory.Reinterpret[int32](dst))
	default:
		err = readDeltas(d.numbers, memory.Reinterpret[int64](dst))
	}
	return dst, err
}

// interleave joins values whose bytes lie in streams that are stride apart.
func interleave(dst, src []byte, width, stride int) {
	n, stream := len(dst)/width, 0
	for ; stream+4 <= width; stream += 4 {
		a, b := src[stream*stride:][:n], src[(stream+1)*stride:][:n]
		c, d := src[(stream+2)*stride:][:n], src[(stream+3)*stride:][:n]
		for i := range a {
			binary.LittleEndian.PutUint32(dst[i*width+stream:],
				uint32(a[i])|uint32(b[i])<<8|uint32(c[i])<<16|uint32(d[i])<<24)
		}
	}
	for ; stream < width; stream++ {
		for i, b := range src[stream*stride:][:n] {
			dst[i*width+stream] = b
		}
	}
}

func plainTexts(dst []string, data []byte) (rest []byte, err error) {
	// The padding keeps the length at the very end readable, and every pointer within the buffer.
	start, at := unsafe.Pointer(unsafe.SliceData(data[:len(data)+padding])), uint64(0)
	for i := range dst {
		length := uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(start, at))[:]))
		text := (*byte)(unsafe.Add(start, at+4))
		if at += 4 + length; at > uint64(len(data)) {
			return nil, errShortPage
		}
		dst[i] = unsafe.String(text, length)
	}
	return data[at:], nil
}

// lookAhead decodes the lengths of the next n values, or of all that are left.
func (d *valueDecoder) lookAhead(n int) (err error) {
	extend := func(known []int32, from *deltas) ([]int32, error) {
		held := len(known)
		more := max(min(n-held, len(from.ready)+from.left), 0)
		known = slices.Grow(known, more)[:held+more]
		return known, readDeltas(from, known[held:])
	}
	if d.lengths, err = extend(d.lengths, d.numbers); err == nil && d.encoding == format.DeltaByteArray {
		d.shared, err = extend(d.shared, d.prefixes)
	}
	return err
}

// dropFirst keeps a buffer's capacity.
func dropFirst(known []int32, n int) []int32 { return known[:copy(known, known[n:])] }

// fitLengths returns how many of the next n values take at most so many bytes, and their bytes in the page.
func (d *valueDecoder) fitLengths(n, most int) (fitting, stored int, _ error) {
	if err := d.lookAhead(n); err != nil {
		return 0, 0, err
	}
	shared := 0
	for i, length := range d.lengths[:min(n, len(d.lengths))] {
		if i < len(d.shared) {
			shared += int(d.shared[i])
		}
		if shared+stored+int(length) > most && i > 0 {
			return i, stored, nil
		}
		stored += int(length)
	}
	return n, stored, nil
}

func (d *valueDecoder) lengthsFirst(dst []string) error {
	if err := d.lookAhead(len(dst)); err != nil || len(d.lengths) < len(dst) {
		return cmp.Or(err, errShortPage)
	}
	data := d.data
	for i, length := range d.lengths[:len(dst)] {
		if length < 0 || int(length) > len(data) {
			return errShortPage
		}
		dst[i], data = memory.View(data[:length]), data[length:]
	}
	d.data, d.lengths = data, dropFirst(d.lengths, len(dst))
	return nil
}

// frontCoded decodes values that each share a prefix with the one before, and returns them end to end.
func (d *valueDecoder) frontCoded(n int, texts []string) ([]byte, error) {
	total, err := d.frontCodedLengths(n)
	if err != nil {
		return nil, err
	}
	all, err := d.room(total)
	if err != nil {
		return nil, err
	}
	previous, free := d.previous, all
	for i, shared := range d.shared[:n] {
		value := free[:int(shared)+int(d.lengths[i])]
		copy(value, previous[:shared])
		d.data = d.data[copy(value[shared:], d.data):]
		previous, free = value, free[len(value):]
		if d.leaf.Width == 0 {
			texts[i] = memory.View(value)
		}
	}
	d.previous = append(d.previous[:0], previous...)
	d.shared, d.lengths = dropFirst(d.shared, n), dropFirst(d.lengths, n)
	return all, nil
}

func (d *valueDecoder) frontCodedLengths(n int) (total int, err error) {
	if err := d.lookAhead(n); err != nil || min(len(d.shared), len(d.lengths)) < n {
		return 0, cmp.Or(err, errShortPage)
	}
	previous, left := len(d.previous), len(d.data)
	for i, shared := range d.shared[:n] {
		own := int(d.lengths[i])
		if shared < 0 || int(shared) > previous || own < 0 || own > left ||
			d.leaf.Width > 0 && int(shared)+own != d.leaf.Width {
			return 0, errBadDeltas
		}
		previous = int(shared) + own
		left -= own
		total += previous
	}
	return total, nil
}

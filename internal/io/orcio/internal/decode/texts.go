package decode

import (
	"errors"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

var errLength = errors.New("a length is negative or too large")

// lengths reads those of strings or lists.
type lengths struct {
	*intRuns[int32]
	values []int32
}

// next reads n lengths into values, and returns their sum.
func (l *lengths) next(n int) (total int, err error) {
	if l.values, err = memory.Scratch(l.stripe.Scope, l.values, n); err != nil || n == 0 {
		return 0, err
	}
	if err := l.read(l.values); err != nil {
		return 0, err
	}
	total = sum(l.values)
	if least, _ := simd.Extremes(l.values); least < 0 || total > vector.MaxRows {
		return 0, errLength
	}
	return total, nil
}

func sum(lengths []int32) (total int) {
	for ; len(lengths) >= 4; lengths = lengths[4:] {
		total += int(lengths[0]) + int(lengths[1]) + int(lengths[2]) + int(lengths[3])
	}
	for _, length := range lengths {
		total += int(length)
	}
	return total
}

// textReader cuts a stream into strings, which are valid until it is next used.
type textReader struct {
	*Column
	data    *stream
	lengths lengths
	padded  memory.Arena
}

func (t *textReader) read(dst []string) error {
	total, err := t.lengths.next(len(dst))
	if err != nil {
		return err
	}
	bytes, err := t.data.take(total)
	if err != nil {
		return err
	}
	t.data.stripe.filled += total
	return t.cut(dst, bytes)
}

// cut divides padded bytes by the lengths that were last read.
func (t *textReader) cut(dst []string, bytes []byte) error {
	if len(bytes) == 0 {
		clear(dst)
	} else {
		// The lengths were checked as they were read, and an empty string at the end points into the stream's padding.
		next := unsafe.Pointer(&bytes[0])
		for i, length := range t.lengths.values[:len(dst)] {
			dst[i], next = unsafe.String((*byte)(next), uint32(length)), unsafe.Add(next, length)
		}
	}
	if t.Kind == meta.Char {
		return t.fit(dst)
	}
	return nil
}

// fit redoes the padding of a CHAR, which some writers count in bytes and some leave out.
func (t *textReader) fit(values []string) error {
	t.padded.Reset()
	for i, stored := range values {
		text := strings.TrimRight(stored, " ")
		size := len(text)
		if t.Padded {
			size += max(t.Length-utf8.RuneCountInString(text), 0)
		}
		if size <= len(stored) {
			values[i] = stored[:size]
			continue
		}
		bytes, err := t.padded.Take(size)
		if err != nil {
			return err
		}
		vector.Fill(bytes[copy(bytes, text):], ' ')
		values[i] = memory.View(bytes)
	}
	return nil
}

func (r *reader) newTextReader(data *stream, runs *intRuns[int32]) *textReader {
	return &textReader{
		Column: r.Column, data: data, lengths: lengths{intRuns: runs}, padded: memory.Arena{Scope: r.stripe.Scope},
	}
}

func (r *reader) texts() filler {
	data := r.plain()
	sizes := integers[int32](r, meta.Length, false)
	r.fit = r.fitTexts(sizes)
	return flat(r, r.newTextReader(data, sizes).read)
}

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

var (
	errLength = errors.New("a length is negative or too large")
	errCode   = errors.New("a value is not in the dictionary")
)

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
	sum, _ := simd.Sum(l.values)
	if least, _ := simd.Extremes(l.values); least < 0 || sum > vector.MaxRows {
		return 0, errLength
	}
	return int(sum), nil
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
	if total == 0 {
		clear(dst)
	} else {
		// The lengths were checked above, and an empty string at the end points into the stream's padding.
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
	return flat(r, r.newTextReader(data, integers[int32](r, meta.Length, false)).read)
}

// dictionary reads the entries when the first rows are asked for.
func (r *reader) dictionary(mayEncode bool) filler {
	runs, scope, size := integers[int32](r, meta.Data, false), r.stripe.Scope, r.layout.DictionarySize
	text := r.newTextReader(r.whole(meta.DictionaryData), &intRuns[int32]{stream: r.whole(meta.Length), isV2: runs.isV2})
	base := vector.New(r.As)
	var entries, values []string
	var codes []int32
	load := func() (err error) {
		if size > vector.MaxRows {
			return errLength
		}
		// The code under a null must pick an entry, also if there are none.
		if entries, err = memory.AllocZeroed[string](scope, int(max(size, 1))); err != nil {
			return err
		}
		vector.Wrap(base, entries, nil)
		base.Seal()
		return text.read(entries[:size])
	}
	return func(n, present int, nulls []bool) (err error) {
		if entries == nil {
			if err := load(); err != nil {
				return err
			}
		}
		if codes, err = memory.Scratch(scope, codes, n); err != nil {
			return err
		}
		if err := runs.read(codes[:present]); err != nil {
			return err
		}
		if present > 0 {
			if least, most := simd.Extremes(codes[:present]); least < 0 || int64(most) >= size {
				return errCode
			}
		}
		scatter(codes, present, nulls, 0)
		if mayEncode {
			r.out.SetDictionary(base, codes, nulls)
			return nil
		}
		if values, err = memory.Resize(scope, values, n); err != nil {
			return err
		}
		for i, code := range codes {
			values[i] = entries[code]
		}
		vector.Wrap(r.out, values, nulls)
		return nil
	}
}

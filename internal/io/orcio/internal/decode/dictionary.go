package decode

import (
	"errors"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/io/internal/scratch"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

var errCode = errors.New("a value is not in the dictionary")

// dictionary reads a node of text whose entries are loaded when the first rows are asked for. If there is no room for
// them they are spilled, and each batch reads its own.
type dictionary struct {
	*reader
	mayEncode bool
	runs      *intRuns[int32]
	text      *textReader

	base    *vector.Vector
	spilled *scratch.Entries
	longest int

	codes    []int32
	values   []string
	gathered []byte
}

func (r *reader) dictionary(mayEncode bool) filler {
	d := &dictionary{reader: r, mayEncode: mayEncode, runs: integers[int32](r, meta.Data, false)}
	data := r.whole(meta.DictionaryData)
	d.text = r.newTextReader(data, &intRuns[int32]{stream: r.whole(meta.Length), isV2: d.runs.isV2})
	r.fit = d.fitCodes
	return d.read
}

func (d *dictionary) load() error {
	const smallest = 1 << 20
	s, size := d.stripe, d.layout.DictionarySize
	switch {
	case d.base != nil || d.spilled != nil:
		return nil
	case size > vector.MaxRows:
		return errLength
	}
	total, err := d.text.lengths.next(int(size))
	if err != nil {
		return err
	}
	if size > 0 {
		_, longest := simd.Extremes(d.text.lengths.values)
		d.longest = int(longest)
	}
	// A stream's buffer grows by doubling.
	need := 3*int64(total) + size*int64(vector.String.Width())
	if need > smallest && s.Scope.Held()+need > s.Room+s.Room/2 {
		return d.spill(total)
	}
	bytes, err := d.text.data.take(total)
	if err != nil {
		return err
	}
	// The code under a null must pick an entry, also if there are none.
	entries, err := memory.AllocZeroed[string](s.Scope, int(max(size, 1)))
	if err != nil {
		return err
	}
	d.base = vector.New(d.As)
	vector.Wrap(d.base, entries, nil)
	d.base.Seal()
	return d.text.cut(entries[:size], bytes)
}

func (d *dictionary) spill(total int) (err error) {
	s, lengths, entries := d.stripe, d.text.lengths.values, &scratch.Entries{}
	if s.spilled == nil {
		s.spilled = scratch.New(s.Job)
	}
	if entries.Part, err = s.spilled.Extend(total); err != nil {
		return err
	}
	for at, data := 0, d.text.data; at < total; {
		bytes, err := data.take(max(min(total-at, len(data.data)), 1))
		if err == nil {
			err = errors.Join(s.Stopped(), entries.Write(bytes, at))
		}
		if err != nil {
			return err
		}
		at += len(bytes)
	}
	if entries.Starts, err = memory.AllocZeroed[int32](s.Scope, len(lengths)+1); err != nil {
		return err
	}
	for code, length := range lengths {
		entries.Starts[code+1] = entries.Starts[code] + length
	}
	d.spilled = entries
	return nil
}

// fitCodes need not hold back the entries that are in memory, since those are not copied.
func (d *dictionary) fitCodes(n int) (int, error) {
	if err := d.load(); err != nil || d.spilled == nil {
		return n, err
	}
	codes, err := d.runs.peek(n)
	left := d.share
	for i, code := range codes {
		if code < 0 || int64(code) >= d.layout.DictionarySize {
			break
		}
		if left -= d.spilled.Len(code); left < 0 {
			return max(i, 1), nil
		}
	}
	return n, err
}

func (d *dictionary) read(n, present int, nulls []bool) (err error) {
	if err := d.load(); err != nil {
		return err
	}
	if d.codes, err = memory.Scratch(d.stripe.Scope, d.codes, n); err != nil {
		return err
	}
	if err := d.runs.read(d.codes[:present]); err != nil {
		return err
	}
	if present > 0 {
		if least, most := simd.Extremes(d.codes[:present]); least < 0 || int64(most) >= d.layout.DictionarySize {
			return errCode
		}
	}
	d.stripe.filled += n * d.longest
	if d.spilled == nil && d.mayEncode {
		scatter(d.codes, present, nulls, 0)
		d.out.SetDictionary(d.base, d.codes, nulls)
		return nil
	}
	if d.values, err = memory.Resize(d.stripe.Scope, d.values, n); err != nil {
		return err
	}
	if err := d.lookUp(d.values[:present], d.codes[:present]); err != nil {
		return err
	}
	scatter(d.values, present, nulls, "")
	vector.Wrap(d.out, d.values, nulls)
	return nil
}

func (d *dictionary) lookUp(dst []string, codes []int32) (err error) {
	if d.spilled == nil {
		entries := vector.Values[string](d.base)
		for i, code := range codes {
			dst[i] = entries[code]
		}
		return nil
	}
	scope, lengths := d.stripe.Scope, &d.text.lengths.values
	if d.gathered, err = d.spilled.Gather(scope, d.gathered, codes, padding); err != nil {
		return err
	}
	if *lengths, err = memory.Scratch(scope, *lengths, len(codes)); err != nil {
		return err
	}
	for i, code := range codes {
		(*lengths)[i] = int32(d.spilled.Len(code))
	}
	return d.text.cut(dst, d.gathered)
}

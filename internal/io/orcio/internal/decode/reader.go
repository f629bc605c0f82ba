package decode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// filler makes a reader's vector n rows, of which so many are present. Nulls marks the others, or is nil.
type filler func(n, present int, nulls []bool) error

// reader reads one node. Its streams have values only for the rows that are not null.
type reader struct {
	*Column
	stripe *Stripe
	layout *meta.Layout
	out    *vector.Vector
	fill   filler
	// fit is nil if all values have one size. Share is about the most bytes that they take of a batch.
	fit   fitter
	share int

	// absent is nil if the node has no nulls of its own.
	absent *bitRuns
	nulls  []bool

	streams []*stream
	seekers []func(positions []int64) error
	// positions counts those that the streams take of an entry in the row index.
	positions int
}

// newReader gives flat vectors unless it may give dictionaries.
func (s *Stripe) newReader(c *Column, mayEncode bool) (_ *reader, err error) {
	r := &reader{Column: c, stripe: s, layout: &s.layouts.Columns[c.ID], out: vector.New(c.As)}
	r.share = s.shareOf(s.Size(c), s.nodes)
	s.readers = append(s.readers, r)
	if r.layout.Streams[meta.Present].Size > 0 {
		r.absent = r.bits(meta.Present)
		r.absent.flip = 0xff
	}
	isText := vector.LayoutOf(c.As) == vector.String
	switch {
	case r.layout.HasDictionary && !isText:
		err = errors.New("it has a dictionary, and is not text")
	case r.layout.HasDictionary:
		r.fill = r.dictionary(mayEncode)
	case isText:
		r.fill = r.texts()
	case c.As.IsNested():
		r.fill, err = r.nested()
	default:
		r.fill, err = r.scalars()
	}
	return r, r.explain(err)
}

func (r *reader) explain(err error) error {
	if _, isKnown := errors.AsType[*fault.Error](err); err == nil || isKnown {
		return err
	}
	return fmt.Errorf("column `%s`: %w", r.Path, err)
}

// whole returns a stream that is read from start to end, wherever the rows start.
func (r *reader) whole(kind meta.StreamKind) *stream {
	s := &stream{stripe: r.stripe, Stream: r.layout.Streams[kind], slot: -1}
	s.next, s.horizon = s.Offset, s.end()
	r.streams = append(r.streams, s)
	return s
}

// indexed returns a stream whose decoder has so many positions of its own. Streams are opened in the index's order.
func (r *reader) indexed(kind meta.StreamKind, positions int) *stream {
	s := r.whole(kind)
	s.slot = r.positions
	r.positions += r.stripe.streamPositions() + positions
	return s
}

// plain returns the data of a node that has it without runs.
func (r *reader) plain() *stream {
	s := r.indexed(meta.Data, 0)
	r.seekers = append(r.seekers, func(positions []int64) error {
		_, err := s.seek(positions)
		return err
	})
	return s
}

func (r *reader) bytes(kind meta.StreamKind) *byteRuns {
	runs := &byteRuns{stream: r.indexed(kind, 1)}
	r.seekers = append(r.seekers, runs.seek)
	return runs
}

func (r *reader) bits(kind meta.StreamKind) *bitRuns {
	runs := &bitRuns{bytes: byteRuns{stream: r.indexed(kind, 2)}}
	r.seekers = append(r.seekers, runs.seek)
	return runs
}

func integers[T integer](r *reader, kind meta.StreamKind, isSigned bool) *intRuns[T] {
	runs := &intRuns[T]{stream: r.indexed(kind, 1), isV2: r.layout.IsV2, isSigned: isSigned}
	r.seekers = append(r.seekers, runs.seek)
	return runs
}

func (r *reader) seek(positions []int64) error {
	for _, seek := range r.seekers {
		if err := seek(positions); err != nil {
			return err
		}
	}
	return nil
}

// read makes out the next n rows. The streams have nothing for those that the parent lacks, which become null.
func (r *reader) read(n int, lacking []bool) (err error) {
	present, nulls := n-count(lacking), lacking
	if r.absent != nil {
		if r.nulls, err = memory.Scratch(r.stripe.Scope, r.nulls, n); err != nil {
			return err
		}
		if err := r.absent.read(r.nulls[:present]); err != nil {
			return err
		}
		scatter(r.nulls, present, lacking, true)
		present, nulls = n-count(r.nulls), r.nulls
	}
	if present == n {
		nulls = nil
	}
	r.stripe.filled += n * r.out.Layout().Width()
	return r.fill(n, present, nulls)
}

// count returns how many marks are set.
func count(marks []bool) (total int) {
	whole := len(marks) &^ 7
	bytes := memory.Reinterpret[byte](marks)
	for i := 0; i < whole; i += 8 {
		total += bits.OnesCount64(binary.LittleEndian.Uint64(bytes[i:]))
	}
	for _, mark := range bytes[whole:] {
		total += int(mark)
	}
	return total
}

// scatter moves the first values to the rows that are not null, and gives the others a blank.
func scatter[T any](values []T, present int, nulls []bool, blank T) {
	values = values[:len(nulls)]
	for row := len(nulls) - 1; row >= present; row-- {
		if nulls[row] {
			values[row] = blank
		} else {
			present--
			values[row] = values[present]
		}
	}
}

// flat returns the filler of a node whose present values a function reads.
func flat[T any](r *reader, read func(dst []T) error) filler {
	var values []T
	return func(n, present int, nulls []bool) (err error) {
		if values, err = memory.Resize(r.stripe.Scope, values, n); err != nil {
			return err
		}
		if err := read(values[:present]); err != nil {
			return err
		}
		var blank T
		scatter(values, present, nulls, blank)
		vector.Wrap(r.out, values, nulls)
		return nil
	}
}

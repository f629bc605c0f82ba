package decode

import (
	"errors"
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// scalars returns the filler of a node whose values have a fixed width.
func (r *reader) scalars() (filler, error) {
	switch r.Kind {
	case meta.Boolean:
		return flat(r, r.bits(meta.Data).read), nil
	case meta.Byte:
		return flat(r, r.bytes(meta.Data).read), nil
	case meta.Short:
		return flat(r, integers[int16](r, meta.Data, true).read), nil
	case meta.Int:
		return flat(r, integers[int32](r, meta.Data, true).read), nil
	case meta.Long:
		return flat(r, integers[int64](r, meta.Data, true).read), nil
	case meta.Float:
		return flat(r, floats[float32](r.plain())), nil
	case meta.Double:
		return flat(r, floats[float64](r.plain())), nil
	case meta.Date:
		return flat(r, r.dates()), nil
	case meta.Decimal:
		d := &decimals{t: r.As, digits: r.plain(), scales: integers[int32](r, meta.Secondary, true)}
		if vector.LayoutOf(r.As) == vector.Int128 {
			return flat(r, inBatches(d.readWide)), nil
		}
		return flat(r, inBatches(d.readNarrow)), nil
	}
	t, err := r.newTimestamps()
	return flat(r, inBatches(t.read)), err
}

// inBatches keeps the scratch space of a function small, however long the lists that it reads.
func inBatches[T any](read func(dst []T) error) func(dst []T) error {
	return func(dst []T) error {
		for some := range slices.Chunk(dst, vector.BatchRows) {
			if err := read(some); err != nil {
				return err
			}
		}
		return nil
	}
}

func floats[T float32 | float64](s *stream) func(dst []T) error {
	return func(dst []T) error {
		for bytes := memory.Reinterpret[byte](dst); len(bytes) > 0; {
			stored, err := s.take(max(min(len(bytes), len(s.data)), 1))
			if err != nil {
				return err
			}
			bytes = bytes[copy(bytes, stored):]
		}
		return nil
	}
}

func (r *reader) dates() func(dst []int32) error {
	runs := integers[int32](r, meta.Data, true)
	return func(dst []int32) error {
		if err := runs.read(dst); err != nil || !r.stripe.IsJulian || len(dst) == 0 {
			return err
		}
		switch least, _ := simd.Extremes(dst); {
		case least >= calendar.FirstGregorianDay:
			return nil
		case calendar.RebaseDate(int64(least)) < math.MinInt32:
			return errors.New("a date is out of range")
		}
		for i, day := range dst {
			dst[i] = int32(calendar.RebaseDate(int64(day)))
		}
		return nil
	}
}

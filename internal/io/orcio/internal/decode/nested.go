package decode

import (
	"errors"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// nested returns the filler of a node that has others below it.
func (r *reader) nested() (filler, error) {
	parts := make([]*reader, len(r.Parts))
	for i, part := range r.Parts {
		var err error
		if parts[i], err = r.stripe.newReader(part, false); err != nil {
			return nil, err
		}
		r.out.Children[i] = parts[i].out
	}
	r.fit = func(n int) (int, error) { return fitAll(parts, n) }
	switch r.Kind {
	case meta.Struct:
		return r.structs(parts), nil
	case meta.Union:
		return r.unions(parts), nil
	}
	return r.lists(parts), nil
}

func readAll(parts []*reader, n int, lacking []bool) error {
	for _, part := range parts {
		if err := part.read(n, lacking); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) structs(fields []*reader) filler {
	var claim []int64
	return func(n, _ int, nulls []bool) (err error) {
		if len(fields) == 0 {
			// Nothing else would hold a list's declared length to the budget, before nulls are made for its fields.
			if claim, err = memory.Scratch(r.stripe.Scope, claim, n); err != nil {
				return err
			}
		}
		r.out.WrapBytes(nil, n, nulls)
		return readAll(fields, n, nulls)
	}
}

// unions gives a struct in which only the member that a row's tag names is not null.
func (r *reader) unions(members []*reader) filler {
	runs, lacking := r.bytes(meta.Data), make([][]bool, len(members))
	var tags []byte
	return func(n, present int, nulls []bool) (err error) {
		if tags, err = memory.Scratch(r.stripe.Scope, tags, n); err != nil {
			return err
		}
		if err := runs.read(tags[:present]); err != nil {
			return err
		}
		if present > 0 && int(slices.Max(tags[:present])) >= len(r.Children) {
			return errors.New("a value names a member that its union lacks")
		}
		scatter(tags, present, nulls, 0)
		r.out.WrapBytes(nil, n, nulls)
		for i, member := range members {
			if lacking[i], err = memory.Scratch(r.stripe.Scope, lacking[i], n); err != nil {
				return err
			}
			own := slices.Index(r.Children, member.Node)
			for row, tag := range tags {
				lacking[i][row] = int(tag) != own || r.out.IsNull(row)
			}
			if err := member.read(n, lacking[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// lists takes the reader of an array's elements, or those of a map's keys and values.
func (r *reader) lists(parts []*reader) filler {
	sizes := lengths{intRuns: integers[int32](r, meta.Length, false)}
	r.fit = fitLists(sizes.intRuns, parts)
	return flat(r, func(dst []vector.Span) error {
		total, err := sizes.next(len(dst))
		if err != nil {
			return err
		}
		start := int32(0)
		for i, length := range sizes.values {
			dst[i], start = vector.Span{Start: start, Len: length}, start+length
		}
		if err := readAll(parts, total, nil); err != nil {
			return err
		}
		if r.Kind == meta.Map && parts[0].out.Nulls != nil {
			return errors.New("a map has a key that is null")
		}
		return nil
	})
}

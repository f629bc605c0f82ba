package decode

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// fitter returns how many of a node's next n values can be read at once, which is at least one. It takes none of them
// for null, so it errs towards too few.
type fitter func(n int) (int, error)

// shareOf returns the bytes of a batch that one of so many parts may take, given its size in the whole stripe. It is
// enough that rows of about the average width do not end a batch early.
func (s *Stripe) shareOf(size float64, parts int) int {
	usual := min(size/float64(s.Info.Rows)*float64(s.BatchRows), vector.BatchBytes)
	return max(int(1.5*usual), s.batchBytes/parts, 1)
}

func fitAll(readers []*reader, n int) (_ int, err error) {
	for _, r := range readers {
		width := max(r.out.Layout().Width(), 1)
		if r.Kind == meta.Char && r.Padded {
			width += r.Length
		}
		if n*width > r.share {
			n = max(r.share/width, 1)
		}
		if r.fit != nil {
			if n, err = r.fit(n); err != nil {
				return 0, r.explain(err)
			}
		}
	}
	return n, nil
}

// within returns how many of n values have lengths that add up to no more than most. Those beyond the lengths are null.
func within(lengths []int32, n, most int) int {
	if bound(lengths) <= most {
		return n
	}
	for i, length := range lengths {
		if most -= int(length); most < 0 {
			return max(i, 1)
		}
	}
	return n
}

// bound is at least the sum of the lengths, and is far quicker to find.
func bound(lengths []int32) int {
	if len(lengths) == 0 {
		return 0
	}
	_, longest := simd.Extremes(lengths)
	return int(longest) * len(lengths)
}

func (r *reader) fitTexts(sizes *intRuns[int32]) fitter {
	return func(n int) (int, error) {
		lengths, err := sizes.peek(n)
		return within(lengths, n, r.share), err
	}
}

func fitLists(sizes *intRuns[int32], parts []*reader) fitter {
	const fewElements = 16 * vector.BatchRows // to look at, although the lists may have fewer
	return func(n int) (int, error) {
		lengths, err := sizes.peek(n)
		total := bound(lengths)
		if total > fewElements {
			total = min(sum(lengths), vector.BatchBytes)
		}
		if err != nil || total <= 0 {
			return n, err
		}
		elements, err := fitAll(parts, total)
		return within(lengths, n, elements), err
	}
}

package analyzer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/types"
)

func hasOffset(b expr.Bound) bool { return b.Kind == expr.Preceding || b.Kind == expr.Following }

func hasRangeOffset(f expr.Frame) bool { return f.Range && (hasOffset(f.Start) || hasOffset(f.End)) }

// frame checks a window's frame, or spells out the default one. Its offsets become literals.
func (a *analyzer) frame(spec expr.Window, order []expr.SortKey) expr.Frame {
	if spec.Frame == nil && len(order) == 0 {
		return expr.Frame{End: expr.Bound{Kind: expr.UnboundedFollowing}}
	}
	if spec.Frame == nil {
		return expr.Frame{Range: true, End: expr.Bound{Kind: expr.CurrentRow}}
	}
	const class = "DATATYPE_MISMATCH."
	f := *spec.Frame
	switch whole := f.Start.Kind == expr.UnboundedPreceding && f.End.Kind == expr.UnboundedFollowing; {
	case whole:
		f.Range = false
	case f.Start.Kind == expr.UnboundedFollowing || f.End.Kind == expr.UnboundedPreceding:
		a.fail(class+"SPECIFIED_WINDOW_FRAME_INVALID_BOUND", "the frame %s ends before it starts", f)
	case f.Range && len(order) == 0:
		a.fail(class+"RANGE_FRAME_WITHOUT_ORDER", "a RANGE frame needs a window that has an ORDER BY")
	case hasRangeOffset(f) && len(order) > 1:
		a.fail(class+"RANGE_FRAME_MULTI_ORDER", "a RANGE frame with an offset needs one sort key, not %d", len(order))
	}
	for _, b := range []*expr.Bound{&f.Start, &f.End} {
		if !hasOffset(*b) || a.err != nil {
			continue
		}
		b.Offset = a.constant(b.Offset, class+"SPECIFIED_WINDOW_FRAME_WITHOUT_FOLDABLE", "the offset of a frame")
		switch {
		case !b.Offset.Value.Valid:
			a.fail(class+"SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", "the offset of a frame cannot be null")
		case f.Range:
			b.Offset = a.rangeOffset(b.Offset, order[0].Expr.Type)
		case b.Offset.Type.IsIntegral():
			b.Offset = a.cast(b.Offset, types.Long)
		default:
			a.fail(class+"SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", "ROWS counts by whole numbers, and %s is %s",
				b.Offset, b.Offset.Type)
		}
	}
	if hasOffset(f.Start) && hasOffset(f.End) && a.err == nil && f.Start.Offset.Type.Equal(f.End.Offset.Type) &&
		a.env.Fold(a.call(">", a.signed(f.Start), a.signed(f.End))).Value.Bool() {
		a.fail(class+"SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON", "the frame %s ends before it starts", f)
	}
	return f
}

func (a *analyzer) signed(b expr.Bound) expr.Expr {
	if b.Kind == expr.Preceding {
		return a.call("negative", b.Offset)
	}
	return b.Offset
}

// rangeOffset returns an offset as a type that can be added to the sort key.
func (a *analyzer) rangeOffset(offset expr.Expr, key types.Type) expr.Expr {
	defer a.follow(a.follow(a.env.InMode(false)))
	switch t := offset.Type; {
	case key.IsNumeric() && a.env.Rules().Castable(t, key) && !t.IsInterval():
		return a.evaluate(a.cast(offset, key), "", "the offset of a frame")
	case key.Kind == types.KindDate && t.IsIntegral():
		return a.evaluate(a.cast(offset, types.Int), "", "the offset of a frame")
	case key.Kind == types.KindDate && t.Kind == types.KindDayTimeInterval && offset.Value.Low%calendar.Day != 0:
		// The frame would end within a day.
	case key.IsDatetime() && t.IsInterval(), key.IsInterval() && key.Kind == t.Kind:
		return offset
	}
	a.fail("DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
		"a RANGE frame cannot move a sort key that is %s by %s, which is %s", key, offset, offset.Type)
	return offset
}

// withRoom widens a sort key that is a decimal or an interval, so that the ends of its frames fit its type.
func (a *analyzer) withRoom(key expr.Expr) expr.Expr {
	switch t := key.Type; {
	case t.Kind == types.KindDecimal:
		return a.cast(key, types.Decimal(min(t.Precision+1, types.MaxPrecision), t.Scale))
	case t.IsInterval():
		return a.cast(key, types.Type{Kind: t.Kind})
	}
	return key
}

// rangeTarget replaces a bound's offset by a column with the value that the sort key has at that end of the frame.
func (a *analyzer) rangeTarget(b expr.Bound, key expr.SortKey, column func(expr.Expr) expr.Expr) expr.Bound {
	if hasOffset(b) {
		// Targets must be in the order of their keys, so none may wrap.
		defer a.follow(a.follow(a.env.InMode(false)))
		operator := "+"
		if (b.Kind == expr.Preceding) != key.Descending {
			operator = "-"
		}
		b.Offset = column(a.cast(a.call(operator, key.Expr, b.Offset), key.Expr.Type))
	}
	return b
}

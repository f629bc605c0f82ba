package expr

import (
	"strings"

	"github.com/keel/keel/internal/base/list"
)

// Clauses are the parts of a call that SQL writes after its arguments.
type Clauses struct {
	// WithinGroup orders the rows that an aggregate sees.
	WithinGroup []SortKey
	// Filter keeps the rows for which it is not true from an aggregate.
	Filter      *Expr
	IgnoreNulls bool
	Over        *Window
}

// Window says which rows a window function sees for each row. The zero Window is all rows.
type Window struct {
	// Name refers to a window of the WINDOW clause, in place of the other fields.
	Name        string
	PartitionBy []Expr
	OrderBy     []SortKey
	// Frame is nil for the whole partition or, with OrderBy, for all rows up to the last that ties with the current.
	Frame *Frame
}

// Frame is the part of a window's partition between two bounds, both included.
type Frame struct {
	// Range measures offsets in values of the sort key, where otherwise they count rows.
	Range      bool
	Start, End Bound
}

// Bound is one end of a frame.
type Bound struct {
	Kind BoundKind
	// Offset is the distance for Preceding and Following.
	Offset Expr
}

// BoundKind says where a bound lies.
type BoundKind uint8

// The kinds of bound, in order.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Over applies an aggregate or a window function to a window around each row.
func (e Expr) Over(window Window) Expr {
	return e.withClause("Over", func(c *Clauses) { c.Over = &window })
}

// Filter makes an aggregate see only the rows for which the condition is true.
func (e Expr) Filter(condition Expr) Expr {
	return e.withClause("Filter", func(c *Clauses) { c.Filter = &condition })
}

// WithinGroup orders the rows for listagg, mode, percentile_cont or percentile_disc.
func (e Expr) WithinGroup(keys ...SortKey) Expr {
	return e.withClause("WithinGroup", func(c *Clauses) { c.WithinGroup = keys })
}

// IgnoreNulls makes first, last, any_value, lag, lead or nth_value pass over nulls.
func (e Expr) IgnoreNulls() Expr {
	return e.withClause("IgnoreNulls", func(c *Clauses) { c.IgnoreNulls = true })
}

func (e Expr) withClause(method string, set func(*Clauses)) Expr {
	if e.Kind != KindCall {
		return invalid("%s must follow a call of a function, not %s", method, e)
	}
	var clauses Clauses
	if e.Clauses != nil {
		clauses = *e.Clauses
	}
	set(&clauses)
	e.Clauses = &clauses
	return e
}

// Lambda makes the argument of a function such as transform. In the body, [Col] refers to the parameters.
func Lambda(body Expr, parameters ...string) Expr {
	return Expr{Kind: KindLambda, Path: parameters, Args: []Expr{body}}
}

// String spells the frame as SQL.
func (f Frame) String() string {
	unit := "ROWS"
	if f.Range {
		unit = "RANGE"
	}
	return unit + " BETWEEN " + f.Start.String() + " AND " + f.End.String()
}

// String spells the bound as SQL.
func (b Bound) String() string {
	switch b.Kind {
	case UnboundedPreceding:
		return "UNBOUNDED PRECEDING"
	case Preceding:
		return b.Offset.String() + " PRECEDING"
	case CurrentRow:
		return "CURRENT ROW"
	case Following:
		return b.Offset.String() + " FOLLOWING"
	}
	return "UNBOUNDED FOLLOWING"
}

func (p printer) clauses(c *Clauses) (text string) {
	if c == nil {
		return ""
	}
	if len(c.WithinGroup) > 0 {
		text += " WITHIN GROUP (" + p.order(c.WithinGroup) + ")"
	}
	if c.Filter != nil {
		text += " FILTER (WHERE " + p.print(*c.Filter) + ")"
	}
	if c.Over != nil {
		text += " OVER " + p.window(*c.Over)
	}
	return text
}

func (p printer) window(w Window) string {
	if w.Name != "" {
		return w.Name
	}
	var parts []string
	if len(w.PartitionBy) > 0 {
		parts = append(parts, "PARTITION BY "+p.list(w.PartitionBy, ", "))
	}
	if len(w.OrderBy) > 0 {
		parts = append(parts, p.order(w.OrderBy))
	}
	if w.Frame != nil {
		parts = append(parts, w.Frame.String())
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func (p printer) order(keys []SortKey) string {
	return "ORDER BY " + list.Join(list.Map(keys, func(key SortKey) string {
		direction, nulls := " ASC", " NULLS LAST"
		if key.Descending {
			direction = " DESC"
		}
		if key.NullsFirst {
			nulls = " NULLS FIRST"
		}
		return p.print(key.Expr) + direction + nulls
	}))
}

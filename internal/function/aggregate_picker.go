package function

import (
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// picker keeps one row of its arguments for each group, whatever their types. Rows that win are appended to a log,
// which is rewritten when most of it has been superseded.
//
// Its states are null for a group that has picked no row. It emits its first column, or all columns if asked for
// whole rows.
type picker struct {
	// A group's state is its row of the log, where row 0 is all null. During an update, ^i is row i of the batch.
	perGroup[int32]
	columns   []types.Type
	contest   contest
	wholeRows bool

	log       *vector.BatchBuilder
	logScope  *memory.Scope
	compacted int
	changed   []int32
	rows      []int32
}

// contest returns the test of whether a row of the batch replaces the one that a group's state points at.
type contest func(batch, log []*vector.Vector) func(row int, pick int32) bool

func newPicker(scope *memory.Scope, columns []types.Type, contest contest) *picker {
	return &picker{perGroup: perGroup[int32]{scope: scope}, columns: columns, contest: contest}
}

// byLastColumn prefers the row whose last column is least, or greatest.
func byLastColumn(greatest, tiesReplace bool) contest {
	sign, threshold := 2*vector.Bit(greatest)-1, vector.Bit(!tiesReplace)
	return func(batch, log []*vector.Vector) func(int, int32) bool {
		fresh, held := batch[len(batch)-1], log[len(log)-1]
		if fresh.Layout() == vector.String {
			freshText, heldText := vector.Values[string](fresh), vector.Values[string](held)
			return func(row int, pick int32) bool {
				if pick < 0 {
					return sign*strings.Compare(freshText[row], freshText[^pick]) >= threshold
				}
				return sign*strings.Compare(freshText[row], heldText[pick]) >= threshold
			}
		}
		return func(row int, pick int32) bool {
			if pick < 0 {
				return sign*kernel.Compare(fresh, row, fresh, int(^pick)) >= threshold
			}
			return sign*kernel.Compare(fresh, row, held, int(pick)) >= threshold
		}
	}
}

func (p *picker) Grow(n int) error {
	if p.log == nil {
		if err := p.compact(); err != nil {
			return err
		}
	}
	return p.perGroup.Grow(n)
}

func (p *picker) Update(groups []int32, args []*vector.Vector, n int) error {
	args = args[:len(p.columns)]
	replaces := p.contest(args, p.log.Batch().Columns)
	p.changed = p.changed[:0]
	for row, group := range RowGroups(groups, n) {
		if pick := p.states[group]; pick == 0 || replaces(row, pick) {
			p.states[group] = ^int32(row)
			if pick >= 0 {
				p.changed = append(p.changed, group)
			}
		}
	}
	p.rows = vector.Sized(p.rows, len(p.changed))
	for i, group := range p.changed {
		p.rows[i] = ^p.states[group]
		p.states[group] = int32(p.log.Len() + i)
	}
	if err := p.log.AppendRows(&vector.Batch{Columns: args, Len: n}, p.rows); err != nil {
		return err
	}
	// A log of wide rows may be mostly superseded ones even where those are few.
	const slack, wideRow = 64 << 10, 4 << 10
	size := p.log.Size()
	if size > 2*p.compacted+len(p.states)+slack && (p.log.Len() > len(p.states)*3/2 || size > wideRow*p.log.Len()) {
		return p.compact()
	}
	return nil
}

// compact starts a new log with only the rows that groups still hold.
func (p *picker) compact() error {
	scope := p.scope.Child("the values that an aggregate has picked")
	log := vector.NewBatchBuilder(scope, p.columns)
	nulls := list.Map(p.columns, func(t types.Type) *vector.Vector { return vector.FromValues(t, types.Value{}) })
	if err := log.Append(&vector.Batch{Columns: nulls, Len: 1}); err != nil {
		return err
	}
	for from := 0; from < len(p.states); from += vector.BatchRows {
		picks := p.states[from:min(from+vector.BatchRows, len(p.states))]
		p.rows = p.rows[:0]
		for i, pick := range picks {
			if pick != 0 {
				picks[i] = int32(log.Len() + len(p.rows))
				p.rows = append(p.rows, pick)
			}
		}
		if err := log.AppendRows(p.log.Batch(), p.rows); err != nil {
			return err
		}
	}
	p.logScope.Close()
	p.log, p.logScope, p.compacted = log, scope, log.Size()
	return nil
}

func (p *picker) Emit(out *vector.Vector, from, to int) error {
	picks, log := p.states[from:to], p.log.Batch().Columns
	if !p.wholeRows {
		out.Gather(log[0], picks)
		return nil
	}
	out.Reset(len(picks))
	for i, field := range out.Children {
		field.Gather(log[i], picks)
	}
	for i, pick := range picks {
		if pick == 0 {
			out.OwnNulls()[i] = true
		}
	}
	return nil
}

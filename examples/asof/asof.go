// Package asof is a join that Spark lacks, written outside Keel over the engine's own interfaces.
//
// An as-of join gives each left row the latest right row of its key that is no later than it: each trade the quote that
// stood when it was made.
//
//	trades.Apply(asof.Join{By: []string{"symbol"}, On: "at"}, quotes)
//
// The planner brings both sides of a key to one partition, and sorts the right side. Each task then loads some right
// rows into an index, and looks some left rows up in it. A hot key does no harm on either side. Many left rows are
// shared among tasks that each load the same right rows. Many right rows are cut into chunks that fit in memory, and
// each left row goes to the one chunk that can hold its match.
package asof

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// Join gives each left row once, followed by the right side's other columns. Those are null if no right row matches,
// as none does a null key or time. Of right rows with one key and one time, the last matches. A right
// column whose name the left has too ends in _right.
type Join struct {
	// By names the key and On the time, in both inputs. The time is a timestamp or a bigint.
	By []string
	On string
}

func (j Join) String() string {
	return fmt.Sprintf("as-of join by %s on %s", strings.Join(j.By, ", "), j.On)
}

// side says where an input's keys and its time are.
type side struct {
	keys []int
	time int
}

func (j Join) locate(input types.Schema) (side, error) {
	positions, err := custom.Positions(input, append(slices.Clone(j.By), j.On)...)
	if err != nil {
		return side{}, err
	}
	return side{keys: positions[:len(j.By)], time: positions[len(j.By)]}, nil
}

func (s side) keysOf(batch *vector.Batch) (keys []*vector.Vector) {
	for _, position := range s.keys {
		keys = append(keys, batch.Columns[position])
	}
	return keys
}

// orderOf returns the columns by which the right side is sorted.
func (s side) orderOf(batch *vector.Batch) []*vector.Vector {
	return append(s.keysOf(batch), batch.Columns[s.time])
}

// layout is a join over inputs whose columns are known.
type layout struct {
	left, right side
	// added are the positions of the right columns that are given.
	added  []int
	output types.Schema
}

// Plan implements [custom.Step].
func (j Join) Plan(inputs []types.Schema) (custom.Plan, error) {
	l, err := j.layOut(inputs)
	if err != nil {
		return custom.Plan{}, err
	}
	return custom.Plan{
		Output: l.output,
		Needs:  []custom.Needs{{GroupBy: j.By}, {GroupBy: j.By, OrderBy: []expr.SortKey{expr.Col(j.On).Asc()}}},
		// A window by the key after the join then needs no exchange, and a filter of left rows runs before it.
		Keeps:    inputs[0].Names(),
		RowByRow: true,
		Source: func(run custom.Run) (exec.Source, error) {
			tasks, err := l.divide(run.Job, run.Inputs[0], run.Inputs[1])
			return &matching{layout: l, sorted: run.Inputs[1], tasks: tasks}, err
		},
	}, nil
}

func (j Join) layOut(inputs []types.Schema) (layout, error) {
	if len(inputs) != 2 || len(j.By) == 0 {
		return layout{}, errors.New("it needs two inputs and a key")
	}
	left, leftErr := j.locate(inputs[0])
	right, rightErr := j.locate(inputs[1])
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return layout{}, err
	}
	leftTime, rightTime := inputs[0][left.time].Type, inputs[1][right.time].Type
	if !leftTime.Equal(rightTime) || vector.LayoutOf(leftTime) != vector.Int64 {
		return layout{}, fmt.Errorf("`%s` must be a timestamp or a bigint on both sides, not %s and %s",
			j.On, leftTime, rightTime)
	}
	l := layout{left: left, right: right, output: slices.Clone(inputs[0])}
	for position, field := range inputs[1] {
		if position != right.time && !slices.Contains(right.keys, position) {
			isTaken := func(left types.Field) bool { return strings.EqualFold(left.Name, field.Name) }
			if slices.ContainsFunc(inputs[0], isTaken) {
				field.Name += "_right"
			}
			l.added, l.output = append(l.added, position), append(l.output, field)
		}
	}
	return l, nil
}

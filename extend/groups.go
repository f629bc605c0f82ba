package extend

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/types"
)

// Groups returns a step, for a frame's Apply, that calls a function with the rows of each group and gives the rows that
// it returns. The rows share the values of the columns keys, and come sorted by the columns of order. They are Go
// values as a frame's Collect gives them, and the function may keep or change them. Columns that In has no field for
// are not read.
//
// It is far quicker than MapGroups over many small groups, and each group must fit the memory budget. For a cluster,
// list the step itself in [Portable].
func Groups[In, Out any](keys []string, function func([]In) ([]Out, error), order ...expr.SortKey) custom.Step {
	return grouping[In, Out]{Keys: slices.Clone(keys), Order: slices.Clone(order), Function: portable.Box{Value: function}}
}

type grouping[In, Out any] struct {
	Keys     []string
	Order    []expr.SortKey
	Function portable.Box
}

func (g grouping[In, Out]) String() string { return g.Function.Name() }

// Held implements [portable.Holder].
func (g grouping[In, Out]) Held() any { return g.Function.Value }

func (g grouping[In, Out]) Plan(inputs []types.Schema) (custom.Plan, error) {
	if len(g.Keys) == 0 || len(inputs) != 1 {
		return custom.Plan{}, errors.New("it needs a key, and one input")
	}
	input, err := g.narrow(inputs[0])
	if err != nil {
		return custom.Plan{}, err
	}
	keys, keysErr := custom.Positions(input, g.Keys...)
	output, _, err := goconv.Encode[Out](nil)
	names := input.Names()
	if len(input) == len(inputs[0]) {
		names = nil // which lets two columns have one name
	}
	return custom.Plan{
		Output: output,
		Needs:  []custom.Needs{{Columns: names, GroupBy: g.Keys, OrderBy: g.Order}},
		Operator: func(custom.Run) (exec.Operator, error) {
			return exec.OpenFunc(func(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
				return g.open(w, next, input, keys)
			}), nil
		},
	}, cmp.Or(keysErr, err)
}

// narrow returns the columns that are decoded, grouped by or sorted by.
func (g grouping[In, Out]) narrow(input types.Schema) (types.Schema, error) {
	if _, err := goconv.NewDecoder[In](input, time.UTC); err != nil {
		return nil, err
	}
	decoded, decodedErr := goconv.Reads(input, reflect.TypeFor[In]())
	sorted := list.Map(g.Order, func(key expr.SortKey) string { return key.Expr.DefaultName() })
	used, err := custom.Positions(input, slices.Concat(g.Keys, sorted)...)
	used = append(used, decoded...)
	slices.Sort(used)
	return list.Pick(input, slices.Compact(used)), cmp.Or(decodedErr, err)
}

func (g grouping[In, Out]) open(
	w *exec.Worker, next exec.Consumer, input types.Schema, keys []int,
) (exec.Consumer, error) {
	w.Job.ExpectGarbage()
	decoder, decoderErr := goconv.NewDecoder[In](input, w.Job.Settings.Zone)
	encoder, err := goconv.NewEncoder[Out]()
	return &grouper[In, Out]{function: portable.As[func([]In) ([]Out, error)](g.Function), next: next,
		scope: w.Memory.Child("a group of " + g.String()), groups: sort.Groups{Keys: keys},
		decoder: decoder, encoder: encoder}, cmp.Or(decoderErr, err)
}

// grouper decodes a batch at once, and gives each group its part of the slice.
type grouper[In, Out any] struct {
	function func([]In) ([]Out, error)
	next     exec.Consumer
	scope    *exec.Scope
	groups   sort.Groups
	decoder  *goconv.Decoder[In]
	encoder  *goconv.Encoder[Out]

	// open is the rows so far of a group that may go on in the next batch.
	open    []In
	results []Out
}

func (g *grouper[In, Out]) Push(batch *vector.Batch) error {
	starts, err := g.groups.Starts(batch)
	if err != nil {
		return err
	}
	rows, err := g.decoder.Rows(batch)
	if err != nil {
		return err
	}
	if len(starts) == 0 {
		g.open = append(g.open, rows...)
		// A slice that grows is in memory twice for a while.
		return g.scope.Reserve(inmemory.SizeOf(batch.Columns) + 2*int64(len(rows))*int64(reflect.TypeFor[In]().Size()))
	}
	g.open = append(g.open, rows[:starts[0]]...)
	if err := g.closeGroup(); err != nil {
		return err
	}
	for i, end := range starts[1:] {
		if err := g.call(rows[starts[i]:end:end]); err != nil {
			return err
		}
	}
	g.open = rows[starts[len(starts)-1]:]
	return nil
}

func (g *grouper[In, Out]) closeGroup() error {
	rows := g.open
	if len(rows) == 0 {
		return nil
	}
	g.open = nil
	defer g.scope.Reset()
	return g.call(rows)
}

func (g *grouper[In, Out]) call(rows []In) error {
	results, err := g.function(rows)
	if err != nil {
		return err
	}
	g.results = append(g.results, results...)
	if len(g.results) < vector.BatchRows {
		return nil
	}
	return g.pushResults()
}

func (g *grouper[In, Out]) pushResults() error {
	results := g.results
	g.results = results[:0]
	defer clear(results)
	for rows := range slices.Chunk(results, vector.BatchRows) {
		batch, err := g.encoder.Encode(rows)
		if err != nil {
			return err
		}
		if err := g.next.Push(batch); err != nil {
			return err
		}
	}
	return nil
}

func (g *grouper[In, Out]) Flush() error {
	g.groups.Reset()
	if err := g.closeGroup(); err != nil {
		return err
	}
	return g.pushResults()
}

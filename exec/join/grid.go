package join

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
)

// Grid divides a join into tasks. Picture the left side's parts as the rows of a grid and the right side's as its
// columns: a cell is the task that joins one part of each. Every pair of rows that can match is in exactly one cell.
// A partition that is not split is one cell; one whose left side is cut in three is three cells, which share the part
// of the right side.
type Grid struct {
	Parts [2][]Part
	Cells []Cell
	// Merge has cells sort their rows and merge them, rather than look them up by hash.
	Merge bool
}

// Part is some morsels of one side.
type Part struct {
	Morsels []int
	// Size may be an estimate, unless the part is in more than one cell.
	Size shuffle.Size
}

// Cell is one task: a part of each side, and the partition that users see its rows in.
type Cell struct {
	Partition int
	Parts     [2]int
}

// LatePart is a part that is in several cells, and whose rows the join may give with no partner, as an outer join
// does. None of those cells can tell that a row has no match, so they share its marks, and a later task gives the
// rows, in Partition.
type LatePart struct{ Side, Part, Partition int }

// LateParts returns the parts of which some rows are given only after all cells have run.
func (s Spec) LateParts(cells []Cell) (late []LatePart) {
	for side := range s.Sides {
		uses := map[int]int{}
		for _, cell := range cells {
			part := cell.Parts[side]
			uses[part]++
			if uses[part] == 2 && s.Sides[side].Keep != KeepNone {
				late = append(late, LatePart{side, part, cell.Partition})
			}
		}
	}
	return late
}

// Pairing is one run of a grid.
type Pairing struct {
	Grid
	// Sources must give the same rows in the same order each time that a morsel is read.
	Sources [2]exec.Source
	// Chained is how many joins run within each other on one worker, and so share its memory. It is at least 1.
	Chained int
	// Task is set if other processes run the other cells.
	Task *Task
}

// Pair returns the pipelines that join two sources cell by cell. Memory that tasks share belongs to the scope.
func (s Spec) Pair(scope *memory.Scope, p Pairing) ([]exec.Pipeline, error) {
	cells := &cellSource{spec: &s, Pairing: p}
	for side := range cells.shared {
		cells.shared[side] = make([]*marks, len(p.Parts[side]))
	}
	late := s.LateParts(p.Cells)
	lateMarks := make([]*marks, len(late))
	for i, part := range late {
		lateMarks[i] = &marks{scope: scope}
		if err := lateMarks[i].grow(p.Parts[part.Side][part.Part].Size.Rows); err != nil {
			return nil, err
		}
		cells.shared[part.Side][part.Part] = lateMarks[i]
	}
	if p.Task != nil {
		return cells.ofTask(late, lateMarks), nil
	}
	if len(late) == 0 {
		return []exec.Pipeline{{Source: cells}}, nil
	}
	return []exec.Pipeline{{Source: cells}, {Source: &lateSource{cells, late}, AfterEarlier: true}}, nil
}

// ofTask returns the pipelines of only the task's cells or late parts.
func (c *cellSource) ofTask(late []LatePart, lateMarks []*marks) []exec.Pipeline {
	all := c.Cells
	c.Cells = nil
	settled := &lateSource{cells: c}
	for _, unit := range c.Task.Units {
		if number := unit - len(all); number >= 0 {
			c.Task.recall(number, lateMarks[number])
			settled.parts = append(settled.parts, late[number])
		} else {
			c.Cells = append(c.Cells, all[unit])
		}
	}
	switch {
	case len(settled.parts) > 0:
		return []exec.Pipeline{{Source: settled}}
	case len(late) == 0:
		return []exec.Pipeline{{Source: c}}
	}
	return []exec.Pipeline{{Source: c}, afterwards(late[0].Partition, func() {
		for number, found := range lateMarks {
			c.Task.report(number, found)
		}
	})}
}

type cellSource struct {
	Pairing
	spec   *Spec
	shared [2][]*marks
}

func (c *cellSource) Morsels() []int {
	return list.Map(c.Cells, func(cell Cell) int { return cell.Partition })
}

// input is one side of a cell.
type input struct {
	read func(exec.Consumer) error
	size shuffle.Size
	// part is the part's number, or -1 if the rows are not a part of the grid.
	part   int
	shared *marks
}

// openParts returns a function that gives the parts as inputs, for one worker.
func (c *cellSource) openParts(w *exec.Worker) (_ func(side, part int) input, err error) {
	var readers [2]exec.Reader
	for side, source := range c.Sources {
		if readers[side], err = source.Open(w); err != nil {
			return nil, err
		}
	}
	return func(side, part int) input {
		read := func(out exec.Consumer) error {
			for _, morsel := range c.Parts[side][part].Morsels {
				if err := readers[side].Read(morsel, out); err != nil {
					return err
				}
			}
			return nil
		}
		return input{read: read, size: c.Parts[side][part].Size, part: part, shared: c.shared[side][part]}
	}, nil
}

func (c *cellSource) Open(w *exec.Worker) (exec.Reader, error) {
	j, err := c.spec.newCellJoiner(w, c.Merge, c.Chained)
	if err != nil {
		return nil, err
	}
	inputOf, err := c.openParts(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		j.begin(out)
		parts := c.Cells[morsel].Parts
		return j.join([2]input{inputOf(0, parts[0]), inputOf(1, parts[1])}, 1)
	}), err
}

// lateSource gives the rows that the join keeps of shared parts.
type lateSource struct {
	cells *cellSource
	parts []LatePart
}

func (l *lateSource) Morsels() []int {
	return list.Map(l.parts, func(p LatePart) int { return p.Partition })
}

func (l *lateSource) Open(w *exec.Worker) (exec.Reader, error) {
	o := l.cells.spec.newOutput(w)
	inputOf, err := l.cells.openParts(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		o.begin(out)
		side := l.parts[morsel].Side
		in := inputOf(side, l.parts[morsel].Part)
		next := int64(0)
		return in.read(exec.PushFunc(func(batch *vector.Batch) error {
			matched := o.unmatched(batch.Len)
			in.shared.load(matched, place{first: next})
			next += int64(batch.Len)
			return o.settle(side, batch, matched)
		}))
	}), err
}

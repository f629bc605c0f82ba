package delta

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/types"
)

// patching is the task that writes a file anew for each partition of its input. That is the table's columns, the number
// of a row to remove, and whether the columns take its place. The numbers rise.
//
// A row that stays in its partition keeps its place, so files keep the order and the ranges that their writer gave
// them.
type patching struct {
	To  destination
	Old []oldFile
}

func (patching) String() string     { return "Rewrite the table's changed files" }
func (patching) Gives() types.Field { return plans.OutcomeField }

func (p patching) Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	c, err := p.To.openCarrier(w, next)
	if err != nil {
		return nil, err
	}
	columns := c.columns.Types()
	return &patcher{
		carrier: c, old: p.Old, isFlat: !slices.ContainsFunc(columns, hasParts),
		staying: vector.NewBatch(columns), coming: vector.NewBatch(columns), mixed: vector.NewBatch(columns),
	}, nil
}

type patcher struct {
	*carrier
	old []oldFile
	// isFlat is set if no column is nested, so that rows can be overwritten.
	isFlat bool

	staying, coming, mixed *vector.Batch
	kept, taken, places    []int32
}

// patches are rising numbers of rows to remove. Where replaces is true, a row of values takes the place.
type patches struct {
	rows     []int64
	replaces []bool
	values   *vector.Batch
}

// nearRows is how close the second change after one must be for them to be worth mixing in, and not passed as runs.
const nearRows = 128

func (p *patcher) Push(batch *vector.Batch) (err error) {
	if p.reader == nil {
		if err := p.openOld(p.old[p.worker.Partition]); err != nil {
			return p.explain(err)
		}
	}
	own := batch.Columns[len(p.definition.Schema.Columns):]
	all := patches{vector.Values[int64](own[0].Flat()), vector.Values[bool](own[1].Flat()), p.storedOf(batch)}
	for i, row := range all.rows {
		if row < p.row || row >= p.rows() || i > 0 && row <= all.rows[i-1] {
			return fault.Internal("row %d of %s is changed twice, or does not exist", row, p.name)
		}
	}
	for from := 0; from < batch.Len && err == nil; {
		if err = p.carryUpTo(all.rows[from]); err != nil {
			break
		}
		to := all.endOfRun(from)
		if p.isFlat && to-from < nearRows && to+1 < batch.Len && all.rows[to+1]-all.rows[to-1] < nearRows {
			from, err = p.mix(all, from)
			continue
		}
		if all.replaces[from] {
			err = p.runs.Pass(all.values, from, to)
		}
		from, p.row = to, all.rows[to-1]+1
	}
	return p.explain(err)
}

// endOfRun returns where the patches end that do the same as one, to the rows right after its own.
func (all patches) endOfRun(from int) int {
	to := from + 1
	for to < len(all.rows) && all.rows[to] == all.rows[to-1]+1 && all.replaces[to] == all.replaces[from] {
		to++
	}
	return to
}

// mix applies at once the patches that fall in the batch of the next row, and returns the first that does not.
func (p *patcher) mix(all patches, from int) (int, error) {
	first, err := p.reach()
	if err != nil {
		return from, err
	}
	p.kept, p.taken, p.places = p.kept[:0], p.taken[:0], p.places[:0]
	for deleted := p.nextDeleted(p.row); from < len(all.rows) && all.rows[from] < p.batchEnd; p.row++ {
		isKept := p.row != deleted
		if !isKept {
			deleted = p.nextDeleted(p.row + 1)
		}
		if p.row == all.rows[from] {
			isKept = all.replaces[from]
			if isKept {
				p.taken, p.places = append(p.taken, int32(from)), append(p.places, int32(len(p.kept)))
			}
			from++
		}
		if isKept {
			p.kept = append(p.kept, int32(p.row-first))
		}
	}
	if len(p.kept) == 0 {
		return from, nil
	}
	p.staying.Select(p.batch, p.kept)
	if len(p.taken) == 0 {
		return from, p.runs.Pass(p.staying, 0, len(p.kept))
	}
	p.coming.Select(all.values, p.taken)
	for i, column := range p.mixed.Columns {
		column.Copy(p.staying.Columns[i].Flat())
		column.Scatter(p.coming.Columns[i].Flat(), p.places)
	}
	p.mixed.Len = len(p.kept)
	return from, p.runs.Pass(p.mixed, 0, p.mixed.Len)
}

func (p *patcher) Flush() error {
	if p.reader == nil || !p.worker.LastOfPartition {
		return nil
	}
	if err := p.finishOld(); err != nil {
		return p.explain(err)
	}
	return p.endFile()
}

// hasParts reports whether a file stores a type as a group of columns.
func hasParts(t types.Type) bool { return t.IsNested() || t.Kind == types.KindVariant }

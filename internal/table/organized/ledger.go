package organized

import (
	"path"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ledger is entries that a table keeps for itself, one for each of some keys. It is a log-structured merge tree: a
// commit adds a run of Parquet files, sorted by key, and a key's entry is the one in the newest run that has any. Runs
// of like size are merged, so there are few, and an entry is rewritten only a few times.
//
// The files are parts of the map. They never move once they are in place, so a restore only has to name them again.
type ledger struct {
	// Columns are named as in plans, and start with the Keys. Older runs may lack the last, or have narrower types.
	Columns plans.StoredSchema `json:"columns"`
	Keys    int                `json:"keys"`
	// Runs has the shards of each run, the oldest first.
	Runs [][]shardEntry `json:"runs"`
}

// Tests lower these.
var (
	// ledgerFileRows is the most that a lookup reads of one run for one key.
	ledgerFileRows int64 = 128 << 10
	// tinyRun is the most entries that are rewritten for less than it costs to keep them in a run of their own.
	tinyRun int64 = 512
)

// runsOfLikeSize are merged into one.
const runsOfLikeSize = 4

// withColumns returns the ledger with columns of other types, which must be able to hold those that it had.
func (l ledger) withColumns(keys []types.Type, others ...types.Type) ledger {
	l.Keys, l.Columns = len(keys), nil
	for at, t := range slices.Concat(keys, others) {
		l.Columns = append(l.Columns, types.Field{Name: plans.ColumnName(at), Type: t})
	}
	return l
}

func (l ledger) shape() (*shape, error) {
	schema := types.Schema(l.Columns)
	layout := table.Layout{Key: schema[:l.Keys].Names(), RowsPerFile: ledgerFileRows, Compression: "snappy"}
	return newShape(schema, nil, layout)
}

func rowsOfRun(run []shardEntry) (rows int64) {
	for _, shard := range run {
		rows += shard.Rows
	}
	return rows
}

// runFile is a file of a ledger, and the number of its run.
type runFile struct {
	numbered
	run int
}

func (d *draft) filesOfRuns(runs [][]shardEntry) (files []runFile, _ error) {
	m := d.mapOf(slices.Concat(runs...))
	all, err := m.filesOf(m.allShards())
	if err != nil {
		return nil, err
	}
	for number, run := range runs {
		for _, shard := range run {
			for _, file := range all[len(files):][:shard.Files] {
				files = append(files, runFile{file, number})
			}
		}
	}
	return files, nil
}

// entriesIn returns the rows of some files, each with the number of its run.
func (f folder) entriesIn(s *shape, files []runFile) plan.Node {
	v := &version{shape: s, dataMap: newDataMap(f, nil)}
	entries := list.Map(files, func(file runFile) numbered { return numbered{file.dataFile, file.run} })
	return plans.Select(v.rowsOf(entries), append(s.columns(), plans.FileNumber.As("run"))...)
}

// newest returns each key's entry, of rows that have a ledger's columns and the number of their run.
func newest(s *shape, rows plan.Node) plan.Node {
	age := expr.RowNumber().Over(expr.Window{PartitionBy: s.key.Columns(), OrderBy: []expr.SortKey{run.Desc()}})
	aged := plans.Select(rows, append(s.columns(), age.As("age"))...)
	return plans.Select(plans.Where(aged, plans.Named("age").Eq(1)), s.columns()...)
}

// entriesOfLedger returns all entries.
func (d *draft) entriesOfLedger(l ledger) (plan.Node, error) {
	s, err := l.shape()
	if err != nil {
		return nil, err
	}
	files, err := d.filesOfRuns(l.Runs)
	return newest(s, d.entriesIn(s, files)), err
}

// lookUp returns the entries of some keys, and perhaps others. It returns nil if it is sure that there are none.
func (d *draft) lookUp(t *Table, l ledger, keys plan.Node) (plan.Node, error) {
	if len(l.Runs) == 0 {
		return nil, nil
	}
	s, err := l.shape()
	if err != nil {
		return nil, err
	}
	files, err := d.filesOfRuns(l.Runs)
	if err == nil && rowsOfRun(slices.Concat(l.Runs...)) > ledgerFileRows {
		files, err = plans.Reached(t.Runner, keys, s.key, files, func(f runFile) plans.Span { return plans.Span{f.KeyFirst, f.KeyLast} })
	}
	if err != nil || len(files) == 0 {
		return nil, err
	}
	entries := d.entriesIn(s, files)
	if files[0].run == files[len(files)-1].run {
		return entries, nil
	}
	return newest(s, plans.Join(entries, keys, plan.SemiJoin, s.key.Columns()...)), nil
}

// enter stages the ledger with some more entries, whose keys are distinct.
func (d *draft) enter(t *Table, l ledger, entries plan.Node, count int64) (ledger, error) {
	s, err := l.shape()
	if err != nil || count == 0 {
		return l, err
	}
	staying := runsThatStay(list.Map(l.Runs, rowsOfRun), count)
	if staying < len(l.Runs) {
		files, err := d.filesOfRuns(l.Runs[staying:])
		if err != nil {
			return l, err
		}
		latest := plans.Select(entries, plans.All, expr.Lit(len(l.Runs)).Cast(types.Int).As("run"))
		entries = newest(s, plan.Union{Parts: []plan.Node{d.entriesIn(s, files), latest}})
	}
	l.Runs = slices.Clip(l.Runs[:staying])
	return d.addRun(t, l, entries)
}

// refill stages the ledger with other entries.
func (d *draft) refill(t *Table, l ledger, entries plan.Node) (ledger, error) {
	l.Runs = nil
	return d.addRun(t, l, entries)
}

func (d *draft) addRun(t *Table, l ledger, entries plan.Node) (ledger, error) {
	s, err := l.shape()
	if err != nil {
		return l, err
	}
	entries = plan.Alias{Input: entries, Columns: s.schema.Names()}
	files, err := d.writeNew(t, s, plans.Select(entries, plans.All, expr.Lit(0).As("run")))
	if err != nil || len(files) == 0 {
		return l, err
	}
	for i := range files {
		files[i].Path = path.Join(mapFolder, files[i].ID)
		d.parts = append(d.parts, files[i].ID)
	}
	shards, err := s.cutShards(files, d.addShard)
	l.Runs = append(l.Runs, shards)
	return l, err
}

// runsThatStay returns how many of the oldest runs are not merged with a new one. It takes their sizes.
func runsThatStay(sizes []int64, size int64) int {
	for len(sizes) > 0 {
		from := len(sizes)
		for from > 0 && sizes[from-1] <= 2*size {
			from--
		}
		if last := len(sizes) - 1; sizes[last] < tinyRun {
			from = last
		} else if len(sizes)-from < runsOfLikeSize-1 {
			break
		}
		for _, merged := range sizes[from:] {
			size += merged
		}
		sizes = sizes[:from]
	}
	return len(sizes)
}

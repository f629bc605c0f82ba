package organized

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ledgers implements [merge.Ledgers] for a draft. A ledger is a log-structured merge tree: a commit adds a run of
// Parquet files, sorted by key, and a key's entry is the one in the newest run that has any. Runs of like size are
// merged, so there are few, and an entry is rewritten only a few times.
//
// The files are parts of the map. They never move once they are in place, so a restore only has to name them again.
type ledgers struct {
	*draft
	table *Table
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

// runsOf returns the shards of each of a ledger's runs, the oldest first.
func runsOf(l merge.Ledger) ([][]shardEntry, error) {
	return list.TryMap(l.Runs, func(run json.RawMessage) (shards []shardEntry, err error) {
		err = json.Unmarshal(run, &shards)
		return shards, err
	})
}

// openLedger returns the shape of a ledger's files, and its runs.
func openLedger(l merge.Ledger) (s *shape, runs [][]shardEntry, err error) {
	runs, err = runsOf(l)
	if err != nil {
		return nil, nil, err
	}
	schema := types.Schema(l.Columns)
	layout := table.Layout{Key: schema[:l.Keys].Names(), RowsPerFile: ledgerFileRows, Compression: "snappy"}
	s, err = newShape(schema, nil, layout)
	return s, runs, err
}

// shardsOf returns the shards of all runs of some ledgers.
func shardsOf(all []merge.Ledger) (shards []shardEntry, _ error) {
	for _, l := range all {
		runs, err := runsOf(l)
		if err != nil {
			return nil, err
		}
		shards = append(shards, slices.Concat(runs...)...)
	}
	return shards, nil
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

func (d ledgers) Entries(l merge.Ledger) (plan.Node, error) {
	s, runs, err := openLedger(l)
	if err != nil {
		return nil, err
	}
	files, err := d.filesOfRuns(runs)
	return newest(s, d.entriesIn(s, files)), err
}

func (d ledgers) LookUp(l merge.Ledger, keys plan.Node) (plan.Node, error) {
	if len(l.Runs) == 0 {
		return nil, nil
	}
	s, runs, err := openLedger(l)
	if err != nil {
		return nil, err
	}
	files, err := d.filesOfRuns(runs)
	if err == nil && rowsOfRun(slices.Concat(runs...)) > ledgerFileRows {
		files, err = plans.Reached(d.table.Runner, keys, s.key, files,
			func(f runFile) plans.Span { return plans.Span{Low: f.KeyFirst, High: f.KeyLast} })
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

func (d ledgers) Enter(l merge.Ledger, entries plan.Node, count int64) (merge.Ledger, error) {
	s, runs, err := openLedger(l)
	if err != nil || count == 0 {
		return l, err
	}
	staying := runsThatStay(list.Map(runs, rowsOfRun), count)
	if staying < len(l.Runs) {
		files, err := d.filesOfRuns(runs[staying:])
		if err != nil {
			return l, err
		}
		latest := plans.Select(entries, plans.All, expr.Lit(len(l.Runs)).Cast(types.Int).As("run"))
		entries = newest(s, plan.Union{Parts: []plan.Node{d.entriesIn(s, files), latest}})
	}
	l.Runs = slices.Clip(l.Runs[:staying])
	return d.addRun(l, entries)
}

func (d ledgers) Refill(l merge.Ledger, entries plan.Node) (merge.Ledger, error) {
	l.Runs = nil
	return d.addRun(l, entries)
}

func (d ledgers) addRun(l merge.Ledger, entries plan.Node) (merge.Ledger, error) {
	s, _, err := openLedger(l)
	if err != nil {
		return l, err
	}
	entries = plan.Alias{Input: entries, Columns: s.schema.Names()}
	files, err := d.writeNew(d.table, s, plans.Select(entries, plans.All, expr.Lit(0).As("run")))
	if err != nil || len(files) == 0 {
		return l, err
	}
	for i := range files {
		files[i].Path = path.Join(mapFolder, files[i].ID)
		d.parts = append(d.parts, files[i].ID)
	}
	shards, err := s.cutShards(files, d.addShard)
	if err != nil {
		return l, err
	}
	stored, err := json.Marshal(shards)
	l.Runs = append(l.Runs, stored)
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

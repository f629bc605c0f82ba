package organized_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/table"
)

// model is a table as a map, and a source of random changes to it.
type model struct {
	*testkit.Random
	rows map[int64]account
	// clock is the last sequence that was given out.
	clock *int
}

func (m model) random(id int64) account {
	a := account{ID: id, Day: int32(m.IntN(3)), Balance: m.Int64N(100)}
	if region := m.IntN(3); region > 0 {
		a.Region = new([]string{"", "a/b", "é=1"}[region])
	}
	if m.IntN(8) > 0 {
		a.Rank, a.Notes = new(m.Int64N(60)), []string{fmt.Sprint("note ", m.Uint32())}
	}
	return a
}

func (m model) spelled() []string { return spell(slices.Collect(maps.Values(m.rows))) }

// changes applies some changes to the model, which are clustered or scattered, and mostly of one kind or not.
func (m model) changes(sequenced bool) (all []change) {
	first := m.Int64N(400)
	width := testkit.OneOf[int64](m.Random, 10, 100, 500)
	deletes := testkit.OneOf(m.Random, 0.1, 0.5, 1)
	seen := map[int64]bool{}
	for range testkit.OneOf(m.Random, 1, 5, 300) {
		*m.clock++
		id, seq := (first+m.Int64N(width))%500, *m.clock
		if seen[id] && !sequenced {
			continue
		}
		old, exists := m.rows[id]
		next := change{m.random(id), "insert", seq}
		seen[id] = true
		switch {
		case exists && m.Float64() < deletes:
			next.Op = "D"
			delete(m.rows, id)
			all = append(all, next)
			continue
		case exists && m.IntN(2) == 0:
			all = append(all, change{old, "d", seq})
		case exists:
			next.Op = "U"
		case deletes == 1:
			continue
		}
		m.rows[id] = next.account
		all = append(all, next)
	}
	m.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func (m model) step(t *testing.T, engine *frame.Engine, tbl frame.OrganizedTable) (result table.Result, err error) {
	ctx, id, limit := t.Context(), expr.Col("id"), m.Int64N(500)
	switch m.IntN(8) {
	case 0:
		maps.DeleteFunc(m.rows, func(id int64, _ account) bool { return id >= limit && id < limit+150 })
		return tbl.Delete(ctx, id.Between(limit, limit+149))
	case 1:
		for id, a := range m.rows {
			if id < limit && a.Day == 1 {
				a.Day, a.Rank = 2, new(a.Balance)
				m.rows[id] = a
			}
		}
		values := map[string]expr.Expr{"day": expr.Lit(2), "rank": expr.Col("balance")}
		return tbl.Update(ctx, id.Lt(limit).And(expr.Col("day").Eq(1)), values)
	case 2:
		var source []account
		for id := range int64(500) {
			old, exists := m.rows[id]
			next, isGiven := m.random(id), id >= limit && id < limit+60 && m.IntN(2) == 0
			if isGiven {
				source = append(source, next)
			}
			switch {
			case isGiven && exists && next.Balance < 20, !isGiven && exists && old.Balance > 95:
				delete(m.rows, id)
			case isGiven && (!exists || next.Balance > old.Balance):
				m.rows[id] = next
			}
		}
		return tbl.Merge(ctx, frame.FromSlice(engine, source), expr.Col("target.id").Eq(expr.Col("source.id")),
			table.WhenMatched().And(expr.Col("source.balance").Lt(20)).Delete(),
			table.WhenMatched().And(expr.Col("source.balance").Gt(expr.Col("target.balance"))).UpdateAll(),
			table.WhenNotMatched().InsertAll(),
			table.WhenNotMatchedBySource().And(expr.Col("balance").Gt(95)).Delete())
	case 3, 4:
		return tbl.Apply(ctx, frame.FromSlice(engine, m.changes(true)), table.Feed{OpColumn: "op", SequenceColumn: "seq"})
	}
	return tbl.Apply(ctx, feed(engine, m.changes(false)...), table.Feed{OpColumn: "op", Upsert: m.IntN(3) == 0})
}

var layouts = map[string]table.Layout{
	"ranges": {Key: []string{"id"}},
	"folders": {Key: []string{"id"}, PartitionBy: []string{"day"},
		SortBy: []table.SortColumn{{Name: "balance", Descending: true}}},
	"hidden": {Key: []string{"id"}, HiddenPartitionBy: []string{"region"}, OrderBy: "rank", Compression: "zstd"},
	"both":   {Key: []string{"id"}, PartitionBy: []string{"region"}, HiddenPartitionBy: []string{"day"}},
}

func TestRandomHistoriesMatchAModel(t *testing.T) {
	organized.Shrink(t, 3, 6)
	for name, layout := range layouts {
		for seed := range 3 - 2*vector.Bit(testing.Short()) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				t.Parallel()
				m := model{testkit.NewRandom(seed + len(name)), map[int64]account{}, new(0)}
				engine := start(t, frame.WithSetting("keel.test.batchRows", []string{"1024", "5", "64"}[seed]),
					frame.WithSetting("keel.test.forceSpill", fmt.Sprint(seed == 2)),
					unsynced())
				for range 300 {
					id := m.Int64N(500)
					m.rows[id] = m.random(id)
				}
				layout := layout
				layout.RowsPerFile = []int64{20, 12, 100}[seed]
				tbl, path := newOrganized(t, engine, slices.Collect(maps.Values(m.rows)), layout)
				versions := map[int64]map[int64]account{1: maps.Clone(m.rows)}
				for range 14 {
					before := int64(len(m.rows))
					result := must(m.step(t, engine, tbl))(t)
					versions[result.Version] = maps.Clone(m.rows)
					if before+result.Inserted-result.Deleted != int64(len(m.rows)) {
						t.Fatalf("%+v does not lead from %d rows to %d", result, before, len(m.rows))
					}
					earlier := 1 + m.Int64N(result.Version)
					if m.IntN(6) == 0 {
						m.rows = maps.Clone(versions[earlier])
						versions[must(tbl.Restore(t.Context(), earlier))(t).Version] = versions[earlier]
					}
					requireRows(t, rowsOf(t, tbl.Read()), m.spelled())
				}
				requireSound(t, tbl)
				requireRows(t, rowsOf(t, outside(engine, path)), m.spelled())
				for version, rows := range versions {
					requireRows(t, rowsOf(t, tbl.ReadVersion(version)), model{rows: rows}.spelled())
				}
				must(tbl.Vacuum(t.Context(), 0))(t)
				requireRows(t, rowsOf(t, tbl.Read()), m.spelled())
				if retained, _ := os.ReadDir(path + "/_keel/retained"); len(retained) > 0 {
					t.Errorf("%d files are retained after a vacuum", len(retained))
				}
				if err := os.RemoveAll(path + "/_keel"); err != nil {
					t.Fatal(err)
				}
				must(tbl.Rebuild(t.Context()))(t)
				must(m.step(t, engine, tbl))(t)
				requireRows(t, rowsOf(t, tbl.Read()), m.spelled())
				requireSound(t, tbl)
			})
		}
	}
}

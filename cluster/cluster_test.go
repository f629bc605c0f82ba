package cluster_test

import (
	"iter"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

func TestQueries(t *testing.T) {
	p := startPair(t)
	for name, query := range map[string]string{
		"sort":      `SELECT s, array(id, k) FROM l ORDER BY k DESC NULLS FIRST, s`,
		"top":       `SELECT id FROM l ORDER BY s DESC LIMIT 3`,
		"aggregate": `SELECT id % 7 g, count(DISTINCT k), avg(id), max(s) FROM l GROUP BY g ORDER BY g`,
		"no rows":   `SELECT count(*), sum(id) FROM l WHERE s = 'none'`,
		"window":    `SELECT sum(n * id) FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) n FROM l)`,
		"not in":    `SELECT count(*) FROM l WHERE k NOT IN (SELECT k FROM r WHERE k > 0)`,
		"ranges":    `SELECT spark_partition_id(), count(*) FROM (SELECT /*+ REPARTITION_BY_RANGE(7, k) */ id * id % 23 k FROM range(0, 100, 1, 5)) GROUP BY 1 ORDER BY 1`,
		"union":     `SELECT count(*) FROM (SELECT k FROM l UNION SELECT k FROM r)`,
	} {
		t.Run(name, func(t *testing.T) { requireSameLines(t, lines(t, p.remote.SQL(query)), lines(t, p.local.SQL(query))) })
	}
	t.Run("a union of hashed parts is not retained", func(t *testing.T) {
		hashed := p.remote.SQL(`SELECT /*+ REPARTITION(4, id) */ id FROM l`)
		if _, err := hashed.Union(hashed).Retain(0).Count(t.Context()); err == nil || !strings.Contains(err.Error(), "Repartition first") {
			t.Fatalf("got %v", err)
		}
	})
	t.Run("an explanation goes by estimates", func(t *testing.T) {
		text := must(p.remote.SQL(`SELECT count(*) FROM range(100000000000) JOIN range(100000000000) USING (id)`).Explain(t.Context()))
		if !strings.Contains(text, "shuffle-hash (a broadcast would copy an estimated 745.1 GiB") {
			t.Fatalf("got %s", text)
		}
	})
	t.Run("an error keeps its class", func(t *testing.T) {
		if err := p.remote.Exec(t.Context(), `SELECT sum(1 / (id - 5)) FROM l`); err == nil || !strings.Contains(err.Error(), "DIVIDE_BY_ZERO") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestJoins(t *testing.T) {
	p := startPair(t)
	p.exec(t, "SET spark.sql.autoBroadcastJoinThreshold=-1")
	for _, strategy := range []string{"auto", "broadcast", "salted", "shuffle-hash", "sort-merge", "iterative-broadcast", "broadcast-map-partitions"} {
		p.exec(t, "SET keel.join.strategy="+strategy)
		for _, kind := range []string{"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"} {
			t.Run(strategy+" "+kind, func(t *testing.T) {
				query := "SELECT * FROM l " + kind + " JOIN r ON l.k = r.k AND (id + rid) % 4 > 1"
				requireSameRows(t, p.remote.SQL(query), p.local.SQL(query))
			})
		}
	}
}

func TestRowsLeaveATaskInRounds(t *testing.T) {
	p := startPair(t)
	p.exec(t, "SET spark.sql.autoBroadcastJoinThreshold=-1; SET keel.cluster.taskMemory=32MiB")
	query := `SELECT count(*), count(id), count(rid), sum(hash(id, rid))
		FROM (SELECT id, if(id % 10 < 7, 1, id) k FROM range(0, 4000000, 1, 2)) l FULL JOIN r ON l.k = r.k AND (id + rid) % 4 > 1`
	requireSameRows(t, p.remote.SQL(query), p.local.SQL(query))
}

// Each job drops its stages when it ends, which must leave another engine's alone.
func TestEnginesShareACluster(t *testing.T) {
	for range 2 {
		t.Run("engine", func(t *testing.T) {
			t.Parallel()
			p := startPair(t)
			query := `SELECT n, count(*) FROM (SELECT count(DISTINCT id % 9) n FROM l FULL JOIN r USING (k) GROUP BY rid % 50) GROUP BY n`
			for range 3 {
				requireSameRows(t, p.remote.SQL(query), p.local.SQL(query))
			}
		})
	}
}

func TestSplitAndMerge(t *testing.T) {
	p, ctx := startPair(t), t.Context()
	must(p.remote.SQL(`SELECT *, id % 5 part FROM l`).SplitBy("part").Write(ctx, p.folder+"/split/{part}"))
	requireSameRows(t, p.local.ReadParquet(p.folder+"/split/3").Select("id", "s"), p.local.SQL(`SELECT id, s FROM l WHERE id % 5 = 3`))

	must(p.remote.Table("l").Organize(ctx, p.folder+"/table", table.Layout{Key: []string{"id"}, OrderBy: "id", RowsPerFile: 3000}))
	changes := p.remote.SQL(`SELECT id, 0L k, 'new' s, if(id % 2 = 0, 'D', 'I') op FROM range(19990, 20010) WHERE id < 20000 = (id % 2 = 0)`)
	must(p.remote.OrganizedTable(p.folder+"/table").Apply(ctx, changes, table.Feed{OpColumn: "op"}))
	requireSameRows(t, p.local.OrganizedTable(p.folder+"/table").Read(),
		p.local.SQL(`SELECT * FROM l WHERE id < 19990 OR id % 2 = 1 UNION ALL SELECT id, 0, 'new' FROM range(20001, 20010, 2)`))
}

// running sums the ids of each key, in their order.
type running struct{ Start int64 }

type total struct{ ID int64 }

func (running) Schema(types.Schema) (types.Schema, error) { return extend.SchemaOf[total](), nil }

func (running) Needs() extend.Needs {
	return extend.Needs{GroupBy: []string{"k"}, OrderBy: []expr.SortKey{expr.Col("id").Asc()}}
}

func (r running) Run(task *extend.Task, input iter.Seq[arrow.Record]) error {
	for record := range input {
		rows := must(extend.Rows[total](record))
		for i := range rows {
			r.Start += rows[i].ID
			rows[i].ID = r.Start
		}
		if err := extend.Emit(task, rows...); err != nil {
			return err
		}
	}
	return nil
}

func TestCustomOperator(t *testing.T) {
	p := startPair(t)
	requireSameRows(t, p.remote.Table("l").Pipe(running{Start: 7}),
		p.local.SQL(`SELECT 7 + sum(id) OVER (PARTITION BY k ORDER BY id) ID FROM l`))
}

func TestBadAddressesAreRefusedWithoutTheirSecrets(t *testing.T) {
	for _, address := range []string{"127.0.0.1:15002", "sc://", "sc://me:secret@127.0.0.1", "sc://127.0.0.1/;secret", "sc://127.0.0.1/;use_ssl=secret"} {
		_, err := frame.NewEngine(frame.WithCluster(cluster.Spark(address)))
		if err == nil || !strings.Contains(err.Error(), "address of a cluster") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

package cluster_test

import (
	"iter"
	"path/filepath"
	"slices"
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

func TestQueries(t *testing.T) { onEachCluster(t, testQueries) }

func testQueries(t *testing.T, p pair) {
	for name, query := range map[string]string{
		"sort":      `SELECT s, array(id, k) FROM l ORDER BY k DESC NULLS FIRST, s`,
		"top":       `SELECT id FROM l ORDER BY s DESC LIMIT 3`,
		"aggregate": `SELECT id % 7 g, count(DISTINCT k), avg(id), max(s) FROM l GROUP BY g ORDER BY g`,
		"no rows":   `SELECT count(*), sum(id) FROM l WHERE s = 'none'`,
		"window":    `SELECT sum(n * id) FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) n FROM l)`,
		"not in":    `SELECT count(*) FROM l WHERE k NOT IN (SELECT k FROM r WHERE k > 0)`,
		"ranges": `SELECT spark_partition_id(), count(*)
			FROM (SELECT /*+ REPARTITION_BY_RANGE(7, k) */ id * id % 23 k FROM range(0, 100, 1, 5))
			GROUP BY 1 ORDER BY 1`,
		"union": `SELECT count(*) FROM (SELECT k FROM l UNION SELECT k FROM r)`,
	} {
		t.Run(name, func(t *testing.T) { requireSameLines(t, lines(t, p.remote.SQL(query)), lines(t, p.local.SQL(query))) })
	}
	t.Run("an explanation goes by estimates", func(t *testing.T) {
		const huge = `SELECT count(*) FROM range(100000000000) JOIN range(100000000000) USING (id)`
		text := must(p.remote.SQL(huge).Explain(t.Context()))
		if !strings.Contains(text, "shuffle-hash (the right side is estimated at 745.1 GiB") {
			t.Fatalf("got %s", text)
		}
	})
	t.Run("an error keeps its class", func(t *testing.T) {
		err := p.remote.Exec(t.Context(), `SELECT sum(1 / (id - 5)) FROM l`)
		if err == nil || !strings.Contains(err.Error(), "DIVIDE_BY_ZERO") {
			t.Fatalf("got %v", err)
		}
	})
}

// Package join tests every strategy with every type on a cluster in process. These are the ways in which Spark moves
// their blocks: shuffled, dealt into pieces and copied, broadcast alone, and broadcast beside a shuffle.
func TestJoins(t *testing.T) {
	p := startPair(t)
	p.exec(t, "SET spark.sql.autoBroadcastJoinThreshold=-1")
	const on = " JOIN r ON l.k = r.k AND (id + rid) % 4 > 1"
	for name, query := range map[string]string{
		"shuffled":  "SELECT * FROM l LEFT" + on,
		"salted":    "SELECT /*+ SKEW(l) */ * FROM l FULL" + on,
		"broadcast": "SELECT /*+ BROADCAST(r) */ * FROM l FULL" + on,
		"broadcast beside a shuffle": "SELECT /*+ BROADCAST(r) */ * " +
			"FROM (SELECT /*+ REPARTITION(3, id) */ * FROM l) l RIGHT" + on,
	} {
		t.Run(name, func(t *testing.T) { requireSameRows(t, p.remote.SQL(query), p.local.SQL(query)) })
	}
}

func TestPartitionsAreThoseOfOneMachine(t *testing.T) {
	p := startPairOn(t, cluster.InProcess())
	p.exec(t, "SET spark.sql.shuffle.partitions=5; SET spark.sql.autoBroadcastJoinThreshold=-1")
	p.exec(t, "SET spark.default.parallelism=2")
	const hashed = "(SELECT /*+ REPARTITION(4, id) */ id FROM l)"
	for _, query := range []string{
		"SELECT * FROM l JOIN r ON id = rid",
		"SELECT k, count(*) FROM l GROUP BY k",
		"SELECT id, rank() OVER (PARTITION BY id % 50 ORDER BY id) FROM l",
		"SELECT * FROM l ORDER BY s",
		hashed + " UNION ALL " + hashed,
	} {
		t.Run(query, func(t *testing.T) {
			requireSameRows(t, p.remote.SQL(query).Retain(3, 1), p.local.SQL(query).Retain(3, 1))
		})
	}
}

func TestStoredLayoutsSpareTheShuffle(t *testing.T) {
	p := startPairOn(t, cluster.InProcess())
	must(p.remote.Table("l").Write(t.Context(), p.folder+"/a", frame.BucketBy(4, "k")))
	must(p.remote.Table("r").Write(t.Context(), p.folder+"/b", frame.BucketBy(4, "k")))
	joined := p.remote.ReadParquet(p.folder+"/a").Join(p.remote.ReadParquet(p.folder+"/b"), frame.Using("k"))
	if text := must(joined.Explain(t.Context())); !strings.Contains(text, "partition-wise") {
		t.Errorf("got %s", text)
	}
	requireSameRows(t, joined, p.local.SQL("SELECT * FROM l JOIN r USING (k)"))
}

func TestParts(t *testing.T) {
	onEachCluster(t, func(t *testing.T, p pair) {
		parts := must(p.remote.SQL("SELECT *, nullif(id % 3, 1) digit FROM l").SplitBy("digit").Parts(t.Context()))
		defer parts.Close()
		if len(parts.All) != 3 {
			t.Fatalf("got %d parts", len(parts.All))
		}
		for i, rest := range []int{1, 0, 2} { // null comes first
			want := p.local.SQL("SELECT *, nullif(id % 3, 1) digit FROM l WHERE id % 3 = ?", rest)
			requireSameLines(t, lines(t, parts.All[i].Frame), lines(t, want))
		}
		none := must(p.remote.SQL("SELECT * FROM l WHERE s = 'none'").SplitBy("k").Parts(t.Context()))
		defer none.Close()
		if len(none.All) > 0 {
			t.Errorf("no rows gave %d parts", len(none.All))
		}
	})
}

func TestACoalescedWriteIsOneFile(t *testing.T) {
	p := startPairOn(t, cluster.InProcess())
	for _, query := range []string{
		"SELECT DISTINCT id FROM l",
		"SELECT /*+ BROADCAST(r) */ id, rid FROM l FULL JOIN r ON id = rid + 15000",
	} {
		folder := t.TempDir()
		written := must(p.remote.SQL(query).Coalesce(1).Write(t.Context(), folder))
		if files := written.Outputs[0].Files; len(files) != 1 {
			t.Errorf("%s: got %d files", query, len(files))
		}
		requireSameRows(t, p.local.ReadParquet(folder), p.local.SQL(query))
	}
}

func TestASortedWriteKeepsItsOrder(t *testing.T) {
	p := startPairOn(t, cluster.InProcess())
	must(p.remote.Table("l").Write(t.Context(), p.folder+"/sorted", frame.SortBy("s"), frame.MaxRowsPerFile(3000)))
	var got []string
	for _, file := range must(filepath.Glob(p.folder + "/sorted/*.parquet")) {
		got = append(got, must(frame.Collect[string](t.Context(), p.local.ReadParquet(file).Select("s")))...)
	}
	if len(got) != 20000 || !slices.IsSorted(got) {
		t.Errorf("got %d rows, which are not all or not in order", len(got))
	}
}

func TestATaskSpillsWhatItExchanges(t *testing.T) {
	p := startPair(t)
	p.exec(t, "SET spark.sql.autoBroadcastJoinThreshold=-1; SET keel.cluster.taskMemory=32MiB")
	query := `SELECT count(*), count(id), count(rid), sum(hash(id, rid))
		FROM (SELECT id, if(id % 10 < 7, 1, id) k FROM range(0, 4000000, 1, 2)) l
		FULL JOIN r ON l.k = r.k AND (id + rid) % 4 > 1`
	requireSameRows(t, p.remote.SQL(query), p.local.SQL(query))
}

// Each job drops its stages when it ends, which must leave another engine's alone.
func TestEnginesShareACluster(t *testing.T) {
	for range 2 {
		t.Run("engine", func(t *testing.T) {
			t.Parallel()
			p := startPair(t)
			query := `SELECT n, count(*)
				FROM (SELECT count(DISTINCT id % 9) n FROM l FULL JOIN r USING (k) GROUP BY rid % 50) GROUP BY n`
			for range 3 {
				requireSameRows(t, p.remote.SQL(query), p.local.SQL(query))
			}
		})
	}
}

func TestSplitAndMerge(t *testing.T) { onEachCluster(t, testSplitAndMerge) }

func testSplitAndMerge(t *testing.T, p pair) {
	ctx := t.Context()
	must(p.remote.SQL(`SELECT *, id % 5 part FROM l`).SplitBy("part").Write(ctx, p.folder+"/split/{part}"))
	requireSameRows(t, p.local.ReadParquet(p.folder+"/split/3").Select("id", "s"),
		p.local.SQL(`SELECT id, s FROM l WHERE id % 5 = 3`))

	layout := table.Layout{Key: []string{"id"}, OrderBy: "id", RowsPerFile: 3000}
	must(p.remote.Table("l").Organize(ctx, p.folder+"/table", layout))
	changes := p.remote.SQL(`SELECT id, 0L k, 'new' s, if(id % 2 = 0, 'D', 'I') op
		FROM range(19990, 20010) WHERE id < 20000 = (id % 2 = 0)`)
	must(p.remote.OrganizedTable(p.folder+"/table").Apply(ctx, changes, table.Feed{OpColumn: "op"}))
	requireSameRows(t, p.local.OrganizedTable(p.folder+"/table").Read(),
		p.local.SQL(`SELECT * FROM l WHERE id < 19990 OR id % 2 = 1
			UNION ALL SELECT id, 0, 'new' FROM range(20001, 20010, 2)`))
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

func TestCustomOperator(t *testing.T) { onEachCluster(t, testCustomOperator) }

func testCustomOperator(t *testing.T, p pair) {
	requireSameRows(t, p.remote.Table("l").Pipe(running{Start: 7}),
		p.local.SQL(`SELECT 7 + sum(id) OVER (PARTITION BY k ORDER BY id) ID FROM l`))
}

func TestBadAddressesAreRefusedWithoutTheirSecrets(t *testing.T) {
	for _, address := range []string{
		"127.0.0.1:15002", "sc://", "sc://me:secret@127.0.0.1", "sc://127.0.0.1/;secret", "sc://127.0.0.1/;use_ssl=secret",
	} {
		_, err := frame.NewEngine(frame.WithCluster(cluster.Spark(address)))
		if err == nil || !strings.Contains(err.Error(), "address of a cluster") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

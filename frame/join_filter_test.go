package frame_test

import (
	"testing"

	"github.com/keel/keel/frame"
)

// Facts has the ids below 20,000 in 20 files. Day is id DIV 1000, but null for the last thousand, and names the folder.
func withFacts(t *testing.T, e *watched) {
	folder := t.TempDir()
	facts := e.SQL("SELECT id, 'n' || id AS name, id % 1000 AS k, nullif(id DIV 1000, 19) AS day FROM range(20000)")
	succeed(facts.Write(t.Context(), folder, frame.PartitionBy("day")))(t)
	if err := e.ReadParquet(folder).CreateOrReplaceTempView("facts"); err != nil {
		t.Fatal(err)
	}
	other := t.TempDir()
	wide := e.SQL("SELECT if(id IN (0, 1500, 1501), 7, 1) j, " +
		"CASE WHEN id = 0 THEN -5e18BD WHEN j = 7 THEN 5e18BD ELSE 1 END::bigint v, sign(id) part FROM range(2000)")
	succeed(wide.Write(t.Context(), other, frame.PartitionBy("part")))(t)
	if err := e.ReadParquet(other).CreateOrReplaceTempView("wide"); err != nil {
		t.Fatal(err)
	}
}

func TestAJoinsKeysPruneTheOtherSide(t *testing.T) {
	const days = "(SELECT * FROM VALUES (3), (7), (NULL) AS t(day))"
	cases := []struct {
		from        string
		rows, files int64
	}{
		{"facts JOIN " + days + " USING (day)", 2000, 2},
		{"facts f JOIN " + days + " d ON f.day <=> d.day", 3000, 3},
		{"facts RIGHT JOIN " + days + " USING (day)", 2001, 2},
		{"facts LEFT JOIN " + days + " USING (day)", 20000, 20},
		{"facts ANTI JOIN " + days + " USING (day)", 18000, 20},
		{days + " ANTI JOIN facts USING (day)", 1, 2},
		{"(SELECT day FROM facts INTERSECT " + days + ")", 3, 3},
		{days + " WHERE day NOT IN (SELECT day FROM facts WHERE day IS DISTINCT FROM 3)", 0, 60},
		{"(SELECT day, count(*) n FROM facts GROUP BY day) JOIN " + days + " USING (day)", 2, 2},
		{"(SELECT day FROM facts UNION ALL SELECT day FROM facts) JOIN " + days + " USING (day)", 4000, 4},
		{"(SELECT * FROM facts ORDER BY id LIMIT 3500) JOIN " + days + " USING (day)", 500, 20},
		{"(SELECT *, row_number() OVER (ORDER BY id) n FROM facts) JOIN " + days + " USING (day) WHERE n > 7000", 1000, 20},
		// Every group has 20 rows, and every id has a match, so neither of these may divide by zero.
		{"(SELECT k, 1 / (count(*) DIV 20) r FROM facts GROUP BY k) JOIN range(0, 900, 300) ON k = id WHERE r > 0", 3, 20},
		{"(SELECT a.k, 1 / int(b.id IS NOT NULL) r FROM facts a LEFT JOIN facts b ON a.k = b.id) " +
			"JOIN range(900) ON k = id WHERE r > 0", 18000, 20},
		// The key 7 has -5e18 in a file that the key 1 rules out, and then 5e18 twice among many rows of the key 1.
		{"(SELECT j, sum(v) t FROM wide GROUP BY j) JOIN range(1, 2) ON j = id WHERE t > 0", 1, 20},
		{"facts JOIN range(4100, 5100) USING (id)", 1000, 2},
		{"facts JOIN range(0, 20000, 19999) USING (id)", 2, 2},
		{"facts JOIN (SELECT 'n' || id * 7 AS name FROM range(2000)) USING (name)", 2000, 20},
		{"facts JOIN (SELECT id FROM range(5) WHERE id * id = 2) USING (id)", 0, 0},
	}
	for name, settings := range map[string][]string{
		"broadcast": nil,
		"spilled": {
			"keel.test.forceSpill=true", "keel.test.serializeStages=true", "spark.sql.autoBroadcastJoinThreshold=-1",
		},
		"iterative": {"keel.test.forceSpill=true", "keel.join.strategy=iterative-broadcast"},
	} {
		t.Run(name, func(t *testing.T) {
			e := startWatched(t, settings...)
			withFacts(t, e)
			for _, c := range cases {
				e.effort()
				requireSame(t, c.from, rowsAs[int64](t, e.SQL("SELECT count(*) FROM "+c.from)), []int64{c.rows})
				// Later stages read the rows again, so only the largest counts.
				if read := e.mostRowsOfAStage(); name != "iterative" && c.files < 20 && read > 1000*(c.files+1)+10 {
					t.Errorf("%s read %d rows, which is more than %d files hold", c.from, read, c.files)
				}
			}
		})
	}
}

func (w *watched) mostRowsOfAStage() (most int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rows := map[int64]int64{}
	for _, event := range w.events {
		if event.Event == "task" {
			rows[event.Stage] += event.RowsIn
			most = max(most, rows[event.Stage])
		}
	}
	return most
}

package physical_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

var ways = [][]string{
	{"keel.join.strategy=shuffle-hash"},
	{"keel.join.strategy=sort-merge", "keel.test.batchRows=7", "keel.threads=3"},
	{"keel.join.strategy=shuffle-hash", "keel.test.forceSpill=true", "spark.sql.adaptive.skewJoin.enabled=false"},
	{"keel.join.strategy=shuffle-hash", "spark.sql.adaptive.enabled=false", "spark.sql.shuffle.partitions=11"},
	{"spark.sql.autoBroadcastJoinThreshold=1", "spark.sql.adaptive.advisoryPartitionSizeInBytes=512",
		"spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=0",
		"spark.sql.adaptive.skewJoin.skewedPartitionFactor=1"},
}

// steps builds a query step by step. In the reference each step is cached, so that the next knows nothing of its rows.
type steps struct {
	*rand.Rand
	texts []string
}

func (s *steps) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *steps) table() string {
	key := s.oneOf("id", "id * 3", "id % 40", "if(id % 3 = 0, id, 1)", "if(id % 5 = 0, NULL, id DIV 2)")
	return fmt.Sprintf("(SELECT bigint(%s) k, id v FROM range(%s))", key, s.oneOf("0", "30", "90", "90", "400"))
}

func (s *steps) add() {
	last := fmt.Sprint("s", len(s.texts)-1)
	sides := []string{last + " a", "(SELECT k, min(v) v FROM " + s.table() + " GROUP BY k, v % 2) b"}
	s.Shuffle(2, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
	var text string
	switch s.IntN(9) {
	case 0, 1:
		text = fmt.Sprintf("SELECT k, %s OVER (PARTITION BY %s ORDER BY %s) %% 50 v FROM %s",
			s.oneOf("sum(v)", "count(v)"), s.oneOf("k", "k", "k, v", "v, k", "v"), s.oneOf("v", "v DESC", "k"), last)
	case 2:
		text = fmt.Sprintf("SELECT * FROM %s DISTRIBUTE BY %s", last, s.oneOf("k", "v", "k, v"))
	case 3:
		text = fmt.Sprintf("SELECT a.* FROM %s a %s JOIN %s b ON a.k = b.k", last, s.oneOf("SEMI", "ANTI"), s.table())
	default:
		text = fmt.Sprintf("SELECT %s k, nvl(a.v, 1) + nvl(b.v, 2) v FROM %s %s JOIN %s ON a.k %s b.k %s",
			s.oneOf("a.k", "a.k", "b.k"), sides[0], s.oneOf("INNER", "LEFT", "RIGHT", "FULL"), sides[1],
			s.oneOf("=", "=", "=", "<=>"), s.oneOf("", "", "AND a.v % 3 <> b.v % 3"))
	}
	s.texts = append(s.texts, text)
}

func (s *steps) run(t *testing.T, engine *frame.Engine, cached bool) (rows []string, plan string) {
	var last frame.DataFrame
	for i, text := range s.texts {
		last = engine.SQL(text)
		if cached {
			last = last.Cache()
			defer last.Unpersist()
		}
		if err := last.CreateOrReplaceTempView(fmt.Sprint("s", i)); err != nil {
			t.Fatal(err)
		}
	}
	rows, err := frame.Collect[string](t.Context(), last.Select(engine.Expr("string(struct(k, v))")))
	if err == nil {
		plan, err = last.Explain(t.Context())
	}
	if err != nil {
		t.Fatalf("%v, of\n%s", err, strings.Join(s.texts, "\n"))
	}
	slices.Sort(rows)
	return rows, plan
}

func TestReusedExchangesAndSortsGiveTheSameRows(t *testing.T) {
	reference := start(t, "keel.join.strategy=broadcast", "spark.sql.shuffle.partitions=1")
	var engines []*frame.Engine
	for _, settings := range ways {
		engines = append(engines, start(t, settings...), start(t, append(slices.Clip(settings), onCluster)...))
	}
	seeds, chained := uint64(120), 0
	if testing.Short() {
		seeds = 30
	}
	for seed := range seeds {
		s := &steps{Rand: rand.New(rand.NewPCG(seed, 0))}
		s.texts = []string{s.table()}
		for range 2 + seed%3 {
			s.add()
		}
		want, _ := s.run(t, reference, true)
		number := int(seed) % len(engines)
		got, plan := s.run(t, engines[number], false)
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d, engine %d: got %d rows, want %d, of\n%s",
				seed, number, len(got), len(want), strings.Join(s.texts, "\n"))
		}
		chained += strings.Count(plan, "already hashed")
	}
	if chained < int(seeds)/10 {
		t.Errorf("only %d joins took rows that were already hashed", chained)
	}
}

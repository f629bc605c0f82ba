package join_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

var exhaustive = flag.Bool("join.exhaustive", false, "run every strategy, skew, type and pressure together")

var skews = map[string][2]shape{
	"unique":      {{rows: 300}, {rows: 200}},
	"uniform":     {{rows: 400, keys: 150, nulled: 0.05}, {rows: 300, keys: 200, nulled: 0.05}},
	"hot left":    {{rows: 900, keys: 300, hotShare: 0.7}, {rows: 150}},
	"hot right":   {{rows: 100, nulled: 0.1}, {rows: 900, keys: 300, hotShare: 0.7}},
	"hot on both": {{rows: 260, keys: 100, hotShare: 0.6}, {rows: 220, keys: 100, hotShare: 0.6}},
	"nulls":       {{rows: 300, keys: 50, nulled: 0.7}, {rows: 60, keys: 50, nulled: 0.5}},
	"empty left":  {{}, {rows: 50, keys: 20, nulled: 0.2}},
	"empty right": {{rows: 50, keys: 20, nulled: 0.2}, {}},
}

const (
	broadcastThreshold = "spark.sql.autoBroadcastJoinThreshold"
	skewJoin           = "spark.sql.adaptive.skewJoin.enabled"
)

var forcedSplits = []string{
	"spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "0",
	"spark.sql.adaptive.skewJoin.skewedPartitionFactor", "1",
	"spark.sql.adaptive.advisoryPartitionSizeInBytes", "2k",
}

// varied returns settings that change how a join runs, and never its rows.
func varied(r *rand.Rand) (settings []string) {
	for _, choice := range [][]string{
		{"keel.test.batchRows", "7"}, {"keel.test.collideHashes", "true"}, {"keel.test.serializeStages", "true"},
		{onCluster, ""}, {broadcastThreshold, "-1"},
		{"spark.sql.adaptive.coalescePartitions.enabled", "false", "spark.sql.shuffle.partitions", "13"},
	} {
		if r.IntN(3) == 0 {
			settings = append(settings, choice...)
		}
	}
	if r.IntN(8) == 0 {
		settings = append(settings, "spark.sql.adaptive.enabled", "false")
	}
	return settings
}

func TestEveryStrategyAgreesWithANestedLoop(t *testing.T) {
	const partitionWise = "partition-wise"
	strategies := []frame.JoinStrategy{
		frame.AutoStrategy, frame.Broadcast, frame.ShuffleHash, frame.SortMerge, frame.Salted,
		frame.IterativeBroadcast, frame.BroadcastMapPartitions, partitionWise,
	}
	forcedSpill := []string{"keel.test.forceSpill", "true"}
	pressures := [][]string{forcedSplits, forcedSpill, slices.Concat(forcedSpill, forcedSplits), nil}
	seed := uint64(0)
	for i, strategy := range strategies {
		for j, skew := range slices.Sorted(maps.Keys(skews)) {
			for k, how := range slices.Sorted(maps.Keys(joinTypes)) {
				for l, pressure := range pressures {
					seed++
					// Half of the cases, picked as on a chessboard, still have every combination of any three of the four.
					if (i+j+k+l)%2 == 1 && !*exhaustive {
						continue
					}
					r := rand.New(rand.NewPCG(seed, 0))
					m, settings := matchers()[r.IntN(len(matchers()))], append(varied(r), pressure...)
					t.Run(fmt.Sprintf("%s/%s/%s/%s/%d", strategy, skew, how, m.name, seed), func(t *testing.T) {
						e := start(t, settings...)
						leftRows, rightRows := skews[skew][0].generate(r), skews[skew][1].generate(r)
						left, right := frame.FromSlice(e.Engine, leftRows), frame.FromSlice(e.Engine, rightRows)
						options := []frame.JoinOption{joinTypes[how], strategy}
						if strategy == partitionWise {
							left, right, options = left.Repartition(5, expr.Col("K")), right.Repartition(5, expr.Col("K")), options[:1]
						}
						got := collectPairs(t, left.As("l").Join(right.As("r"), frame.On(m.on), options...), joinTypes[how])
						if want := nestedLoop(leftRows, rightRows, m, joinTypes[how]); !slices.Equal(got, want) {
							t.Errorf("with %q, %+v gave %d rows, want %d, or other ones",
								settings, e.lastRun().JoinReport, len(got), len(want))
						}
					})
				}
			}
		}
	}
}

package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/keel/keel/frame"
)

var (
	rows = flag.Int("rows", 4_000_000, "the rows of each table of facts; with -short, 50,000")
	seed = flag.Uint64("seed", 1, "the seed of all data")

	folder string
)

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		*rows = 50_000
	}
	var err error
	if folder, err = os.MkdirTemp("", "keel-bench-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

// shape is how often each key occurs.
type shape string

const (
	uniform shape = "uniform"
	// hot gives four keys 70% of the rows.
	hot shape = "hot"
	// zipf gives the key of rank r a weight of 1/r^1.1.
	zipf shape = "zipf"
)

var shapes = []shape{uniform, hot, zipf}

// ranks returns a source of numbers below keys, of which the least are the most common.
func (s shape) ranks(keys int, source rand.Source) func() int {
	const hotKeys, hotShare, exponent = 4, 0.7, 1.1
	even := distuv.Uniform{Max: float64(keys), Src: source}
	switch s {
	case hot:
		isHot := distuv.Bernoulli{P: hotShare, Src: source}
		return func() int {
			if isHot.Rand() == 1 {
				return int(even.Rand()) % hotKeys
			}
			return int(even.Rand())
		}
	case zipf:
		weights := make([]float64, keys)
		for rank := range weights {
			weights[rank] = math.Pow(float64(rank+1), -exponent)
		}
		weighted := distuv.NewCategorical(weights, source)
		return func() int { return int(weighted.Rand()) }
	}
	return func() int { return int(even.Rand()) }
}

type fact struct {
	Key    int64  `keel:"key"`
	Name   string `keel:"name"`
	Amount int64  `keel:"amount"`
}

type dimension struct {
	Key    int64  `keel:"key"`
	Name   string `keel:"name"`
	Region int32  `keel:"region"`
}

const regions = 50

// keyOf scatters the ranks, so that no array can stand in for a hash table. An odd factor keeps them apart.
func keyOf(rank int) int64 { return int64(rank) * 0x2545F4914F6CDD1D }

func nameOf(rank int) string { return fmt.Sprintf("customer-%09d", rank) }

// hasDimension leaves one key in ten without a match.
func hasDimension(rank int) bool { return rank%10 != 9 }

// tables are the Parquet folders of one shape, and what plain Go made of their rows.
type tables struct {
	facts, dimensions string
	rows              int
	// counts and amounts total the facts of each rank.
	counts, amounts []int64
}

// generate writes rows facts, over a tenth as many keys.
func generate(ctx context.Context, to string, s shape, rows int, seed uint64) (_ *tables, err error) {
	const rowsPerFile = 1 << 20
	eng, err := frame.NewEngine(frame.WithSetting("spark.default.parallelism", "1"))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, eng.Close()) }()

	keys, source := max(rows/10, 10), rand.NewPCG(seed, 0)
	t := &tables{filepath.Join(to, "facts"), filepath.Join(to, "dimensions"), rows, make([]int64, keys), make([]int64, keys)}
	nextRank, random := s.ranks(keys, source), rand.New(source)
	for left := rows; left > 0; left -= rowsPerFile {
		facts := make([]fact, min(left, rowsPerFile))
		for i := range facts {
			rank, amount := nextRank(), random.Int64N(1000)
			facts[i] = fact{keyOf(rank), nameOf(rank), amount}
			t.counts[rank]++
			t.amounts[rank] += amount
		}
		if _, err := frame.FromSlice(eng, facts).Write(ctx, t.facts, frame.Append()); err != nil {
			return nil, err
		}
	}
	var dimensions []dimension
	for _, rank := range random.Perm(keys) {
		if hasDimension(rank) {
			dimensions = append(dimensions, dimension{keyOf(rank), nameOf(rank), int32(rank % regions)})
		}
	}
	_, err = frame.FromSlice(eng, dimensions).Write(ctx, t.dimensions)
	return t, err
}

var generated = map[shape]*tables{}

// tablesOf generates a shape's data when a benchmark first needs it.
func tablesOf(b *testing.B, s shape) *tables {
	b.Helper()
	if generated[s] == nil {
		t, err := generate(b.Context(), filepath.Join(folder, string(s)), s, *rows, *seed)
		if err != nil {
			b.Fatal(err)
		}
		generated[s] = t
	}
	return generated[s]
}

func TestShapesHaveTheirSkew(t *testing.T) {
	// The first four of 2,000 keys have 4/2000 of uniform rows, and 1.983 of the 5.908 that Zipf's weights sum to.
	for s, want := range map[shape]float64{uniform: 0.002, hot: 0.7, zipf: 0.336} {
		data, err := generate(t.Context(), t.TempDir(), s, 20_000, 1)
		if err != nil {
			t.Fatal(err)
		}
		if got := float64(data.counts[0]+data.counts[1]+data.counts[2]+data.counts[3]) / 20_000; math.Abs(got-want) > 0.015 {
			t.Errorf("%s: four keys have %.3f of the rows, want %.3f", s, got, want)
		}
	}
}

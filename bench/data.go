package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/keel/keel/frame"
)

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
	factsPath, dimensionsPath := filepath.Join(to, "facts"), filepath.Join(to, "dimensions")
	t := &tables{factsPath, dimensionsPath, rows, make([]int64, keys), make([]int64, keys)}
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

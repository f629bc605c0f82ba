package function

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel/sparkhash"
	"github.com/keel/keel/types"
)

// The random functions depend on a seed and on where a row is, so a task that runs again draws the same values.

func randomScalars() []Scalar {
	uniform := define("uniform(min, max[, seed]): a random number from min up to max, whole if both are.",
		taking(2, 3, bindUniform))
	return append([]Scalar{uniform}, seededAndUnseeded([]randomFunction{
		{"rand([seed]): a random double from 0 up to 1.", []string{"random"}, 0, drawing(draws.Float64)},
		{"randn([seed]): a random double from the standard normal distribution.", nil, 0, drawing(draws.NormFloat64)},
		{"uuid([seed]): a random UUID of version 4.", nil, 0, bindUUID},
		{"randstr(length[, seed]): a random string of digits and ASCII letters.", nil, 1, bindRandomText},
		{"shuffle(array[, seed]): the elements in a random order.", nil, 1, bindShuffle},
	})...)
}

// draws is a stream of random numbers.
type draws interface {
	Float64() float64
	NormFloat64() float64
	Uint64() uint64
	Uint32() uint32
	Int32N(n int32) int32
}

// sparkDraws gives the numbers of a partition in Spark.
type sparkDraws struct {
	sparkhash.Random
	spare    float64
	hasSpare bool
}

func (s *sparkDraws) Int32N(n int32) int32 { return s.Below(n) }

func (s *sparkDraws) Uint32() uint32 { return uint32(s.Bits(32)) }

func (s *sparkDraws) Uint64() uint64 {
	return uint64(s.Bits(22))<<42 | uint64(s.Bits(21))<<21 | uint64(s.Bits(21))
}

// NormFloat64 uses the polar method, which gives two numbers at a time.
func (s *sparkDraws) NormFloat64() float64 {
	if s.hasSpare = !s.hasSpare; !s.hasSpare {
		return s.spare
	}
	for {
		x, y := 2*s.Float64()-1, 2*s.Float64()-1
		if square := float64(x*x) + float64(y*y); 0 < square && square < 1 {
			factor := math.Sqrt(-2 * math.Log(square) / square)
			s.spare = y * factor
			return x * factor
		}
	}
}

// randomFunction is a function whose arguments may be followed by a seed.
type randomFunction struct {
	doc       string
	synonyms  []string
	arguments int
	// bind sees the call without its seed. Each worker makes a kernel of its own, over a stream that is kept current.
	bind func(c Call, stream *draws) (Bound, error)
}

// seededAndUnseeded gives each function two entries. With a seed it follows Spark, which has one stream for a
// partition. Without, it has one for each morsel, and so all workers can share a partition.
func seededAndUnseeded(functions []randomFunction) (entries []Scalar) {
	for _, f := range functions {
		entry := define(f.doc, nil, f.synonyms...)
		unseeded := entry.Names[0] + " by morsel"
		entry.Bind = byCount(f.arguments, func(c Call) (Bound, error) {
			return expand(expr.Call(unseeded, append(c.arguments(), rand.Int64())...))
		}, f.seeded(true))
		entries = append(entries, entry, hidden(unseeded, f.seeded(false)))
	}
	return entries
}

func (f randomFunction) seeded(byPartition bool) binder {
	return taking(f.arguments+1, f.arguments+1, func(c Call) (Bound, error) {
		seed, err := c.requireConstant(f.arguments)
		if err != nil {
			return Bound{}, err
		}
		if _, err = c.integral(f.arguments); err != nil {
			return Bound{}, err
		}
		c.Args = c.Args[:f.arguments]
		bound, err := f.bind(c, nil)
		bound.Args, bound.Consumed = append(bound.Args, types.Long), 1
		bound.Positional, bound.Sequential = true, byPartition
		bound.Kernel = nil
		bound.NewKernel = func(position *Position) Kernel {
			g := new(generator)
			own, _ := f.bind(c, &g.stream)
			run := own.KernelFor(position)
			return func(out vec, args []vec) error {
				before := *g
				out.Claim.OnUndo(func() { *g = before })
				g.follow(*position, seed.Low, byPartition)
				return run(out, args)
			}
		}
		return bound, err
	})
}

// generator is all of the state of one worker's call. Its stream draws from spark or from own.
type generator struct {
	stream draws
	last   Position
	spark  sparkDraws
	own    rand.PCG
}

// follow starts a new stream where a partition, or else a morsel, begins.
func (g *generator) follow(position Position, seed int64, byPartition bool) {
	if byPartition && (g.stream == nil || position.Partition != g.last.Partition) {
		g.spark = sparkDraws{Random: sparkhash.NewRandom(seed + int64(position.Partition))}
		g.stream = &g.spark
	} else if !byPartition && (g.stream == nil || position != g.last) {
		place := simd.Mix(uint64(position.Partition)<<40 ^ uint64(position.Morsel))
		g.own.Seed(uint64(seed), place+uint64(position.Task))
		g.stream = rand.New(&g.own)
	}
	g.last = position
}

func drawing(draw func(draws) float64) func(Call, *draws) (Bound, error) {
	return func(_ Call, stream *draws) (Bound, error) {
		return Bound{Kernel: func(out vec, _ []vec) error {
			for i, results := 0, vector.Values[float64](out); i < len(results); i++ {
				results[i] = draw(*stream)
			}
			return nil
		}}.typed(types.Double)
	}
}

func bindUUID(_ Call, stream *draws) (Bound, error) {
	return Bound{Kernel: func(out vec, args []vec) error {
		return orFail.eachText(out, args, func(text []byte, _ int) ([]byte, error) {
			var id [16]byte
			binary.BigEndian.PutUint64(id[:], (*stream).Uint64()&^0xf000|0x4000)
			binary.BigEndian.PutUint64(id[8:], (*stream).Uint64()>>2|1<<63)
			for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10], id[10:]} {
				text = append(hex.AppendEncode(text, group), '-')
			}
			return text[:len(text)-1], nil
		})
	}}.typed(types.String)
}

var errNegativeLength = &problem{"INVALID_PARAMETER_VALUE.LENGTH", "a string cannot have the length $1"}

func bindRandomText(c Call, stream *draws) (Bound, error) {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if _, err := c.requireConstant(0); err != nil {
		return Bound{}, err
	}
	wanted := func(args []vec, row int) int { return int(vector.Values[int32](args[0])[row]) }
	return c.signature(orFail.bound(func(out vec, args []vec) error {
		return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			switch length := vector.Values[int32](args[0])[row]; {
			case args[0].IsNull(row): // which counts as 0, as in Spark
			case length < 0:
				return nil, errNegativeLength
			default:
				for range length {
					n := int32((*stream).Uint32()) % int32(len(alphabet))
					text = append(text, alphabet[max(n, -n)])
				}
			}
			return text, nil
		})
	}).expecting(wanted).nullAware(), types.String, types.Int)
}

func bindShuffle(c Call, stream *draws) (Bound, error) {
	t, err := c.array(0)
	if err != nil {
		return Bound{}, err
	}
	return arranging(func(picked []int32, p *pool, row int) ([]int32, error) {
		longer := appendSpan(picked, p.spans[0][row])
		elements := longer[len(picked):]
		for i := int32(len(elements)) - 1; i > 0; i-- {
			other := (*stream).Int32N(i + 1)
			elements[i], elements[other] = elements[other], elements[i]
		}
		return longer, nil
	}, 0).typed(t, t)
}

func bindUniform(c Call) (Bound, error) {
	for i := range 2 {
		if _, err := c.requireConstant(i); err != nil {
			return Bound{}, err
		}
		if t := c.Args[i].Type; !t.IsNumeric() && t.Kind != types.KindVoid {
			return Bound{}, c.unexpected(i, "numeric")
		}
	}
	t := uniformType(c.Args[0].Type, c.Args[1].Type)
	least, most := argument(0).Cast(types.Double), argument(1).Cast(types.Double)
	return expand(least.Add(most.Sub(least).Mul(expr.Call("rand", c.arguments()[2:]...))).Cast(t))
}

// uniformType picks the type of one bound, where other functions would find a third that holds both.
func uniformType(a, b types.Type) types.Type {
	switch {
	case a.Kind == types.KindVoid || b.Kind == types.KindVoid:
		return types.Double
	case a.Kind == types.KindDecimal && b.Kind == types.KindDecimal:
		if holdsAll(a, b) {
			return a
		}
	case a.IsFloating() != b.IsFloating():
		if a.IsFloating() {
			return a
		}
	case a.Kind > b.Kind:
		return a
	}
	return b
}

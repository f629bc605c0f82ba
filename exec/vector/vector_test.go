package vector_test

import (
	"slices"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

const seeds = 300

func check(t *testing.T, seed int, step string, v *vector.Vector, want []types.Value) {
	t.Helper()
	if got := testkit.Values(v); !slices.EqualFunc(got, want, types.Value.Equal) {
		t.Fatalf("seed %d, %s of %s:\n got %v\nwant %v", seed, step, v.Type, got, want)
	}
}

func randomValues(r *testkit.Random, t types.Type, n int) []types.Value {
	r.NullShare = testkit.OneOf(r, 0, 0.2, 0.2, 1)
	values := make([]types.Value, n)
	for i := range values {
		values[i] = r.Value(t)
	}
	return values
}

func randomType(r *testkit.Random) types.Type {
	return testkit.OneOf(r, r.Type(3), r.Type(3), r.Type(1), r.Type(0), r.Type(2),
		types.Void, types.Array(types.Void), types.Struct())
}

func randomRows(r *testkit.Random, values []types.Value) (rows []int32, picked []types.Value) {
	for range r.IntN(2*len(values) + 1) {
		row := r.IntN(len(values))
		rows, picked = append(rows, int32(row)), append(picked, values[row])
	}
	return rows, picked
}

func TestEveryEncodingReadsBack(t *testing.T) {
	for seed := range seeds {
		r := testkit.NewRandom(seed)
		dataType := randomType(r)
		want := randomValues(r, dataType, r.IntN(20))
		for _, v := range r.Encodings(vector.FromValues(dataType, want...)) {
			check(t, seed, "encoding", v, want)
			check(t, seed, "flattening", v.Flat(), want)
		}
	}
}

// Operators reuse one vector for batch after batch, in whatever form each comes.
func TestReusedVectorsForgetEarlierBatches(t *testing.T) {
	for seed := range seeds {
		r := testkit.NewRandom(seed)
		dataType := randomType(r)
		stages := []*vector.Vector{vector.New(dataType), vector.New(dataType), vector.New(dataType)}
		for range 6 {
			original := randomValues(r, dataType, r.IntN(20))
			source := r.Encode(vector.FromValues(dataType, original...))
			v, want := source, original
			for _, next := range stages {
				want = derive(r, next, v, want)
				v = next
				if r.IntN(2) == 0 {
					check(t, seed, "a stage", v, want)
				}
			}
			check(t, seed, "the last stage", v, want)
			check(t, seed, "the source", source, original)
		}
	}
}

// derive makes v from src in one of the ways that operators do, and returns the rows that it should have.
func derive(r *testkit.Random, v, src *vector.Vector, values []types.Value) []types.Value {
	rows, picked := randomRows(r, values)
	switch r.IntN(4) {
	case 0:
		v.Gather(src.Flat(), rows)
	case 1:
		from := r.IntN(len(values) + 1)
		to := from + r.IntN(len(values)-from+1)
		v.View(src.Flat(), from, to)
		picked = slices.Clone(values[from:to])
	default:
		v.Select(src, rows)
	}
	if r.IntN(3) == 0 {
		marks := make([]bool, len(picked))
		for i := range marks {
			if marks[i] = r.IntN(3) == 0; marks[i] {
				picked[i] = types.Value{}
			}
		}
		v.AddNulls(marks)
	}
	return picked
}

func TestConstantFollowsItsLength(t *testing.T) {
	v := vector.NewConstant(types.String, types.TextValue("x"))
	for _, n := range []int{3, 0, 5, 5, 2} {
		check(t, n, "repeating", v.Repeat(n), slices.Repeat([]types.Value{types.TextValue("x")}, n))
	}
}

func TestScatterAndCopy(t *testing.T) {
	for seed := range seeds {
		r := testkit.NewRandom(seed)
		dataType := r.Type(0)
		original := randomValues(r, dataType, r.IntN(20))
		source, v := r.Flat(vector.FromValues(dataType, original...)), vector.New(dataType)
		v.Copy(source)
		want, changes := slices.Clone(original), randomValues(r, dataType, r.IntN(len(original)+1))
		var rows []int32
		for i, row := range r.Perm(len(want))[:len(changes)] {
			rows, want[row] = append(rows, int32(row)), changes[i]
		}
		v.Scatter(r.Flat(vector.FromValues(dataType, changes...)), rows)
		check(t, seed, "scattering", v, want)
		check(t, seed, "the source", source, original)
	}
}

func TestBuilderOwnsWhatItWasGiven(t *testing.T) {
	pool := memory.NewPool(64 << 20)
	for seed := range seeds {
		r, scope := testkit.NewRandom(seed), pool.NewScope("a test")
		dataType := randomType(r)
		builder, lender := vector.NewBuilder(scope, dataType), vector.NewBuilder(scope, dataType)
		var want []types.Value
		for range 8 {
			values := randomValues(r, dataType, r.IntN(20))
			// The lender overwrites the last round's memory.
			lender.Reset()
			if err := lender.Append(r.Encode(vector.FromValues(dataType, values...))); err != nil {
				t.Fatal(err)
			}
			var err error
			switch rows, picked := randomRows(r, values); r.IntN(5) {
			case 0:
				builder.Reset()
				want = nil
			case 1, 2:
				want, err = append(want, picked...), builder.AppendRows(lender.Vector(), rows)
			default:
				want, err = append(want, values...), builder.Append(lender.Vector())
			}
			if err != nil {
				t.Fatal(err)
			}
			check(t, seed, "building", builder.Vector(), want)
		}
		scope.Close()
	}
	if pool.Used() != 0 {
		t.Errorf("%d bytes are still in use", pool.Used())
	}
}

func TestBuilderCopiesLongLists(t *testing.T) {
	r := testkit.NewRandom(1)
	want := []types.Value{types.NestedValue(testkit.Values(r.Vector(types.String, 20_000))...), {}, types.NestedValue()}
	builder := vector.NewBuilder(nil, types.Array(types.String))
	if err := builder.Append(vector.FromValues(types.Array(types.String), want...)); err != nil {
		t.Fatal(err)
	}
	check(t, 1, "building", builder.Vector(), want)
}

func TestBuilderStopsAtTheBudget(t *testing.T) {
	scope := memory.NewPool(1 << 20).NewScope("a test")
	defer scope.Close()
	builder, rows := vector.NewBuilder(scope, types.Long), testkit.NewRandom(1).Vector(types.Long, 1024)
	for range 129 {
		if builder.Append(rows) != nil {
			return
		}
	}
	t.Errorf("built %d bytes within 1 MiB", builder.Size())
}

func TestMarks(t *testing.T) {
	for n := range 40 {
		r := testkit.NewRandom(n)
		a, b := make([]bool, n), make([]bool, n)
		var want []int32
		for i := range a {
			if a[i], b[i] = r.IntN(3) == 0, r.IntN(3) == 0; a[i] || b[i] {
				want = append(want, int32(i))
			}
		}
		vector.Or(a, b)
		if got := vector.Where(nil, a, true); !slices.Equal(got, want) {
			t.Errorf("%d marks: got %v, want %v", n, got, want)
		}
	}
}

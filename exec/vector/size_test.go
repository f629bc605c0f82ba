package vector_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

func texts(lengths ...int) *vector.Vector {
	v := vector.New(types.String)
	v.Reset(len(lengths))
	for i, n := range lengths {
		vector.Values[string](v)[i] = strings.Repeat("x", n)
	}
	return v
}

func TestSizeCountsASharedValueForEachRow(t *testing.T) {
	const header, span = 16, 8
	flat := texts(10, 200, 3000)
	dictionary, constant := vector.New(types.String), vector.New(types.String)
	lists := vector.New(types.Array(types.String))
	dictionary.SetDictionary(flat, []int32{2, 2, 0}, nil)
	constant.SetConstant(flat, 3)
	vector.Wrap(lists, []vector.Span{{Start: 0, Len: 2}, {Start: 1, Len: 2}, {}}, nil)
	lists.Children[0] = flat
	for name, c := range map[string]struct {
		v    *vector.Vector
		want int
	}{
		"flat":       {flat, 3210 + 3*header},
		"dictionary": {dictionary, 6010 + 3*header},
		"constant":   {constant, 30 + 3*header},
		"lists":      {lists, 210 + 3200 + 4*header + 3*span},
	} {
		if got := c.v.Size(0, 3, math.MaxInt); got != c.want {
			t.Errorf("%s: %d bytes, want %d", name, got, c.want)
		}
	}
}

func TestCutterGivesEveryRowOnceInBoundedPieces(t *testing.T) {
	lengths := slices.Concat(make([]int, 50), slices.Repeat([]int{1 << 20}, 9), []int{5 << 20}, make([]int, 70))
	batch := &vector.Batch{Columns: []*vector.Vector{texts(lengths...)}, Len: len(lengths)}
	var got []int
	var cutter vector.Cutter
	err := cutter.Cut(batch, batch.Columns, func(piece *vector.Batch) error {
		total := 0
		for _, s := range vector.Values[string](piece.Columns[0]) {
			got = append(got, len(s))
			total += len(s)
		}
		if piece.Len > 1 && total > vector.BatchBytes {
			t.Errorf("a piece of %d rows has %d bytes", piece.Len, total)
		}
		return nil
	})
	if err != nil || !slices.Equal(got, lengths) {
		t.Errorf("the pieces have the lengths %v, and the error is %v", got, err)
	}
}

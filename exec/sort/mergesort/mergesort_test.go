package mergesort_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/sort/mergesort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// readTwice gives the sorted rows of a morsel twice over.
type readTwice struct {
	*mergesort.Sorter
	next exec.Consumer
}

func (r readTwice) Flush() error {
	defer r.Close()
	if err := r.Read(r.next.Push); err != nil {
		return err
	}
	return r.Read(r.next.Push)
}

func TestRowsComeAsFromAStableSort(t *testing.T) {
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := testkit.NewRandom(seed)
			config := exectest.Varied(r)
			config.ForceSpill = seed%4 > 0
			job := exectest.Start(t, config)
			key := testkit.OneOf(r, types.Boolean, r.KeyType(1))
			columnTypes := []types.Type{types.Long, key}
			order := sortkey.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
			rows := make([]exectest.Row, testkit.OneOf(r, 0, 1, 300, vector.BatchRows+500))
			for i := range rows {
				rows[i] = exectest.Row{types.IntValue(int64(i)), r.Value(key)}
			}
			sorting := exec.OpenFunc(func(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
				return readTwice{mergesort.New(w, columnTypes, 1, []sortkey.Order{order}), next}, nil
			})
			got := exectest.Collect(t, job, exectest.Source(r, job, columnTypes, rows), sorting)
			slices.SortStableFunc(rows, func(a, b exectest.Row) int {
				return testkit.CompareDirected(key, a[1], b[1], order.Descending, order.NullsFirst)
			})
			exectest.RequireRows(t, columnTypes, slices.Concat(got...), slices.Concat(rows, rows))
		})
	}
}

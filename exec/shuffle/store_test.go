package shuffle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// byFirstColumn routes rows to the partition that their first column names.
func byFirstColumn(*exec.Worker) (shuffle.Router, error) {
	return func(batch *vector.Batch) ([]int32, error) { return vector.Values[int32](batch.Columns[0].Flat()), nil }, nil
}

func TestPartitionsKeepTheirRowsInOrder(t *testing.T) {
	for seed := range 150 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := testkit.NewRandom(seed)
			job, partitions := exectest.Start(t, exectest.Varied(r)), testkit.OneOf(r, 1, 3, 40)
			columnTypes := []types.Type{types.Int, r.Type(3), r.Type(1), types.Void}
			morsels, want := make([][]exectest.Row, 1+r.IntN(4)), make([][]exectest.Row, partitions)
			for m := range morsels {
				for range testkit.OneOf(r, 0, 1, r.IntN(500)) {
					row, partition := list.Map(columnTypes, r.Value), r.IntN(partitions+1)+shuffle.Drop
					row[0], morsels[m] = types.IntValue(int64(partition)), append(morsels[m], row)
					if partition != shuffle.Drop {
						want[partition] = append(want[partition], row)
					}
				}
			}
			store := shuffle.New(job, columnTypes, partitions, shuffle.Options{})
			exectest.Run(t, job, store.Sink(byFirstColumn), exectest.Source(r, job, columnTypes, morsels...))
			store.Seal()
			read := func(morsels ...shuffle.Morsel) []exectest.Row {
				return slices.Concat(exectest.Collect(t, job, store.Source(morsels))...)
			}
			for partition, rows := range want {
				from := r.IntN(len(rows) + 1)
				to := from + r.IntN(len(rows)-from+1)
				slice := shuffle.Slice{Partition: partition, From: int64(from), To: int64(to)}
				exectest.RequireRows(t, columnTypes, read(shuffle.Morsel{Slices: slice.Cut(3)}), rows[from:to])
			}
			store.ReadOnce()
			exectest.RequireRows(t, columnTypes, read(store.Morsels(nil)...), slices.Concat(want...))
		})
	}
}

const (
	morselRows = 64 << 10
	partitions = 200
)

var numberedTypes = []types.Type{types.Int, types.Long}

// numbered gives rows of a partition and a number, which value makes from the row's own.
func numbered(morsels int, value func(uint64) uint64) exec.Source {
	return exectest.Generated{Count: morsels, Read: func(morsel int, out exec.Consumer) (err error) {
		batch := vector.NewBatch(numberedTypes)
		batch.Len = vector.BatchRows
		for first := morsel * morselRows; first < (morsel+1)*morselRows && err == nil; first += batch.Len {
			batch.Columns[0].Reset(batch.Len)
			batch.Columns[1].Reset(batch.Len)
			places, numbers := vector.Values[int32](batch.Columns[0]), vector.Values[uint64](batch.Columns[1])
			for i := range places {
				places[i], numbers[i] = int32(simd.Mix(uint64(first+i))%partitions), value(uint64(first+i))
			}
			err = out.Push(batch)
		}
		return err
	}}
}

func itself(n uint64) uint64 { return n }

func startTight(t testing.TB) *exec.Job {
	config := settings.Default()
	config.Threads, config.MemoryLimit = 2, 8<<20
	return exectest.Start(t, config)
}

func fill(job *exec.Job, source exec.Source) (*shuffle.Store, error) {
	store := shuffle.New(job, numberedTypes, partitions, shuffle.Options{})
	err := job.Run(exec.Stage{Pipelines: []exec.Pipeline{{Source: source}}, Sink: store.Sink(byFirstColumn)})
	if err == nil {
		store.Seal()
	}
	return store, err
}

func TestShuffleOfTenTimesTheBudget(t *testing.T) {
	const morsels = 110
	job := startTight(t)
	store, err := fill(job, numbered(morsels, itself))
	if err != nil {
		t.Fatal(err)
	}
	if total := store.Total(); total.Bytes < 10*job.Budget() || job.Spilled() == 0 || job.Spilled() > total.Bytes*2/3 {
		t.Fatalf("%d bytes took %d on disk", total.Bytes, job.Spilled())
	}
	// A file that has no name cannot be left behind by a job that is killed.
	if names, err := os.ReadDir(job.Settings.SpillFolder); err != nil || len(names) > 0 && filepath.Separator == '/' {
		t.Errorf("the spill folder holds %v: %v", names, err)
	}
	rows := 0
	reader := store.NewReader(job.Memory)
	for partition := range partitions {
		last := int64(-1)
		err := reader.Read(exec.PushFunc(func(batch *vector.Batch) error {
			for _, number := range vector.Values[int64](batch.Columns[1]) {
				if number <= last || simd.Mix(uint64(number))%partitions != uint64(partition) {
					return fmt.Errorf("partition %d has row %d after row %d", partition, number, last)
				}
				last, rows = number, rows+1
			}
			return nil
		}), store.Whole(partition))
		if err != nil {
			t.Fatal(err)
		}
	}
	if rows != morsels*morselRows {
		t.Fatalf("got %d rows of %d", rows, morsels*morselRows)
	}
}

func TestSpillHasACapThatClosingAStoreGivesBack(t *testing.T) {
	job := startTight(t)
	job.Settings.SpillLimit = 16 << 20
	for _, morsels := range []int{60, 20, 20} {
		store, err := fill(job, numbered(morsels, simd.Mix))
		store.Close()
		if (morsels == 60) != fault.HasClass(err, "SPILL_LIMIT_EXCEEDED") || morsels < 60 && err != nil {
			t.Fatalf("%d morsels gave the error %v", morsels, err)
		}
	}
}

func TestSpillToAMissingFolderNamesIt(t *testing.T) {
	job := startTight(t)
	job.Settings.SpillFolder = filepath.Join(t.TempDir(), "missing")
	if _, err := fill(job, numbered(20, itself)); !fault.HasClass(err, "SPILL_FAILED") {
		t.Fatalf("got the error %v", err)
	}
}

func BenchmarkShuffle(b *testing.B) {
	const morsels = 128
	for name, budget := range map[string]int64{"in memory": 1 << 30, "spilling": 16 << 20} {
		b.Run(name, func(b *testing.B) {
			config := settings.Default()
			config.MemoryLimit = budget
			job := exectest.Start(b, config)
			for b.Loop() {
				store, err := fill(job, numbered(morsels, itself))
				if err != nil {
					b.Fatal(err)
				}
				discard := exectest.Sink(func(*exec.Worker, *vector.Batch) error { return nil })
				exectest.Run(b, job, discard, store.Source(store.Morsels(nil)))
				store.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*morsels*morselRows), "ns/row")
		})
	}
}

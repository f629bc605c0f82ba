package frame

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/render"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/plan"
)

// SkewProfile says how unevenly rows are spread over the values of a key. Its figures are exact.
type SkewProfile struct {
	Rows int64 `json:"rows"`
	// Nulls counts the rows with a null in the key. Distinct, Gini and Top leave them out.
	Nulls    int64 `json:"nulls"`
	Distinct int64 `json:"distinct"`
	// Gini is 0 if all keys have as many rows, and nears 1 as a few keys take them all.
	Gini float64 `json:"gini"`
	// Top holds up to ten keys, the largest first.
	Top []KeyShare `json:"top"`
	// Partitions is the setting spark.sql.shuffle.partitions. If the rows were hashed into so many, Straggler would be
	// the largest, with StragglerRows, and the median one would have MedianRows.
	Partitions    int   `json:"partitions"`
	Straggler     int   `json:"straggler"`
	StragglerRows int64 `json:"straggler_rows"`
	MedianRows    int64 `json:"median_rows"`
}

// KeyShare is one key of a [SkewProfile].
type KeyShare struct {
	// Key holds the value of each of its columns, as text.
	Key  []string `json:"key"`
	Rows int64    `json:"rows"`
	// Share is of all rows, from 0 to 1.
	Share     float64 `json:"share"`
	Partition int     `json:"partition"`

	// hash decides between keys with as many rows.
	hash int32
}

const topKeys = 10

// Skew profiles a key of one or more columns. It reads the frame once, and keeps to the memory budget however many
// values there are.
func (df DataFrame) Skew(ctx context.Context, keys ...any) (profile SkewProfile, err error) {
	var named, groups []any
	for i, key := range columns(keys) {
		name := "key" + strconv.Itoa(i)
		named = append(named, key.Unaliased().As(name))
		groups = append(groups, expr.Col(name))
	}
	if len(named) == 0 {
		df = df.refuse("Skew", badArgument("it needs a key"))
	}
	counts := df.Select(named...).GroupBy(groups...).Agg(expr.Count("*"), expr.Call("hash", groups...))
	err = counts.act(ctx, "Skew", func(job *exec.Job, root plan.Node) error {
		tally := &skewTally{
			job: job, partitionRows: make([]int64, job.Settings.ShufflePartitions), keysWithRows: map[int64]int64{},
		}
		err := df.engine.runner.Run(job, root, tally)
		profile = tally.profile()
		return err
	})
	return profile, err
}

// skewTally is a sink for rows of a key, its number of rows and its hash.
type skewTally struct {
	job *exec.Job

	mu sync.Mutex
	SkewProfile
	partitionRows []int64
	// keysWithRows counts the keys of each size. N rows make fewer than √2N sizes.
	keysWithRows map[int64]int64
}

func (t *skewTally) Open(*exec.Worker) (exec.Consumer, error) { return t, nil }

func (t *skewTally) Push(batch *vector.Batch) error {
	flat := list.Map(batch.Columns, (*vector.Vector).Flat)
	keys := flat[:len(flat)-2]
	counts, hashes := vector.Values[int64](flat[len(keys)]), vector.Values[int32](flat[len(keys)+1])
	t.mu.Lock()
	defer t.mu.Unlock()
	for row, rows := range counts[:batch.Len] {
		n := len(t.partitionRows)
		key := KeyShare{Rows: rows, Partition: (int(hashes[row])%n + n) % n, hash: hashes[row]}
		t.Rows += rows
		t.partitionRows[key.Partition] += rows
		if slices.ContainsFunc(keys, func(column *vector.Vector) bool { return column.IsNull(row) }) {
			t.Nulls += rows
			continue
		}
		t.Distinct++
		t.keysWithRows[rows]++
		if len(t.Top) < topKeys || largerKeyFirst(key, t.Top[topKeys-1]) < 0 {
			key.Key = list.Map(keys, func(column *vector.Vector) string {
				return string(textconv.Append(nil, column, row, t.job.Settings.Zone))
			})
			place, _ := slices.BinarySearchFunc(t.Top, key, largerKeyFirst)
			t.Top = slices.Insert(t.Top, place, key)[:min(len(t.Top)+1, topKeys)]
		}
	}
	return nil
}

func largerKeyFirst(a, b KeyShare) int {
	return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.hash, b.hash))
}

func (t *skewTally) profile() SkewProfile {
	p := t.SkewProfile
	for i := range p.Top {
		p.Top[i].Share = float64(p.Top[i].Rows) / float64(p.Rows)
	}
	p.Partitions = len(t.partitionRows)
	p.StragglerRows = slices.Max(t.partitionRows)
	p.Straggler = slices.Index(t.partitionRows, p.StragglerRows)
	p.MedianRows = slices.Sorted(slices.Values(t.partitionRows))[p.Partitions/2]

	// Each key is larger than those before it and smaller than those after, which sums the gaps of all pairs.
	var smaller int64
	for _, rows := range slices.Sorted(maps.Keys(t.keysWithRows)) {
		n := t.keysWithRows[rows]
		p.Gini += float64(rows*n) * float64(2*smaller+n-p.Distinct) / float64(p.Distinct) / float64(p.Rows-p.Nulls)
		smaller += n
	}
	return p
}

// String draws the profile for a terminal.
func (p SkewProfile) String() string {
	if p.Rows == 0 {
		return "There are no rows.\n"
	}
	percent := func(rows int64) string { return fmt.Sprintf("%.1f%%", 100*float64(rows)/float64(p.Rows)) }
	rows := list.Map(p.Top, func(key KeyShare) []string {
		quoted := strconv.QuoteToGraphic(strings.Join(key.Key, ", "))
		count := strconv.FormatInt(key.Rows, 10)
		return []string{quoted[1 : len(quoted)-1], count, percent(key.Rows), strconv.Itoa(key.Partition)}
	})
	table := render.NewTable([]string{"key", "rows", "share", "partition"}, rows, 60)
	text := fmt.Appendf(nil, "%s, %s, %s with a null key (%s), Gini coefficient %.3f\n", list.Count(p.Rows, "row"),
		list.Count(p.Distinct, "distinct key"), list.Count(p.Nulls, "row"), percent(p.Nulls), p.Gini)
	text = table.AppendRule(table.AppendRows(table.AppendHeader(text), rows))
	return string(fmt.Appendf(text,
		"Of %s by hash, the largest would be number %d, with %s (%s). The median one would have %d.\n",
		list.Count(p.Partitions, "partition"), p.Straggler,
		list.Count(p.StragglerRows, "row"), percent(p.StragglerRows), p.MedianRows))
}

package window

import (
	"math"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// MaxLeaders is the greatest rank for which [Leaders] is worth its memory.
const MaxLeaders = 1000

// Leaders is a top-k filter for rows that are yet to be sorted for a window, as under WHERE rank <= 3. It drops rows
// whose rank in their partition is sure to exceed Count, and keeps all that sort before a row whose rank does not. So
// the first Count ranks stay the same.
type Leaders struct {
	// Window has at least one key in OrderBy. Its calls do not matter.
	Window *Window
	// Count is from 1 to MaxLeaders.
	Count int
	// Dense counts peers as one, as dense_rank does.
	Dense bool
}

// Open implements [exec.Operator].
func (l *Leaders) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	c := &leading{
		Leaders: l, worker: w, next: next, scope: w.Memory.Child("a window's leading rows"),
		partitionBy: list.Map(l.Window.PartitionBy, l.Window.argument), orderBy: l.Window.argument(l.Window.OrderBy[0].Expr),
		summarizer: sortkey.NewSummarizer(scalar.OrdersOf(l.Window.OrderBy)[0]),
		kept:       vector.NewBatch(list.Map(l.Window.Input, func(c expr.Column) types.Type { return c.Type })),
	}
	c.forget()
	return c, nil
}

// leading holds no rows, only the summaries of the best first keys that one worker has seen in each partition.
type leading struct {
	*Leaders
	worker      *exec.Worker
	next        exec.Consumer
	scope       *memory.Scope
	partitionBy []argument
	orderBy     argument
	summarizer  *sortkey.Summarizer

	// partitions is nil once too few rows have been dropped to pay for it.
	partitions *hashtable.Groups
	// best holds Count words for each partition, from the worst to the best. Unused places hold the worst of all words.
	best         []uint64
	seen, passed int

	keys []*vector.Vector
	rows []int32
	kept *vector.Batch
}

func (l *leading) forget() {
	l.scope.Reset()
	keyTypes := list.Map(l.Window.PartitionBy, func(key expr.Expr) types.Type { return key.Type })
	l.partitions = hashtable.NewGroups(l.scope, keyTypes, l.worker.Job.Settings.CollideHashes)
	l.best = nil
	l.seen, l.passed = 0, 0
}

// leadersBytes keeps the table near the caches.
const leadersBytes = 64 << 20

func (l *leading) Push(batch *vector.Batch) error {
	if l.partitions == nil {
		return l.next.Push(batch)
	}
	l.keys = l.keys[:0]
	for _, key := range l.partitionBy {
		l.keys = append(l.keys, key.of(batch).Flat())
	}
	groups, err := l.partitions.Assign(l.keys, batch.Len)
	if err != nil {
		return err
	}
	job := l.worker.Job
	known := len(l.best)
	if l.scope.Held()+int64(8*l.Count*l.partitions.Len()) > min(job.Budget()/int64(8*job.Threads()), leadersBytes) {
		useless := l.passed >= l.seen-l.seen/4
		l.forget()
		if useless {
			l.partitions = nil
		}
		return l.next.Push(batch)
	}
	if l.best, err = memory.Resize(l.scope, l.best, l.Count*l.partitions.Len()); err != nil {
		return err
	}
	vector.Fill(l.best[known:], math.MaxUint64)
	words, err := l.summarizer.Words(l.orderBy.of(batch).Flat())
	if err != nil {
		return err
	}
	l.choose(groups, words)
	l.seen += batch.Len
	l.passed += len(l.rows)
	l.kept.Select(batch, l.rows)
	return l.next.Push(l.kept)
}

// choose sets rows to those that are no worse than the worst of their partition's best, and enters them.
func (l *leading) choose(groups []int32, words []uint64) {
	rows, n := vector.Sized(l.rows, len(words)), 0
	for row, word := range words {
		rows[n] = int32(row)
		n += vector.Bit(word <= l.best[int(groups[row])*l.Count])
	}
	l.rows = rows[:0]
	for _, row := range rows[:n] {
		word, best := words[row], l.best[int(groups[row])*l.Count:][:l.Count]
		if word > best[0] {
			continue
		}
		l.rows = append(l.rows, row)
		if word == best[0] || l.Dense && slices.Contains(best, word) {
			continue
		}
		i := 1
		for ; i < len(best) && best[i] > word; i++ {
			best[i-1] = best[i]
		}
		best[i-1] = word
	}
}

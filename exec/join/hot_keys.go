package join

import (
	"cmp"
	"errors"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/textconv"
)

// hotKey is a key that holds a large share of either side, or of the pairs.
type hotKey struct {
	hash      uint64
	partition int
	rows      [2]int64
	share     float64
}

// hotKeys returns the keys that are more than a fair share for one task, the largest first.
func (s *Spec) hotKeys(sides [2]HeavyKeys) []hotKey {
	left, right := sides[0].Keys, sides[1].Keys
	var keys []hotKey
	for hash, key := range left {
		keys = append(keys, hotKey{hash: hash, partition: key.Partition, rows: [2]int64{key.Rows, right[hash].Rows}})
	}
	for hash, key := range right {
		if _, ok := left[hash]; !ok {
			keys = append(keys, hotKey{hash: hash, partition: key.Partition, rows: [2]int64{0, key.Rows}})
		}
	}
	work := float64(sides[0].Rows + sides[1].Rows)
	for i, key := range keys {
		keys[i].share = float64(key.rows[0] + key.rows[1])
		if s.Pairs || s.Condition != nil {
			pairs := float64(key.rows[0]) * float64(key.rows[1])
			keys[i].share += pairs
			work += pairs
		}
	}
	keys = list.Filter(keys, func(key hotKey) bool { return key.share > max(work/fairShares, 32) })
	slices.SortFunc(keys, func(a, b hotKey) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.hash, b.hash))
	})
	return keys
}

const mostReported = 10

// Report describes the hot keys and the splits of a division. The stores are the sides', or nil if they lie elsewhere.
func (s Spec) Report(
	job *exec.Job, sides [2]Exchanged, stores [2]*shuffle.Store, d Division,
) (report eventlog.JoinReport, err error) {
	for _, cells := range d.Splits {
		report.SplitPartitions++
		report.Splits += cells
	}
	keys := s.hotKeys([2]HeavyKeys{sides[0].Heavy, sides[1].Heavy})
	for _, key := range keys[:min(len(keys), mostReported)] {
		hot := eventlog.HotKey{LeftRows: key.rows[0], RightRows: key.rows[1], Partition: key.partition}
		if key.partition >= sides[0].Hashed {
			hot.Salts = max(d.Splits[key.partition], 1)
		}
		if side := vector.Bit(key.rows[1] > key.rows[0]); stores[side] == nil {
			hot.Key = cmp.Or(sides[0].Heavy.Keys[key.hash].Text, sides[1].Heavy.Keys[key.hash].Text, "?")
		} else if hot.Key, err = s.spell(job, side, stores[side], key.hash, key.partition); err != nil {
			return report, err
		}
		report.HotKeys = append(report.HotKeys, hot)
	}
	return report, nil
}

// spell returns a key as text, from a row of the partition that has it. The key is frequent, so one is soon found.
func (s *Spec) spell(job *exec.Job, side int, store *shuffle.Store, hash uint64, partition int) (string, error) {
	scope := job.Memory.Child("a join's keys")
	defer scope.Close()
	keys := s.keyReader(job, side)
	var text string
	err := store.NewReader(scope).Read(exec.PushFunc(func(batch *vector.Batch) error {
		hashes, _ := keys.read(batch)
		row := slices.Index(hashes, hash)
		if row < 0 {
			return nil
		}
		text = textconv.Key(keys.keys, row, job.Settings.Zone)
		return exec.ErrEnough
	}), store.Whole(partition))
	if errors.Is(err, exec.ErrEnough) {
		err = nil
	}
	return text, err
}

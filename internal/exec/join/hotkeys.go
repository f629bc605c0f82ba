package join

import (
	"cmp"
	"errors"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/display"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/vector"
)

// hotKey is a key that holds a large share of either side, or of the pairs.
type hotKey struct {
	hash      uint64
	partition int
	rows      [2]int64
	share     float64
}

// hotKeys returns the keys that are more than a fair share for one task, the largest first.
func (s *Spec) hotKeys(sides [2]*Exchange) []hotKey {
	left, leftRows := sides[0].heavyKeys()
	right, rightRows := sides[1].heavyKeys()
	var keys []hotKey
	for hash, key := range left {
		keys = append(keys, hotKey{hash: hash, partition: int(key.partition), rows: [2]int64{key.rows, right[hash].rows}})
	}
	for hash, key := range right {
		if _, ok := left[hash]; !ok {
			keys = append(keys, hotKey{hash: hash, partition: int(key.partition), rows: [2]int64{0, key.rows}})
		}
	}
	work := float64(leftRows + rightRows)
	for i, key := range keys {
		keys[i].share = float64(key.rows[0] + key.rows[1])
		if pairs := float64(key.rows[0]) * float64(key.rows[1]); s.Pairs || s.Condition != nil {
			keys[i].share, work = keys[i].share+pairs, work+pairs
		}
	}
	keys = list.Filter(keys, func(key hotKey) bool { return key.share > max(work/fairShares, 32) })
	slices.SortFunc(keys, func(a, b hotKey) int { return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.hash, b.hash)) })
	return keys
}

// ToSalt returns the hashes of the hot keys of two sides that have passed through their exchanges.
func (s Spec) ToSalt(sides [2]*Exchange) []uint64 {
	return list.Map(s.hotKeys(sides), func(key hotKey) uint64 { return key.hash })
}

// HashKeys returns the distinct hashes of n keys that are given as flat columns.
func HashKeys(job *exec.Job, keys []*vector.Vector, n int) []uint64 {
	hasher := kernel.Hasher{Collide: job.Settings.CollideHashes}
	return slices.Compact(slices.Sorted(slices.Values(hasher.Hash(keys, n))))
}

const mostReported = 10

// Report describes the hot keys and the splits of a division.
func (s Spec) Report(job *exec.Job, sides [2]*Exchange, d Division) (report eventlog.JoinReport, err error) {
	for _, cells := range d.Splits {
		report.SplitPartitions, report.Splits = report.SplitPartitions+1, report.Splits+cells
	}
	keys := s.hotKeys(sides)
	for _, key := range keys[:min(len(keys), mostReported)] {
		hot := eventlog.HotKey{LeftRows: key.rows[0], RightRows: key.rows[1], Partition: key.partition}
		if key.partition >= sides[0].Partitions {
			hot.Salts = max(d.Splits[key.partition], 1)
		}
		if hot.Key, err = s.spell(job, sides[vector.Bit(key.rows[1] > key.rows[0])], key); err != nil {
			return report, err
		}
		report.HotKeys = append(report.HotKeys, hot)
	}
	return report, nil
}

// spell finds a row that has the key. It is hot, so that takes no time.
func (s *Spec) spell(job *exec.Job, e *Exchange, key hotKey) (text string, err error) {
	scope := job.Memory.Child("a join's keys")
	defer scope.Close()
	keys := s.keyReader(job, e.Side)
	err = e.Store.NewReader(scope).Read(exec.PushFunc(func(batch *vector.Batch) error {
		hashes, _ := keys.read(batch)
		row := slices.Index(hashes, key.hash)
		if row < 0 {
			return nil
		}
		text = display.Key(keys.keys, row, job.Settings.Zone)
		return exec.ErrEnough
	}), e.Store.Whole(key.partition))
	if errors.Is(err, exec.ErrEnough) {
		err = nil
	}
	return text, err
}

package organized

import (
	"context"
	"iter"
	"path"
	"slices"
	"sort"
	"sync"

	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/plans"
)

// shardFiles is the usual number of files that one shard of the map lists. Tests lower it.
var shardFiles = 256

// mostFiles is the most that a table has, since an edit keeps a partition of a store for each.
const mostFiles = shuffle.MaxPartitions

// extent is what the map knows of the rows of a file or a shard.
type extent struct {
	plans.Tally
	// First and Last are the least and the greatest position: a group's values, and then one of the ordering column.
	First plans.Tuple `json:"first"`
	Last  plans.Tuple `json:"last"`
	// KeyFirst and KeyLast are the least and the greatest key.
	KeyFirst plans.Tuple `json:"key_first"`
	KeyLast  plans.Tuple `json:"key_last"`
}

func (s *shape) extend(e *extent, other extent) {
	e.Add(other.Tally)
	s.position.Widen(&e.First, &e.Last, other.First, other.Last)
	s.key.Widen(&e.KeyFirst, &e.KeyLast, other.KeyFirst, other.KeyLast)
}

// dataFile is the map's entry for one Parquet file.
type dataFile struct {
	ID    string `json:"id"`
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	extent
	// Loose marks a file whose range of positions may overlap others. No new row is routed to it.
	Loose bool `json:"loose,omitempty"`
	// Foreign marks a loose file that another program wrote: its rows are in no order, and its footer has no note.
	Foreign bool `json:"foreign,omitempty"`
	// Unsummed marks a foreign file that has no checksum yet.
	Unsummed bool `json:"unsummed,omitempty"`
}

func (f *dataFile) group() plans.Tuple { return f.First[:len(f.First)-1] }

// names returns where the file may be. It only ever moves from staged to its path, and from there to retained.
func (f *dataFile) names() []string {
	names := []string{f.Path, stagedName(f.ID), f.Path, retainedName(f.ID)}
	if f.Foreign { // the job that wrote it may write another file of that name
		return slices.Insert(names, 0, retainedName(f.ID))
	}
	return names
}

func retainedName(id string) string { return path.Join(retainedFolder, id) }

// shardEntry is the root's entry for one shard.
type shardEntry struct {
	ID    string `json:"id"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
	extent
	// Low and High bound each of the zone's columns on its own.
	Low  plans.Tuple `json:"low"`
	High plans.Tuple `json:"high"`
	// Loose is set if the shard's files are, which holds for all of them or none.
	Loose bool `json:"loose,omitempty"`
}

// dataMap lists a version's files, and numbers them from 0: the tidy ones in order of position, and then the loose
// ones. It reads a shard when one of its files is first wanted, and is safe for concurrent use.
type dataMap struct {
	folder  folder
	entries []shardEntry
	// starts has the number of each shard's first file, and then the number of files.
	starts []int
	shards []func() ([]dataFile, error)
}

func newDataMap(f folder, entries []shardEntry) *dataMap {
	m := &dataMap{folder: f, entries: entries, starts: []int{0}}
	for i, entry := range entries {
		m.starts = append(m.starts, m.starts[i]+entry.Files)
		m.shards = append(m.shards, sync.OnceValues(func() ([]dataFile, error) { return f.readShard(entry) }))
	}
	return m
}

func (f folder) readShard(entry shardEntry) (files []dataFile, err error) {
	names := mapNames(entry.ID)
	if err := f.readRecord(&files, names...); err != nil {
		return nil, err
	}
	if len(files) != entry.Files || sumOf(files) != entry.Tally {
		return nil, f.damagedMap(names[0], "is not the shard that the map's root describes")
	}
	return files, nil
}

func (m *dataMap) fileCount() int { return m.starts[len(m.entries)] }

// tidyShards returns how many shards come before the loose ones.
func (m *dataMap) tidyShards() int {
	return sort.Search(len(m.entries), func(shard int) bool { return m.entries[shard].Loose })
}

func (m *dataMap) hasLooseFiles() bool { return m.tidyShards() < len(m.entries) }

func (m *dataMap) shardOf(number int) int { return sort.SearchInts(m.starts, number+1) - 1 }

func (m *dataMap) file(number int) (*dataFile, error) {
	shard := m.shardOf(number)
	files, err := m.shards[shard]()
	if err != nil {
		return nil, err
	}
	return &files[number-m.starts[shard]], nil
}

// numbered is a file and its number in a map.
type numbered struct {
	*dataFile
	number int
}

func (m *dataMap) allShards() []int {
	shards := make([]int, len(m.entries))
	for i := range shards {
		shards[i] = i
	}
	return shards
}

// filesOf returns the files of some shards, which it reads at once.
func (m *dataMap) filesOf(shards []int) ([]numbered, error) {
	found := make([][]numbered, len(shards))
	err := m.folder.job.IO(len(shards), func(_ context.Context, i int) error {
		files, err := m.shards[shards[i]]()
		for j := range files {
			found[i] = append(found[i], numbered{&files[j], m.starts[shards[i]] + j})
		}
		return err
	})
	return slices.Concat(found...), err
}

// allFiles returns a copy of each entry.
func (m *dataMap) allFiles() ([]dataFile, error) {
	files, err := m.filesOf(m.allShards())
	return entriesOf(files), err
}

func entriesOf(files []numbered) []dataFile {
	return list.Map(files, func(f numbered) dataFile { return *f.dataFile })
}

func pathsOf(files []dataFile) []string {
	return list.Map(files, func(f dataFile) string { return f.Path })
}

func idsOf(files []dataFile) map[string]bool {
	ids := make(map[string]bool, len(files))
	for i := range files {
		ids[files[i].ID] = true
	}
	return ids
}

// holdsGroup reports whether one of some shards lists a file of a group, apart from those whose numbers are excepted.
func (v *version) holdsGroup(shards []int, group plans.Tuple, excepted map[int]bool) (bool, error) {
	for _, shard := range shards {
		if v.group.Compare(v.entries[shard].First, group) > 0 || v.group.Compare(v.entries[shard].Last, group) < 0 {
			continue
		}
		files, err := v.shards[shard]()
		if err != nil {
			return false, err
		}
		for i := range files {
			if !excepted[v.starts[shard]+i] && files[i].group().Equal(group) {
				return true, nil
			}
		}
	}
	return false, nil
}

// zoneOf returns the bounds of each of the zone's columns in a file.
func (s *shape) zoneOf(file *dataFile) (low, high plans.Tuple) {
	low, high = slices.Clone(file.First), slices.Clone(file.Last)
	if len(s.zone.At) > len(low) {
		// Only columns with one value in the file come before this one in the key.
		at := slices.Index(s.key.At, s.zone.At[len(low)])
		low, high = append(low, file.KeyFirst[at]), append(high, file.KeyLast[at])
	}
	return low, high
}

// chains cuts files, which are sorted by their first positions, wherever no range reaches across. It gives the index of
// the first of each piece, and the one after its last.
func (s *shape) chains(files int, file func(i int) *dataFile) iter.Seq2[int, int] {
	return func(yield func(first, end int) bool) {
		for first, end := 0, 0; first < files; first = end {
			reach := file(first).Last
			for end = first + 1; end < files && s.position.Compare(file(end).First, reach) <= 0; end++ {
				if s.position.Compare(file(end).Last, reach) > 0 {
					reach = file(end).Last
				}
			}
			if !yield(first, end) {
				return
			}
		}
	}
}

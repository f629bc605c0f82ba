package organized

import (
	"context"
	"path"
	"slices"
	"sort"
	"sync"

	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
)

// shardFiles is the usual number of files that one shard of the map lists. Tests lower it.
var shardFiles = 256

// mostFiles is the most that a table has, since an edit keeps a partition of a store for each.
const mostFiles = shuffle.MaxPartitions

// extent is what the map knows of the rows of a file or a shard.
type extent struct {
	tally
	// First and Last are the least and the greatest position: a group's values, and then one of the ordering column.
	First tuple `json:"first"`
	Last  tuple `json:"last"`
	// KeyFirst and KeyLast are the least and the greatest key.
	KeyFirst tuple `json:"key_first"`
	KeyLast  tuple `json:"key_last"`
}

func (s *shape) extend(e *extent, other extent) {
	e.add(other.tally)
	s.position.widen(&e.First, &e.Last, other.First, other.Last)
	s.key.widen(&e.KeyFirst, &e.KeyLast, other.KeyFirst, other.KeyLast)
}

// dataFile is the map's entry for one Parquet file.
type dataFile struct {
	ID    string `json:"id"`
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	extent
}

func (f *dataFile) group() tuple { return f.First[:len(f.First)-1] }

// names returns where the file may be. It only ever moves from staged to its path, and from there to retained.
func (f *dataFile) names() []string {
	return []string{f.Path, stagedName(f.ID), f.Path, retainedName(f.ID)}
}

func retainedName(id string) string { return path.Join(retainedFolder, id) }

// shardEntry is the root's entry for one shard.
type shardEntry struct {
	ID    string `json:"id"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
	extent
	// Low and High bound each of the zone's columns on its own.
	Low  tuple `json:"low"`
	High tuple `json:"high"`
}

// dataMap lists a version's files in order of position, and numbers them so from 0. It reads a shard when one of its
// files is first wanted, and is safe for concurrent use.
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
	if len(files) != entry.Files || sumOf(files) != entry.tally {
		return nil, f.damagedMap(names[0], "is not the shard that the map's root describes")
	}
	return files, nil
}

func (m *dataMap) fileCount() int { return m.starts[len(m.entries)] }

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
	return list.Map(files, func(f numbered) dataFile { return *f.dataFile }), err
}

// shardWriter stores a shard that lists the files, and returns its ID.
type shardWriter func(files []dataFile) (id string)

// replacing returns the shards of a map that is v's without the removed files and with the added ones. Only the shards
// that list a change are made anew, and write stores those.
func (v *version) replacing(removed []numbered, added []dataFile, write shardWriter) ([]shardEntry, error) {
	s, m := v.shape, v.dataMap
	shards := max(len(v.entries), 1)
	changed := make([]bool, shards)
	gone := map[string]bool{}
	come := make([][]dataFile, shards)
	for _, file := range removed {
		changed[m.shardOf(file.number)] = true
		gone[file.ID] = true
	}
	for _, file := range added {
		shard := sort.Search(shards-1, func(i int) bool { return s.position.compare(m.entries[i].Last, file.First) >= 0 })
		changed[shard] = true
		come[shard] = append(come[shard], file)
	}
	var entries []shardEntry
	var run []dataFile
	for shard := range shards {
		if shard < len(m.entries) && !changed[shard] {
			entries = append(entries, m.entries[shard])
			continue
		}
		run = append(run, come[shard]...)
		if shard < len(m.entries) {
			files, err := m.shards[shard]()
			if err != nil {
				return nil, err
			}
			run = append(run, list.Filter(files, func(f dataFile) bool { return !gone[f.ID] })...)
		}
		if shard+1 == shards || !changed[shard+1] {
			cut, err := s.cutShards(run, write)
			if err != nil {
				return nil, err
			}
			entries = append(entries, cut...)
			run = nil
		}
	}
	for i := 1; i < len(entries); i++ {
		if s.position.compare(entries[i-1].Last, entries[i].First) >= 0 {
			return nil, fault.Internal("two shards of the map would overlap at %s", s.position.spell(entries[i].First))
		}
	}
	return entries, nil
}

// cutShards sorts files, and lists them in shards of equal size.
func (s *shape) cutShards(files []dataFile, write shardWriter) (entries []shardEntry, _ error) {
	slices.SortFunc(files, func(a, b dataFile) int { return s.position.compare(a.First, b.First) })
	for i := 1; i < len(files); i++ {
		if s.position.compare(files[i-1].Last, files[i].First) >= 0 {
			return nil, fault.New(classDamaged+".OVERLAP", "the ranges of %s and %s overlap, at %s",
				files[i-1].Path, files[i].Path, s.position.spell(files[i].First))
		}
	}
	for left := max(len(files)/shardFiles, 1); len(files) > 0; left-- {
		shard := files[:len(files)/left]
		entry := shardEntry{ID: write(shard), Files: len(shard)}
		entry.Low, entry.High = s.zoneOf(&shard[0])
		for i := range shard {
			s.extend(&entry.extent, shard[i].extent)
			entry.Bytes += shard[i].Bytes
			low, high := s.zoneOf(&shard[i])
			for c, field := range s.zone.fields {
				if compareValues(field.Type, low[c], entry.Low[c]) < 0 {
					entry.Low[c] = low[c]
				}
				if compareValues(field.Type, high[c], entry.High[c]) > 0 {
					entry.High[c] = high[c]
				}
			}
		}
		entries = append(entries, entry)
		files = files[len(shard):]
	}
	return entries, nil
}

// zoneOf returns the bounds of each of the zone's columns in a file.
func (s *shape) zoneOf(file *dataFile) (low, high tuple) {
	low, high = slices.Clone(file.First), slices.Clone(file.Last)
	if len(s.zone.at) > len(low) {
		// Only columns with one value in the file come before this one in the key.
		at := slices.Index(s.key.at, s.zone.at[len(low)])
		low, high = append(low, file.KeyFirst[at]), append(high, file.KeyLast[at])
	}
	return low, high
}

package organized

import (
	"slices"
	"sort"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/plans"
)

// shardWriter stores a shard that lists the files, and returns its ID.
type shardWriter func(files []dataFile) (id string)

// replacing returns the shards of a map that is v's without the removed files and with the added ones. Only the shards
// that list a change are made anew, and write stores those.
func (v *version) replacing(removed []numbered, added []dataFile, write shardWriter) ([]shardEntry, error) {
	changed := make([]bool, len(v.entries))
	for _, file := range removed {
		changed[v.shardOf(file.number)] = true
	}
	edit := mapEdit{v, changed, idsOf(entriesOf(removed)), write}
	tidyFiles, looseFiles := tidyAndLoose(added)
	tidy, err := edit.within(0, v.tidyShards(), tidyFiles)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(tidy); i++ {
		if v.position.Compare(tidy[i-1].Last, tidy[i].First) >= 0 {
			return nil, fault.Internal("two shards of the map would overlap at %s", v.position.Spell(tidy[i].First))
		}
	}
	loose, err := edit.within(v.tidyShards(), len(v.entries), looseFiles)
	return append(tidy, loose...), err
}

func tidyAndLoose(files []dataFile) (tidy, loose []dataFile) {
	return list.Filter(files, func(f dataFile) bool { return !f.Loose }),
		list.Filter(files, func(f dataFile) bool { return f.Loose })
}

type mapEdit struct {
	*version
	// changed marks the shards that are made anew, and gone has the IDs of the files that they lose.
	changed []bool
	gone    map[string]bool
	write   shardWriter
}

// within returns what becomes of the shards from first up to end, which gain some files.
func (e mapEdit) within(first, end int, added []dataFile) (entries []shardEntry, _ error) {
	if first == end {
		return e.cutShards(added, e.write)
	}
	come := map[int][]dataFile{}
	for _, file := range added {
		reaches := func(i int) bool { return e.position.Compare(e.entries[first+i].Last, file.First) >= 0 }
		shard := first + sort.Search(end-first-1, reaches)
		e.changed[shard] = true
		come[shard] = append(come[shard], file)
	}
	var run []dataFile
	for shard := first; shard < end; shard++ {
		if !e.changed[shard] {
			entries = append(entries, e.entries[shard])
			continue
		}
		files, err := e.shards[shard]()
		if err != nil {
			return nil, err
		}
		run = append(run, come[shard]...)
		run = append(run, list.Filter(files, func(f dataFile) bool { return !e.gone[f.ID] })...)
		if shard+1 == end || !e.changed[shard+1] {
			cut, err := e.cutShards(run, e.write)
			if err != nil {
				return nil, err
			}
			entries = append(entries, cut...)
			run = nil
		}
	}
	return entries, nil
}

func (s *shape) sortFiles(files []dataFile) {
	slices.SortFunc(files, func(a, b dataFile) int { return s.position.Compare(a.First, b.First) })
}

// cutShards sorts files, and lists them in shards of equal size.
func (s *shape) cutShards(files []dataFile, write shardWriter) ([]shardEntry, error) {
	s.sortFiles(files)
	tidy, loose := tidyAndLoose(files)
	for i := 1; i < len(tidy); i++ {
		if s.position.Compare(tidy[i-1].Last, tidy[i].First) >= 0 {
			return nil, fault.New(classDamaged+".OVERLAP", "the ranges of %s and %s overlap, at %s",
				tidy[i-1].Path, tidy[i].Path, s.position.Spell(tidy[i].First))
		}
	}
	return append(s.listShards(tidy, write), s.listShards(loose, write)...), nil
}

func (s *shape) listShards(files []dataFile, write shardWriter) (entries []shardEntry) {
	for left := max(len(files)/shardFiles, 1); len(files) > 0; left-- {
		shard := files[:len(files)/left]
		entry := shardEntry{ID: write(shard), Files: len(shard), Loose: shard[0].Loose}
		entry.Low, entry.High = s.zoneOf(&shard[0])
		for i := range shard {
			s.extend(&entry.extent, shard[i].extent)
			entry.Bytes += shard[i].Bytes
			low, high := s.zoneOf(&shard[i])
			for c, field := range s.zone.Fields {
				if plans.CompareValues(field.Type, low[c], entry.Low[c]) < 0 {
					entry.Low[c] = low[c]
				}
				if plans.CompareValues(field.Type, high[c], entry.High[c]) > 0 {
					entry.High[c] = high[c]
				}
			}
		}
		entries = append(entries, entry)
		files = files[len(shard):]
	}
	return entries
}

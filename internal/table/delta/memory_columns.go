package delta

import (
	"cmp"
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/types"
)

func physicalNames(d *deltalog.Definition) []string { return d.Schema.Physical().Names() }

// follow makes the sequences fit the columns that the table has now, which any program may have changed.
func (m *feedMemory) follow(d merge.Draft, now *deltalog.Definition) error {
	if m.Sequences.Ordering == "" {
		return nil
	}
	r, names := merge.Reshaping{From: &merge.Shape{Schema: types.Schema(m.Columns)}, To: shapeOf(now)}, physicalNames(now)
	r.Renamed = map[string]string{}
	m.matchByNames(now)
	r.Sources = list.Map(names, func(name string) int { return slices.Index(m.Physical, name) })
	for i, old := range m.Columns {
		switch at := slices.Index(r.Sources, i); {
		case at < 0:
			r.Dropped = append(r.Dropped, old.Name)
		case r.To.Schema[at].Name != old.Name:
			r.Renamed[old.Name] = r.To.Schema[at].Name
		case !r.To.Schema[at].Type.Equal(old.Type):
			r.Widened = append(r.Widened, r.To.Schema[at])
		}
	}
	r.To.KeyNames = m.keyIn(now)
	return m.Sequences.Follow(d, r)
}

// matchByNames is for a table that was replaced by a query of itself, which gives all columns new physical names.
func (m *feedMemory) matchByNames(now *deltalog.Definition) {
	names := physicalNames(now)
	if slices.ContainsFunc(m.Physical, func(name string) bool { return slices.Contains(names, name) }) {
		return
	}
	for i, old := range m.Columns {
		if at := spelling.IndexOfField(now.Schema.Logical(), old.Name); at >= 0 {
			if place := slices.Index(m.Key, m.Physical[i]); place >= 0 {
				m.Key[place] = names[at]
			}
			m.Physical[i] = names[at]
		}
	}
}

// keyIn returns the names that the key's columns have now, or nil if one is gone.
func (m *feedMemory) keyIn(now *deltalog.Definition) (key []string) {
	for _, name := range m.Key {
		at := slices.Index(physicalNames(now), name)
		if at < 0 {
			return nil
		}
		key = append(key, now.Schema.Columns[at].Name)
	}
	return key
}

// useKey refuses another key than the one that sequences are remembered by.
func (m *feedMemory) useKey(now *deltalog.Definition, key []string) error {
	if known := m.keyIn(now); m.Sequences.Ordering != "" && !slices.Equal(known, key) {
		return fault.New("INVALID_CHANGE_FEED.OTHER_KEY", "the table remembers the sequences of its changes by the key "+
			"(%s), and not (%s). Give that key, or have it forget them (--restart-sequences)",
			cmp.Or(list.Join(known), "of a column that is gone"), list.Join(key))
	}
	m.Key = list.Pick(physicalNames(now), shapeOf(now).Set(key).At)
	return nil
}

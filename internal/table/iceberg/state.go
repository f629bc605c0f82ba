package iceberg

import (
	"cmp"
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// state is the files of one snapshot. It holds no job, since a cached plan may outlive the one that made it.
type state struct {
	table    *metadata
	name     string
	snapshot *snapshot
	places   places
	// manifests are those of data files, which are read only as scans need them.
	manifests []*manifest
	positions positionIndex
	equality  []*entry

	mutex sync.Mutex
	// loaded has the manifests that were read, for the estimates of a scan and the scan itself to share.
	loaded map[*manifest]loadedManifest
}

type loadedManifest struct {
	entries []*entry
	// ids are those of the fields whose statistics the entries have.
	ids []int32
}

// rowsOf plans a reading of a snapshot, which may be nil, with the schema that rows has. It reads all manifests of
// deletes, which shape the plan.
func (t *Table) rowsOf(m *metadata, s *snapshot, rows *files) (plan.Node, error) {
	st := &state{table: m, name: t.shown(), snapshot: s, loaded: map[*manifest]loadedManifest{}}
	if s != nil {
		sample := cmp.Or(append([]string{s.ManifestList}, s.Manifests...)...)
		st.places = placesOf(t.job.Context(), t.store, m, sample)
		if err := st.readList(t.job); err != nil {
			return nil, err
		}
	}
	rows.state = st
	if len(st.equality) == 0 {
		return plan.Scan{Dataset: rows}, nil
	}
	node, err := withoutEqualRows(rows)
	if err != nil {
		return nil, m.explain(err)
	}
	return node, nil
}

func (s *state) readList(job *exec.Job) error {
	all, err := readManifestList(job, s.table, s.places, s.snapshot)
	if err != nil {
		return err
	}
	s.manifests = list.Filter(all, func(m *manifest) bool { return !m.holdsDeletes })
	deletes, err := readManifests(job, list.Filter(all, func(m *manifest) bool { return m.holdsDeletes }), []int32{pathID})
	for _, e := range slices.Concat(deletes...) {
		if e.content == equalityDeletes {
			s.equality = append(s.equality, e)
		} else if err == nil {
			s.positions.add(e)
		}
	}
	return err
}

// dataFiles returns those that a pruner does not rule out, and how many manifests it took to find them.
func (s *state) dataFiles(job *exec.Job, p *pruner) (passed []*entry, manifests int, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	needed := list.Filter(s.manifests, p.passesManifest)
	missing := list.Filter(needed, func(m *manifest) bool {
		held, ok := s.loaded[m]
		return !ok || slices.ContainsFunc(p.ids, func(id int32) bool { return !slices.Contains(held.ids, id) })
	})
	read, err := readManifests(job, missing, p.ids)
	if err != nil {
		return nil, 0, err
	}
	for i, m := range missing {
		s.loaded[m] = loadedManifest{read[i], p.ids}
	}
	for _, m := range needed {
		passed = append(passed, list.Filter(s.loaded[m].entries, p.passesFile)...)
	}
	return passed, len(needed), nil
}

package iceberg

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const (
	mainBranch     = "main"
	classNoVersion = "TABLE_VERSION_NOT_FOUND"
)

// VersionNamed implements [logical.NamedVersions], with the snapshot of a branch or a tag.
func (t *Table) VersionNamed(name string) (int64, error) {
	m, err := t.load()
	if err != nil {
		return 0, err
	}
	if ref, ok := m.Refs[name]; ok {
		return ref.ID, nil
	} else if name == mainBranch && m.current != nil {
		return m.current.ID, nil
	}
	return 0, fault.New(classNoVersion, "%s has no branch or tag named %q. It has: %s",
		t.shown(), name, cmp.Or(list.Join(slices.Sorted(maps.Keys(m.Refs))), "none"))
}

func (t *Table) shown() string { return fault.HidePasswords(t.path) }

// RowsAt implements [logical.History]. A version is the ID of a snapshot. As in Spark, the rows have the schema of
// their time, but those of a branch have the current one.
func (t *Table) RowsAt(at logical.Moment) (plan.Node, error) {
	m, err := t.load()
	if err != nil {
		return nil, err
	}
	if at.ByTime {
		if at.Version, err = t.currentAt(m, at); err != nil {
			return nil, err
		}
	}
	s, schema := m.snapshot(at.Version), m.schema
	if s == nil {
		return nil, fault.New(classNoVersion, "%s has no snapshot with the ID %d", t.shown(), at.Version)
	}
	if isBranch := at.Name != "" && m.Refs[at.Name].Type != "tag"; !isBranch && s.SchemaID != nil {
		if schema = m.schemas[*s.SchemaID]; schema == nil {
			return nil, m.explain(fmt.Errorf("it lacks schema %d, of snapshot %d", *s.SchemaID, s.ID))
		}
	}
	return t.rowsOf(m, s, &files{schema: schema})
}

// currentAt goes by the log, since a rollback makes an old snapshot current again.
func (t *Table) currentAt(m *metadata, at logical.Moment) (int64, error) {
	for _, change := range slices.Backward(m.Log) {
		if !time.UnixMilli(change.Millis).After(at.Time) {
			return change.ID, nil
		}
	}
	if len(m.Log) == 0 {
		return 0, fault.New(classNoVersion, "%s has no log of its snapshots, and so none for %s", t.shown(), at)
	}
	return 0, fault.New(classNoVersion, "%s is before the earliest snapshot that %s has, which is of %s",
		at, t.shown(), logical.MomentAt(time.UnixMilli(m.Log[0].Millis)))
}

// Changes implements [logical.History].
func (t *Table) Changes(logical.Moment, *logical.Moment) (plan.Node, error) {
	return nil, fault.Unsupported("reading the changes of %s, which is an Iceberg table", t.shown())
}

var versionsSchema = types.Schema{
	{Name: "version", Type: types.Long}, {Name: "timestamp", Type: types.Timestamp},
	{Name: "operation", Type: types.String}, {Name: "parent", Type: types.Long},
	{Name: "is_current_ancestor", Type: types.Boolean}, {Name: "refs", Type: types.Array(types.String)},
	{Name: "summary", Type: types.Map(types.String, types.String)},
}

// Versions implements [logical.History], with the snapshots of all branches.
func (t *Table) Versions(limit int64) (plan.Node, error) {
	m, err := t.load()
	if err != nil {
		return nil, err
	}
	snapshots := slices.Clone(m.Snapshots)
	slices.Reverse(snapshots)
	slices.SortStableFunc(snapshots, func(a, b snapshot) int { return cmp.Compare(b.Millis, a.Millis) })
	if limit != plan.NoLimit {
		snapshots = snapshots[:min(limit, int64(len(snapshots)))]
	}
	ancestors, refs := m.currentAncestors(), map[int64][]types.Value{}
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		refs[m.Refs[name].ID] = append(refs[m.Refs[name].ID], types.TextValue(name))
	}
	return plans.Constants(versionsSchema, list.Map(snapshots, func(s snapshot) plans.Tuple {
		var operation, parent types.Value
		if s.ParentID != nil {
			parent = types.IntValue(*s.ParentID)
		}
		summary := types.NestedValue()
		for _, key := range slices.Sorted(maps.Keys(s.Summary)) {
			value := types.TextValue(s.Summary[key])
			if key == "operation" {
				operation = value
			} else {
				summary.Items = append(summary.Items, types.TextValue(key), value)
			}
		}
		return plans.Tuple{
			types.IntValue(s.ID), types.IntValue(time.UnixMilli(s.Millis).UnixMicro()), operation, parent,
			types.BoolValue(ancestors[s.ID]), types.NestedValue(refs[s.ID]...), summary,
		}
	})), nil
}

// currentAncestors has the current snapshot, and those that led to it.
func (m *metadata) currentAncestors() map[int64]bool {
	parents, ancestors := map[int64]*int64{}, map[int64]bool{}
	for _, s := range m.Snapshots {
		parents[s.ID] = s.ParentID
	}
	for id := m.CurrentSnapshotID; id != nil && !ancestors[*id]; id = parents[*id] {
		ancestors[*id] = true
	}
	return ancestors
}

func (s *snapshot) String() string {
	if s == nil {
		return "no snapshot"
	}
	return "snapshot " + strconv.FormatInt(s.ID, 10)
}

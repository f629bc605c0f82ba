package iceberg

import (
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// deleteSet is the equality deletes that go by the same fields, and so share one join.
type deleteSet struct {
	ids []int32
	// isGlobal is set for files that apply in every partition.
	isGlobal bool
	files    []*entry
}

// groupDeletes also numbers the partitions that have deletes of their own.
func groupDeletes(deletes []*entry) (sets []*deleteSet, partitions map[partitionKey]int64, err error) {
	partitions = map[partitionKey]int64{}
	for _, e := range deletes {
		if slices.ContainsFunc(e.spec, func(p partitionField) bool { return p.transform == opaque }) {
			return nil, nil, fault.Unsupported(
				"equality deletes in partition spec %d, which has a transform or a source that it does not know", e.specID)
		}
		isGlobal := e.spec.isUnpartitioned()
		if _, ok := partitions[e.partitionKey()]; !ok {
			partitions[e.partitionKey()] = int64(len(partitions))
		}
		at := slices.IndexFunc(sets, func(s *deleteSet) bool {
			return s.isGlobal == isGlobal && slices.Equal(s.ids, e.equalityIDs)
		})
		if at < 0 {
			at, sets = len(sets), append(sets, &deleteSet{ids: e.equalityIDs, isGlobal: isGlobal})
		}
		sets[at].files = append(sets[at].files, e)
	}
	return sets, partitions, nil
}

// withoutEqualRows plans the rows of data files that no later equality delete matches:
//
//	data ANTI JOIN (SELECT keys, partition, max(sequence) FROM deletes GROUP BY keys, partition)
//	  ON data.keys <=> deletes.keys AND data.partition = deletes.partition AND data.sequence < deletes.sequence
//
// The grouping leaves one row of a key that an upsert has deleted in many commits.
func withoutEqualRows(data *files) (plan.Node, error) {
	sets, partitions, err := groupDeletes(data.equality)
	if err != nil {
		return nil, err
	}
	shown := data.schema.parts
	wide := new(*data)
	wide.schema, wide.partitions = structOf(0, "", slices.Clone(shown)...), partitions
	keys := map[int32]key{}
	for _, set := range sets {
		for _, id := range set.ids {
			if _, ok := keys[id]; ok {
				continue
			}
			if keys[id], err = wide.addKey(id); err != nil {
				return nil, err
			}
		}
	}
	rows := wide.aliased("")
	for _, set := range sets {
		rows = set.applyTo(rows, wide, keys)
	}
	columns := make([]expr.Expr, len(shown))
	for at, column := range shown {
		columns[at] = plans.Column(at).As(column.name)
	}
	return plans.Select(rows, columns...), nil
}

// key is a field by which rows are deleted.
type key struct {
	// column is the place in the data's schema of the first field of the path.
	column int
	path   []*field
}

// addKey finds a field in the schema. Deletes still go by one that was dropped, which it adds as a column.
func (f *files) addKey(id int32) (key, error) {
	path := f.schema.pathTo(id)
	if path == nil {
		if path = f.table.newestPathTo(id); path == nil {
			return key{}, fmt.Errorf("rows are deleted by the field %d, which no schema has outside an array or a map", id)
		}
		f.schema.parts = append(f.schema.parts, narrowed(path))
		path = f.schema.pathTo(id)
		path[0].name = fmt.Sprintf("dropped field %d()", id)
	}
	if leaf := path[len(path)-1]; leaf.own.IsNested() || leaf.own.IsFloating() {
		return key{}, fault.Unsupported("equality deletes by `%s`, which is of the type %s", leaf.name, leaf.dataType())
	}
	return key{slices.Index(f.schema.parts, path[0]), path}, nil
}

// narrowed returns a copy of the first field of a path, with only the rest of the path below it.
func narrowed(path []*field) *field {
	f := *path[0]
	if len(path) > 1 {
		f.parts = []*field{narrowed(path[1:])}
	}
	return &f
}

// of reads the key from the column that holds it.
func (k key) of(column expr.Expr) expr.Expr {
	for _, f := range k.path[1:] {
		column = column.GetField(f.name)
	}
	return column
}

// aliased calls the columns c0, c1 and so on, sequence and partition, each after a prefix.
func (f *files) aliased(prefix string) plan.Node {
	var names []string
	for at := range f.schema.parts {
		names = append(names, prefix+plans.ColumnName(at))
	}
	return plan.Alias{Input: plan.Scan{Dataset: f}, Columns: append(names, prefix+"sequence", prefix+"partition")}
}

func (s *deleteSet) applyTo(rows plan.Node, data *files, keys map[int32]key) plan.Node {
	deletes := &files{state: data.state, schema: structOf(0, ""), deletes: s.files, partitions: data.partitions}
	var own, theirs []expr.Expr
	for _, id := range s.ids {
		k := keys[id]
		at := deletes.schema.graft(k.path)
		own, theirs = append(own, k.of(plans.Column(k.column))), append(theirs, k.of(plans.Named("d"+plans.ColumnName(at))))
	}
	if !s.isGlobal {
		own, theirs = append(own, plans.Named("partition")), append(theirs, plans.Named("dpartition"))
	}
	results := []expr.Expr{expr.Max(plans.Named("dsequence")).As("last")}
	condition := plans.Named("sequence").Lt(plans.Named("last"))
	for i := range own {
		name := fmt.Sprint("k", i)
		results = append(results, theirs[i].As(name))
		condition = condition.And(own[i].EqNullSafe(plans.Named(name)))
	}
	latest := plan.Select{Input: deletes.aliased("d"), Exprs: results, GroupBy: theirs}
	return plan.Join{Left: rows, Right: latest, Type: plan.AntiJoin, Condition: &condition}
}

// graft adds to a struct what it lacks of a path, which a file must then have. It returns the place of the first field.
func (f *field) graft(path []*field) int {
	at := slices.Index(list.Map(f.parts, func(part *field) int32 { return part.id }), path[0].id)
	if at < 0 {
		part := *path[0]
		part.parts, part.ifMissing = nil, "by which it deletes rows"
		at, f.parts = len(f.parts), append(f.parts, &part)
	}
	if len(path) > 1 {
		f.parts[at].graft(path[1:])
	}
	return at
}

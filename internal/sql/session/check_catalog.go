package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
)

// scratchCatalog shows a real catalog with the changes that a checked script has made, and passes none of them on.
// It does not embed the real one, so that a method which is added to the interface cannot reach it by default.
type scratchCatalog struct {
	real catalog.Catalog
	// A nil entry is one that was dropped. A database that is here hides the real one's tables.
	databases map[string]*catalog.Database
	tables    map[catalog.Name]*scratchTable
	// altered has the real databases that are described otherwise now, and keep their tables.
	altered map[string]*catalog.Database
}

type scratchTable struct {
	entry *catalog.Table
	// origin is the real table whose partitions it started with, if there is one.
	origin *catalog.Table
	// partitions has those that changed, and nil for one that was dropped.
	partitions map[string]*catalog.Partition
}

func newScratchCatalog(outside catalog.Catalog) *scratchCatalog {
	return &scratchCatalog{
		real: outside, databases: map[string]*catalog.Database{}, tables: map[catalog.Name]*scratchTable{},
		altered: map[string]*catalog.Database{},
	}
}

// withChanges adds to some names those that were made, and takes away those that were dropped.
func withChanges[V any](names []string, changes map[string]*V) []string {
	names = list.Filter(names, func(name string) bool {
		_, isChanged := changes[name]
		return !isChanged
	})
	for name, entry := range changes {
		if entry != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *scratchCatalog) Databases(ctx context.Context) ([]string, error) {
	names, err := s.real.Databases(ctx)
	return withChanges(names, s.databases), err
}

func (s *scratchCatalog) Database(ctx context.Context, name string) (catalog.Database, error) {
	database, isChanged := s.databases[name]
	switch {
	case !isChanged && s.altered[name] != nil:
		return *s.altered[name], nil
	case !isChanged:
		return s.real.Database(ctx, name)
	case database == nil:
		return catalog.Database{}, catalog.ErrNotFound
	}
	return *database, nil
}

func (s *scratchCatalog) CreateDatabase(ctx context.Context, name string, database catalog.Database) error {
	if _, err := s.Database(ctx, name); !errors.Is(err, catalog.ErrNotFound) {
		return cmp.Or(err, catalog.ErrExists)
	}
	if database.Location == "" {
		usual, err := s.real.Database(ctx, catalog.DefaultDatabase)
		if err != nil {
			return err
		}
		database.Location = storage.Join(usual.Location, name+".db")
	}
	s.databases[name] = &database
	return nil
}

func (s *scratchCatalog) AlterDatabase(ctx context.Context, name string, change func(*catalog.Database)) error {
	database, err := s.Database(ctx, name)
	if err != nil {
		return err
	}
	change(&database)
	if s.databases[name] != nil {
		s.databases[name] = &database
	} else {
		s.altered[name] = &database
	}
	return nil
}

func (s *scratchCatalog) DropDatabase(ctx context.Context, name string, cascade bool) error {
	names, err := s.Tables(ctx, name, false)
	if err != nil {
		return err
	}
	if len(names) > 0 && !cascade {
		return catalog.ErrNotEmpty
	}
	maps.DeleteFunc(s.tables, func(table catalog.Name, _ *scratchTable) bool { return table.Database == name })
	s.databases[name] = nil
	return nil
}

func (s *scratchCatalog) Tables(ctx context.Context, database string, onlyViews bool) (names []string, err error) {
	if _, isOwn := s.databases[database]; isOwn {
		_, err = s.Database(ctx, database)
	} else {
		names, err = s.real.Tables(ctx, database, onlyViews)
	}
	changes := map[string]*scratchTable{}
	for name, t := range s.tables {
		if name.Database != database {
			continue
		}
		changes[name.Table] = t
		if t != nil && onlyViews && t.entry.View == nil {
			changes[name.Table] = nil
		}
	}
	return withChanges(names, changes), err
}

func (s *scratchCatalog) Table(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	t, isChanged := s.tables[name]
	if _, isOwn := s.databases[name.Database]; !isChanged && !isOwn {
		return s.real.Table(ctx, name)
	}
	if t == nil {
		return nil, catalog.ErrNotFound
	}
	return cloneEntry(t.entry), nil
}

func cloneEntry(t *catalog.Table) *catalog.Table {
	clone := *t
	clone.Columns = slices.Clone(t.Columns)
	clone.Properties, clone.Options = maps.Clone(t.Properties), maps.Clone(t.Options)
	return &clone
}

// Prepare asks the real catalog what it would refuse. That changes nothing, and its default database stands in for one
// that it may lack.
func (s *scratchCatalog) Prepare(ctx context.Context, t *catalog.Table, replace bool) error {
	name := t.Name
	database, err := s.Database(ctx, name.Database)
	if err != nil {
		return err
	}
	_, isOwn := s.databases[name.Database]
	_, isChanged := s.tables[name]
	if isOwn {
		t.Name.Database = catalog.DefaultDatabase
	}
	err = s.real.Prepare(ctx, t, replace && !isOwn && !isChanged)
	t.Name = name
	if !t.External {
		// A folder of its own, since that of a table which the script has dropped still has its files.
		t.Location = storage.Join(database.Location, name.Table+"-"+newID())
	}
	return err
}

func (s *scratchCatalog) CreateTable(ctx context.Context, t *catalog.Table, partitions []string, replace bool) error {
	if _, err := s.Database(ctx, t.Name.Database); err != nil {
		return err
	}
	if _, err := s.Table(ctx, t.Name); err == nil && !replace {
		return catalog.ErrExists
	}
	s.tables[t.Name] = &scratchTable{entry: cloneEntry(t), partitions: map[string]*catalog.Partition{}}
	return s.ChangePartitions(ctx, t, catalog.PartitionChange{Refilled: partitions})
}

// own returns the table as this catalog keeps it from now on.
func (s *scratchCatalog) own(t *catalog.Table) *scratchTable {
	if s.tables[t.Name] == nil {
		s.tables[t.Name] = &scratchTable{cloneEntry(t), t, map[string]*catalog.Partition{}}
	}
	return s.tables[t.Name]
}

func (s *scratchCatalog) AlterTable(_ context.Context, t *catalog.Table, change func(*catalog.Table) error) error {
	entry := cloneEntry(s.own(t).entry)
	err := change(entry)
	if err == nil {
		s.own(t).entry = entry
	}
	return err
}

func (s *scratchCatalog) RenameTable(ctx context.Context, t *catalog.Table, to catalog.Name) error {
	if _, err := s.Table(ctx, to); err == nil {
		return catalog.ErrExists
	}
	moved := s.own(t)
	moved.entry.Name = to
	s.tables[t.Name], s.tables[to] = nil, moved
	return nil
}

func (s *scratchCatalog) DropTable(_ context.Context, t *catalog.Table) error {
	s.tables[t.Name] = nil
	return nil
}

// lookAt is like own, for a reading.
func (s *scratchCatalog) lookAt(t *catalog.Table) *scratchTable {
	return cmp.Or(s.tables[t.Name], &scratchTable{origin: t})
}

func (s *scratchCatalog) PartitionKeys(
	ctx context.Context, t *catalog.Table, filters []expr.Expr,
) (keys []string, err error) {
	table := s.lookAt(t)
	if table.origin != nil {
		keys, err = s.real.PartitionKeys(ctx, table.origin, filters)
	}
	return withChanges(keys, table.partitions), err
}

func (s *scratchCatalog) Partitions(
	ctx context.Context, t *catalog.Table, keys []string,
) (found []catalog.Partition, err error) {
	table := s.lookAt(t)
	var unchanged []string
	for _, key := range keys {
		if partition, isChanged := table.partitions[key]; !isChanged {
			unchanged = append(unchanged, key)
		} else if partition != nil {
			found = append(found, *partition)
		}
	}
	if table.origin == nil || len(unchanged) == 0 {
		return found, nil
	}
	others, err := s.real.Partitions(ctx, table.origin, unchanged)
	return append(found, others...), err
}

func (s *scratchCatalog) ChangePartitions(_ context.Context, t *catalog.Table, change catalog.PartitionChange) error {
	partitions := s.own(t).partitions
	for _, key := range change.Drop {
		partitions[key] = nil
	}
	for _, key := range change.Refilled {
		partitions[key] = &catalog.Partition{Key: key}
	}
	for _, partition := range slices.Concat(change.Add, change.Moved) {
		partitions[partition.Key] = &partition
	}
	return nil
}

func (*scratchCatalog) ForgetStatistics(context.Context, *catalog.Table, []string) error { return nil }

package warehouse

import (
	"context"
	"path"

	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
)

// Tables implements [catalog.Catalog].
func (w *Warehouse) Tables(ctx context.Context, database string, onlyViews bool) (names []string, _ error) {
	d, err := w.database(ctx, database)
	if err != nil {
		return nil, err
	}
	for name, t := range d.Tables {
		if !onlyViews || t.View != nil {
			names = append(names, name)
		}
	}
	return names, nil
}

// Table implements [catalog.Catalog].
func (w *Warehouse) Table(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	all, err := w.log.load(ctx)
	if err != nil {
		return nil, err
	}
	t, err := all.table(name)
	if err != nil {
		return nil, err
	}
	return &t.Table, nil
}

// Prepare implements [catalog.Catalog]. It names a managed table's folder after it, unless that one holds something or
// is another table's.
func (w *Warehouse) Prepare(ctx context.Context, t *catalog.Table, _ bool) error {
	if t.External {
		return nil
	}
	all, err := w.log.load(ctx)
	if err != nil {
		return err
	}
	d, err := all.database(t.Name.Database)
	if err != nil {
		return err
	}
	t.Location = t.Name.Table
	if folder := d.folder(t.Name.Database); folder != "" {
		t.Location = storage.Join(folder, t.Name.Table)
	}
	taken, err := w.folders.Exists(t.Location)
	for _, d := range all.Databases {
		for _, other := range d.Tables {
			taken = taken || path.Base(other.Location) == t.Name.Table && w.folders.Overlap(other.Location, t.Location)
		}
	}
	if taken || t.Location == logFolder {
		t.Location += "-" + t.ID
	}
	return err
}

// CreateTable implements [catalog.Catalog].
func (w *Warehouse) CreateTable(ctx context.Context, t *catalog.Table, partitions []string, replace bool) error {
	entry := &table{Table: *t, Partitions: map[string]string{}}
	for _, key := range partitions {
		entry.Partitions[key] = ""
	}
	var replaced *table
	err := w.updateDatabase(ctx, t.Name.Database, func(d *database) error {
		replaced = d.Tables[t.Name.Table]
		if replaced != nil && (!replace || (replaced.View == nil) != (t.View == nil)) {
			return catalog.ErrExists
		}
		d.Tables[t.Name.Table] = entry
		return nil
	})
	if err != nil || replaced == nil || w.folders.Overlap(replaced.Location, t.Location) {
		return err
	}
	if err := w.deleteData(replaced); err != nil {
		return uncertain{err} // the new table stands, so its files must stay
	}
	return nil
}

func (w *Warehouse) updateTable(ctx context.Context, t *catalog.Table, change func(*table) error) error {
	return w.log.update(ctx, func(all *contents) error {
		entry, err := all.current(t)
		if err != nil {
			return err
		}
		return change(entry)
	})
}

// AlterTable implements [catalog.Catalog].
func (w *Warehouse) AlterTable(ctx context.Context, t *catalog.Table, change func(*catalog.Table) error) error {
	return w.updateTable(ctx, t, func(entry *table) (err error) {
		before := entry.Location
		if err := change(&entry.Table); err != nil || entry.Location == before {
			return err
		}
		for key, location := range entry.Partitions {
			if location == "" {
				if entry.Partitions[key], err = w.folders.Absolute(storage.Join(before, key)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// AlterEach is like AlterTable for all tables at once. Change reports whether it changed the one that it was given.
func (w *Warehouse) AlterEach(ctx context.Context, change func(*catalog.Table) (bool, error)) error {
	return w.log.update(ctx, func(all *contents) error {
		outcome := errUnchanged
		for _, d := range all.Databases {
			for _, entry := range d.Tables {
				if changed, err := change(&entry.Table); err != nil {
					return err
				} else if changed {
					outcome = nil
				}
			}
		}
		return outcome
	})
}

// RenameTable implements [catalog.Catalog]. It leaves the files where they are, which makes it atomic on any store.
func (w *Warehouse) RenameTable(ctx context.Context, t *catalog.Table, to catalog.Name) error {
	return w.log.update(ctx, func(all *contents) error {
		destination, err := all.database(to.Database)
		if err != nil {
			return err
		}
		if destination.Tables[to.Table] != nil {
			return catalog.ErrExists
		}
		if destination.Tables[to.Table], err = all.current(t); err == nil {
			delete(all.Databases[t.Name.Database].Tables, t.Name.Table)
		}
		return err
	})
}

// DropTable implements [catalog.Catalog].
func (w *Warehouse) DropTable(ctx context.Context, t *catalog.Table) error {
	var dropped *table
	err := w.log.update(ctx, func(all *contents) (err error) {
		if dropped, err = all.current(t); err == nil {
			delete(all.Databases[t.Name.Database].Tables, t.Name.Table)
		}
		return err
	})
	if err != nil {
		return err
	}
	return w.deleteData(dropped)
}

// deleteData deletes the files of a table that the catalog no longer has, if they were the catalog's.
func (w *Warehouse) deleteData(t *table) error {
	if t.External || t.View != nil {
		return nil
	}
	return w.folders.Delete(t.Location)
}

// ForgetStatistics implements [catalog.Catalog]. Only Keel reads these statistics, and their fingerprint shows them to
// be stale.
func (*Warehouse) ForgetStatistics(context.Context, *catalog.Table, []string) error { return nil }

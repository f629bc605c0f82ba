package warehouse

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
)

// Folders is what a warehouse does to the folders of its tables. A location may be one within the warehouse.
type Folders interface {
	// Absolute returns a location in a form that means the same from anywhere.
	Absolute(location string) (string, error)
	// Overlap reports whether one folder is the other or lies within it. In doubt it says so.
	Overlap(a, b string) bool
	Exists(location string) (bool, error)
	// Delete removes a folder with all that it holds.
	Delete(location string) error
	DeleteIfEmpty(location string)
	// DeletePartition removes a partition's usual folder, and those between it and the table's that are then empty.
	DeletePartition(tableLocation, key string) error
}

// Warehouse is the [catalog.Catalog] of a folder. Each change is atomic.
type Warehouse struct {
	log     log
	folders Folders
}

// New returns the catalog in a folder, which is not touched before the first change.
func New(store storage.Store, folder string, folders Folders) *Warehouse {
	return &Warehouse{newLog(store, folder), folders}
}

// Databases implements [catalog.Catalog].
func (w *Warehouse) Databases(ctx context.Context) ([]string, error) {
	all, err := w.log.load(ctx)
	return slices.Collect(maps.Keys(all.Databases)), err
}

func (w *Warehouse) database(ctx context.Context, name string) (*database, error) {
	all, err := w.log.load(ctx)
	if err != nil {
		return nil, err
	}
	return all.database(name)
}

func (w *Warehouse) updateDatabase(ctx context.Context, name string, change func(*database) error) error {
	return w.log.update(ctx, func(all *contents) error {
		d, err := all.database(name)
		if err != nil {
			return err
		}
		return change(d)
	})
}

// Database implements [catalog.Catalog]. The default database has no Location, since it is the warehouse itself.
func (w *Warehouse) Database(ctx context.Context, name string) (catalog.Database, error) {
	d, err := w.database(ctx, name)
	if err != nil {
		return catalog.Database{}, err
	}
	d.Location = d.folder(name)
	return d.Database, nil
}

func (d *database) folder(name string) string {
	if name == catalog.DefaultDatabase {
		return ""
	}
	return cmp.Or(d.Location, name+".db")
}

// CreateDatabase implements [catalog.Catalog].
func (w *Warehouse) CreateDatabase(ctx context.Context, name string, described catalog.Database) error {
	return w.log.update(ctx, func(all *contents) error {
		if all.Databases[name] != nil {
			return catalog.ErrExists
		}
		all.Databases[name] = newDatabase()
		all.Databases[name].Database = described
		return nil
	})
}

// AlterDatabase implements [catalog.Catalog].
func (w *Warehouse) AlterDatabase(ctx context.Context, name string, change func(*catalog.Database)) error {
	return w.updateDatabase(ctx, name, func(d *database) error {
		change(&d.Database)
		return nil
	})
}

// DropDatabase implements [catalog.Catalog].
func (w *Warehouse) DropDatabase(ctx context.Context, name string, cascade bool) error {
	var dropped *database
	err := w.log.update(ctx, func(all *contents) (err error) {
		if dropped, err = all.database(name); err != nil {
			return err
		}
		if len(dropped.Tables)+len(dropped.Functions) > 0 && !cascade {
			return catalog.ErrNotEmpty
		}
		delete(all.Databases, name)
		return nil
	})
	if err != nil {
		return err
	}
	for _, t := range dropped.Tables {
		err = errors.Join(err, w.deleteData(t))
	}
	if dropped.Location == "" {
		w.folders.DeleteIfEmpty(dropped.folder(name))
	}
	return err
}

// Functions returns the functions of a database, by name.
func (w *Warehouse) Functions(ctx context.Context, database string) (map[string]Function, error) {
	d, err := w.database(ctx, database)
	if err != nil {
		return nil, err
	}
	return d.Functions, nil
}

// CreateFunction fails with [catalog.ErrExists] if the name is taken, unless replace is set.
func (w *Warehouse) CreateFunction(ctx context.Context, in, name string, f Function, replace bool) error {
	return w.updateDatabase(ctx, in, func(d *database) error {
		if _, exists := d.Functions[name]; exists && !replace {
			return catalog.ErrExists
		}
		d.Functions[name] = f
		return nil
	})
}

// DropFunction fails with [catalog.ErrNotFound] if there is no such function.
func (w *Warehouse) DropFunction(ctx context.Context, in, name string) error {
	return w.updateDatabase(ctx, in, func(d *database) error {
		if _, exists := d.Functions[name]; !exists {
			return catalog.ErrNotFound
		}
		delete(d.Functions, name)
		return nil
	})
}

package metastore

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
	"github.com/keel/keel/io/storage"
)

// Tables implements [catalog.Catalog].
func (m *Metastore) Tables(ctx context.Context, database string, onlyViews bool) ([]string, error) {
	result, err := wire.Struct{}, error(nil)
	if _, err = m.Database(ctx, database); err == nil && onlyViews {
		result, err = m.call(ctx, getTablesByType, database, "*", virtualView)
	} else if err == nil {
		result, err = m.call(ctx, getAllTables, database)
	}
	return wire.Items[string](result, resultValue), err
}

func (m *Metastore) fetch(ctx context.Context, name catalog.Name) (wire.Struct, error) {
	// Without this the server hides one kind of transactional table, which Keel can better refuse itself.
	const insertOnlyTables = int32(2)
	if !isName(name.Database) || !isName(name.Table) {
		return nil, catalog.ErrNotFound
	}
	capabilities := wire.Struct{1: wire.ListOf(insertOnlyTables)}
	result, err := m.call(ctx, getTable, wire.Struct{1: name.Database, 2: name.Table, 3: capabilities})
	return result.Struct(resultValue).Struct(1), err
}

// Table implements [catalog.Catalog].
func (m *Metastore) Table(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	stored, err := m.fetch(ctx, name)
	if err != nil {
		return nil, err
	}
	return decodeTable(stored), nil
}

// current fetches a table again, which must still be the one that was found.
func (m *Metastore) current(ctx context.Context, t *catalog.Table) (wire.Struct, error) {
	stored, err := m.fetch(ctx, t.Name)
	if errors.Is(err, catalog.ErrNotFound) || err == nil && idOf(stored) != t.ID {
		return nil, catalog.ErrChanged
	}
	return stored, err
}

// usualFolder is where Hive and Spark put a managed table.
func (m *Metastore) usualFolder(ctx context.Context, name catalog.Name) (string, error) {
	database, err := m.Database(ctx, name.Database)
	return storage.Join(database.Location, name.Table), err
}

// Prepare implements [catalog.Catalog].
func (m *Metastore) Prepare(ctx context.Context, t *catalog.Table, replace bool) (err error) {
	if replace {
		if _, err := m.fetch(ctx, t.Name); err == nil {
			return fault.Unsupported("replacing a table of a metastore, which cannot be done in one step. "+
				"Write INSERT OVERWRITE %s, or drop it first", t.Name)
		} else if !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	if !t.External {
		if t.Location, err = m.usualFolder(ctx, t.Name); err != nil {
			return err
		}
	}
	if t.IsHive && t.Format == "avro" {
		// Avro tells capitals apart. Hive looks for its own names in the files, and Spark for Spark's.
		for i, column := range dataColumns(t) {
			t.Columns[i].Name, t.Columns[i].Type = strings.ToLower(column.Name), strings.ToLower(column.Type)
		}
	}
	t.Options, t.WriteOptions = withDefaults(t), writeOptionsOf(t)
	_, err = encodeTable(t)
	return err
}

// CreateTable implements [catalog.Catalog].
func (m *Metastore) CreateTable(ctx context.Context, t *catalog.Table, partitions []string, replace bool) error {
	stored, err := encodeTable(t)
	if err != nil {
		return err
	}
	if stored[tableOwner], err = m.owner(ctx); err != nil {
		return err
	}
	if _, err = m.call(ctx, createTable, stored); errors.Is(err, catalog.ErrExists) && replace && t.View != nil {
		return m.replaceView(ctx, t.Name, stored)
	} else if err != nil || t.View != nil {
		return err
	}
	if err = m.complete(ctx, t, partitions); err == nil {
		return nil
	}
	// A table that lacks its partitions would pass for an empty one.
	const deleteData = false
	ctx = context.WithoutCancel(ctx)
	if _, undoing := m.call(ctx, dropTable, t.Name.Database, t.Name.Table, deleteData); undoing != nil {
		return fault.New("COMMIT_INTERRUPTED", "%s may lack partitions, which MSCK REPAIR TABLE will enter: %w, and %w",
			t.Name, err, catalog.ErrUncertain)
	}
	return fault.New(classRefused, "%s was not made: %s", t.Name, messageOf(err))
}

// complete adds the partitions of a new table.
func (m *Metastore) complete(ctx context.Context, t *catalog.Table, partitions []string) error {
	made, err := m.Table(ctx, t.Name)
	if err != nil {
		return err
	}
	// Hive 4 may be set up to move a table that is made with a location.
	if folderOf(made.Location) != folderOf(t.Location) {
		return fmt.Errorf("the metastore wants it in %s. Give that as its LOCATION", made.Location)
	}
	return m.ChangePartitions(ctx, made, catalog.PartitionChange{Refilled: partitions})
}

func (m *Metastore) replaceView(ctx context.Context, name catalog.Name, view wire.Struct) error {
	old, err := m.fetch(ctx, name)
	if err != nil {
		return err
	} else if old.Text(tableType) != virtualView {
		return catalog.ErrExists
	}
	delete(view, tableOwner)
	return m.store(ctx, alterTable, name, old.With(view))
}

func (m *Metastore) store(ctx context.Context, how method, name catalog.Name, stored wire.Struct) error {
	_, err := m.call(ctx, how, name.Database, name.Table, stored, keepingStatistics())
	return err
}

// AlterTable implements [catalog.Catalog]. The server has no way to notice a change that another program makes in the
// same instant.
func (m *Metastore) AlterTable(ctx context.Context, t *catalog.Table, change func(*catalog.Table) error) error {
	if err := checkAlterable(t); err != nil {
		return err
	}
	stored, err := m.current(ctx, t)
	if err != nil {
		return err
	}
	changed := decodeTable(stored)
	if err := change(changed); err != nil {
		return err
	}
	altered, err := withChanges(stored, decodeTable(stored), changed)
	if err != nil || reflect.DeepEqual(altered, stored) {
		return err
	}
	return m.store(ctx, alterTable, t.Name, altered)
}

// RenameTable implements [catalog.Catalog]. The server moves a managed table that lies in its usual folder.
func (m *Metastore) RenameTable(ctx context.Context, t *catalog.Table, to catalog.Name) error {
	if err := checkAlterable(t); err != nil {
		return err
	}
	if _, err := m.fetch(ctx, to); err == nil {
		return catalog.ErrExists
	} else if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	stored, err := m.current(ctx, t)
	if err != nil {
		return err
	}
	named := stored.With(wire.Struct{tableDatabase: to.Database, tableName: to.Table})
	if err := m.store(ctx, renameTable, t.Name, named); err != nil {
		return err
	}
	// Spark goes by a path of its own, of which the server knows nothing.
	ctx = context.WithoutCancel(ctx)
	renamed, err := m.fetch(ctx, to)
	location := renamed.Struct(tableStorage).Text(storageLocation)
	if err == nil && location != stored.Struct(tableStorage).Text(storageLocation) && pathOf(renamed) != "" {
		err = m.store(ctx, alterTable, to, withLocation(renamed, fromHadoop(location)))
	}
	if err != nil {
		return fault.New("COMMIT_INTERRUPTED",
			"%s is now %s. If its folder was moved, give the new one with ALTER TABLE … SET LOCATION: %w", t.Name, to, err)
	}
	return nil
}

// DropTable implements [catalog.Catalog]. The server deletes the files, by way of the trash if it has one.
func (m *Metastore) DropTable(ctx context.Context, t *catalog.Table) error {
	stored, err := m.current(ctx, t)
	if err == nil {
		err = checkDroppable(stored)
	}
	if err == nil {
		deleteData := t.View == nil && !decodeTable(stored).External
		_, err = m.call(ctx, dropTable, t.Name.Database, t.Name.Table, deleteData)
	}
	return err
}

// checkDroppable refuses a table whose drop takes locks, or a step in another system.
func checkDroppable(stored wire.Struct) error {
	if refusal := refusalOf(stored, stored.Properties(tableParameters)); refusal != "" {
		return fault.Unsupported("dropping %s.%s, which is %s", stored.Text(tableDatabase), stored.Text(tableName), refusal)
	}
	return nil
}

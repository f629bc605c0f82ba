package metastore

import (
	"context"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// Databases implements [catalog.Catalog].
func (m *Metastore) Databases(ctx context.Context) ([]string, error) {
	result, err := m.call(ctx, getAllDatabases)
	return wire.Items[string](result, resultValue), err
}

// Database implements [catalog.Catalog].
func (m *Metastore) Database(ctx context.Context, name string) (catalog.Database, error) {
	stored, err := m.fetchDatabase(ctx, name)
	return decodeDatabase(stored), err
}

func (m *Metastore) fetchDatabase(ctx context.Context, name string) (wire.Struct, error) {
	if !isName(name) {
		return nil, catalog.ErrNotFound
	}
	result, err := m.call(ctx, getDatabase, name)
	return result.Struct(resultValue), err
}

func decodeDatabase(stored wire.Struct) catalog.Database {
	return catalog.Database{
		Comment: stored.Text(databaseDescription), Location: fromHadoop(stored.Text(databaseLocation)),
		Properties: stored.Properties(databaseParameters),
	}
}

// AlterDatabase implements [catalog.Catalog].
func (m *Metastore) AlterDatabase(ctx context.Context, name string, change func(*catalog.Database)) error {
	stored, err := m.fetchDatabase(ctx, name)
	if err != nil {
		return err
	}
	before, wanted := decodeDatabase(stored), decodeDatabase(stored)
	change(&wanted)
	stored = stored.With(wire.Struct{
		databaseDescription: wanted.Comment, databaseParameters: wire.MapOf(wanted.Properties),
	})
	if wanted.Location != before.Location {
		stored[databaseLocation] = toHadoop(wanted.Location)
	}
	if _, err := m.call(ctx, alterDatabase, name, stored); err != nil {
		return err
	}
	// An old server may store only the properties, and report no error.
	after, err := m.Database(ctx, name)
	isCommentLost := after.Comment != wanted.Comment
	if err == nil && (isCommentLost || folderOf(after.Location) != folderOf(wanted.Location)) {
		return fault.Unsupported("changing the comment or the location of a database in this version of the metastore")
	}
	return err
}

// CreateDatabase implements [catalog.Catalog].
func (m *Metastore) CreateDatabase(ctx context.Context, name string, database catalog.Database) error {
	const user = int32(1)
	owner, err := m.owner(ctx)
	if err != nil {
		return err
	}
	stored := wire.Struct{
		databaseName: name, databaseDescription: database.Comment, databaseParameters: wire.MapOf(database.Properties),
		databaseOwner: owner, databaseOwnerType: user,
	}
	if database.Location != "" {
		stored[databaseLocation] = toHadoop(database.Location)
	}
	_, err = m.call(ctx, createDatabase, stored)
	return err
}

// DropDatabase implements [catalog.Catalog]. It drops the tables one by one, since the server would delete the
// database's whole folder, with the files of any external table in it.
func (m *Metastore) DropDatabase(ctx context.Context, name string, cascade bool) error {
	names, err := m.Tables(ctx, name, false)
	if err != nil {
		return err
	} else if len(names) > 0 && !cascade {
		return catalog.ErrNotEmpty
	}
	tables, err := list.TryMap(names, func(table string) (*catalog.Table, error) {
		stored, err := m.fetch(ctx, catalog.Name{Database: name, Table: table})
		if err != nil {
			return nil, err
		}
		return decodeTable(stored), checkDroppable(stored)
	})
	for i := 0; i < len(tables) && err == nil; i++ {
		err = m.DropTable(ctx, tables[i])
	}
	if err == nil {
		const deleteData = false
		_, err = m.call(ctx, dropDatabase, name, deleteData, cascade)
	}
	return err
}

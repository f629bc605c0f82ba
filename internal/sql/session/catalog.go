package session

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/sql/warehouse"
	"github.com/keel/keel/io/catalog"
)

// catalog returns the catalog that the engine was given, or else that of the warehouse.
func (c command) catalog() (catalog.Catalog, error) {
	if c.session.outside != nil {
		return c.session.outside, nil
	}
	return c.ownCatalog()
}

func (c command) ownCatalog() (*warehouse.Warehouse, error) {
	if c.job.Settings.Hadoop[settings.MetastoreProperty] != "" {
		return nil, fault.New("CANNOT_MODIFY_CONFIG", "%s%s is set, but an engine keeps the catalog that it starts with: "+
			"give the address to --metastore, or to frame.WithCatalog", settings.HadoopPrefix, settings.MetastoreProperty)
	}
	store, folder, err := c.files().Stores.Find(c.warehouse())
	return warehouse.New(store, folder, folders{c}), err
}

// withTable does work on the entry of a table, which must still be the one that was found.
func (c command) withTable(t table, work func(catalog.Catalog) error) error {
	stored, err := c.catalog()
	if err == nil {
		err = work(stored)
	}
	if errors.Is(err, catalog.ErrChanged) {
		return fault.New(classCatalogChange, "%s was dropped, renamed or replaced while this statement ran", t)
	}
	return err
}

const classCatalogChange = "CONCURRENT_CATALOG_CHANGE"

func (c command) updateTable(t table, change func(*catalog.Table) error) error {
	return c.withTable(t, func(stored catalog.Catalog) error {
		return stored.AlterTable(c.job.Context(), t.Table, change)
	})
}

// entryOf returns nil if the catalog has no such table or view.
func (c command) entryOf(place storedName) (*catalog.Table, error) {
	stored, err := c.catalog()
	if err != nil {
		return nil, err
	}
	entry, err := stored.Table(c.job.Context(), place.inCatalog())
	return entry, unless(errors.Is(err, catalog.ErrNotFound), err)
}

func (c command) tableNames(database string, onlyViews bool) ([]string, error) {
	stored, err := c.catalog()
	if err != nil {
		return nil, err
	}
	names, err := stored.Tables(c.job.Context(), database, onlyViews)
	slices.Sort(names)
	return names, c.explainDatabase(database, err)
}

// findStored finds a table or a view of the catalog.
func (c command) findStored(name []string) (table, error) {
	t, err := c.findEntry(name)
	if err == nil && t.hasVersions() {
		t = c.withOwnDefinition(t)
	}
	return t, err
}

// findEntry is like findStored, but does not ask a table that has versions for the columns that it has now.
func (c command) findEntry(name []string) (table, error) {
	place, err := c.qualify(name)
	if err != nil {
		return table{}, err
	}
	entry, err := c.entryOf(place)
	if err != nil {
		return table{}, err
	}
	if entry == nil {
		return table{}, fault.New("TABLE_OR_VIEW_NOT_FOUND", "there is no table or view %s%s",
			parser.QuoteName(name...), c.hintFor(name, place))
	}
	return newTable(place, entry)
}

// hintFor guesses what was meant by a name that the catalog lacks.
func (c command) hintFor(name []string, place storedName) string {
	if len(name) > 1 && (strings.ContainsAny(place.name, "/.") || c.isFormat(place.name)) ||
		strings.ContainsAny(name[0], "/.") {
		return ". A file is read as parquet.`path`"
	}
	known, err := c.tableNames(place.database, false)
	if fault.HasClass(err, classNoDatabase) {
		return ", nor a database " + parser.QuoteName(place.database)
	}
	if len(name) == 1 && !c.stored {
		known = slices.AppendSeq(known, maps.Keys(c.state.views))
	}
	if len(known) == 0 {
		return ""
	}
	return ". The nearest are " + list.Join(spelling.Nearest(place.name, slices.Sorted(slices.Values(known)), 3))
}

// findTable finds a table for a statement that a view will not do for.
func (c command) findTable(name []string) (t table, err error) {
	_, isView := c.state.views[c.viewKey(name)]
	if !isView {
		t, err = c.findStored(name)
	}
	if err != nil {
		return t, err
	}
	if isView || t.View != nil {
		return t, fault.New("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", "%s is a view, and this statement needs a table",
			parser.QuoteName(name...))
	}
	return t, t.checkUsable()
}

func (t table) checkUsable() error {
	if t.Refusal != "" {
		return fault.Unsupported("%s, which is %s", t, t.Refusal)
	}
	return nil
}

package session

import (
	"cmp"
	"errors"
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
)

// globalViews is the database of global temporary views.
const globalViews = "global_temp"

// plainName is what may name a database or a table, and so a folder.
var plainName = lazy.Regexp(`^\w{1,128}$`)

func checkName(name string) error {
	if !plainName().MatchString(name) {
		return fault.New("INVALID_SCHEMA_OR_RELATION_NAME", "%s cannot be a name, which has up to 128 letters, digits and _",
			parser.QuoteName(name))
	}
	return nil
}

// databaseName gives the current database for no name.
func (s scope) databaseName(name []string) string {
	if name == nil {
		return s.database
	}
	if name = withoutCatalog(name, 1); len(name) == 1 {
		return name[0]
	}
	return parser.QuoteName(name...)
}

const classNoDatabase = "SCHEMA_NOT_FOUND"

func (c command) databaseNames() ([]string, error) {
	stored, err := c.catalog()
	if err != nil {
		return nil, err
	}
	names, err := stored.Databases(c.job.Context())
	slices.Sort(names)
	return names, err
}

// explainDatabase takes [catalog.ErrNotFound] to mean that a database is missing.
func (c command) explainDatabase(name string, err error) error {
	const mostShown = 20
	if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	known, err := c.databaseNames()
	if err != nil {
		return err
	}
	if len(known) > mostShown {
		return fault.New(classNoDatabase, "there is no database %s. The nearest are %s",
			parser.QuoteName(name), list.Join(spelling.Nearest(name, known, 3)))
	}
	return fault.New(classNoDatabase, "there is no database %s; there are %s", parser.QuoteName(name), list.Join(known))
}

func (c command) findDatabase(name string) (catalog.Database, error) {
	stored, err := c.catalog()
	if err != nil {
		return catalog.Database{}, err
	}
	database, err := stored.Database(c.job.Context(), name)
	return database, c.explainDatabase(name, err)
}

func (c command) createDatabase(s parser.CreateDatabase) (err error) {
	name := c.databaseName(s.Name)
	if err := checkName(name); err != nil {
		return err
	}
	if name == globalViews {
		return fault.New("INVALID_SCHEMA_OR_RELATION_NAME", "%s is kept for global temporary views", name)
	}
	database := catalog.Database{Comment: s.Comment, Properties: s.Properties}
	if s.Location != "" {
		if database.Location, err = c.absolute(s.Location); err != nil {
			return err
		}
	}
	stored, err := c.catalog()
	if err == nil {
		err = stored.CreateDatabase(c.job.Context(), name, database)
	}
	if errors.Is(err, catalog.ErrExists) {
		return unless(s.IfNotExists, fault.New("SCHEMA_ALREADY_EXISTS", "the database %s exists", name))
	}
	return err
}

func (c command) alterDatabase(s parser.AlterDatabase) (err error) {
	name := c.databaseName(s.Name)
	if s.Location != "" && name == catalog.DefaultDatabase && c.session.outside == nil {
		return fault.Unsupported("a LOCATION for the default database, which is the warehouse's folder")
	} else if s.Location != "" {
		if s.Location, err = c.absolute(s.Location); err != nil {
			return err
		}
	}
	stored, err := c.catalog()
	if err != nil {
		return err
	}
	return c.explainDatabase(name, stored.AlterDatabase(c.job.Context(), name, func(d *catalog.Database) {
		d.Comment, d.Location = *cmp.Or(s.Comment, &d.Comment), cmp.Or(s.Location, d.Location)
		for key, value := range s.Set {
			d.Properties = with(d.Properties, key, value)
		}
		for _, key := range s.Unset {
			d.Properties = without(d.Properties, key)
		}
	}))
}

func (c command) dropDatabase(s parser.Drop) error {
	name := c.databaseName(s.Name)
	if name == catalog.DefaultDatabase {
		return fault.New("UNSUPPORTED_FEATURE.DROP_DATABASE", "the default database cannot be dropped")
	}
	stored, err := c.catalog()
	if err == nil {
		err = stored.DropDatabase(c.job.Context(), name, s.Cascade)
	}
	switch {
	case errors.Is(err, catalog.ErrNotEmpty):
		return fault.New("SCHEMA_NOT_EMPTY", "the database %s is not empty: add CASCADE to drop all that it holds", name)
	case errors.Is(err, catalog.ErrNotFound) && s.IfExists:
		return nil
	}
	return c.explainDatabase(name, err)
}

func (c command) use(s parser.Use) error {
	name := c.databaseName(s.Database)
	if _, err := c.findDatabase(name); err != nil {
		return unless(name == catalogName, err)
	}
	return c.session.alter(func(next *state) error {
		next.database = name
		return nil
	})
}

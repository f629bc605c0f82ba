package session

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/catalog"
	"github.com/keel/keel/internal/sql/parser"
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

func databaseIn(contents *catalog.Contents, name string) (*catalog.Database, error) {
	if database := contents.Databases[name]; database != nil {
		return database, nil
	}
	return nil, fault.New("SCHEMA_NOT_FOUND", "there is no database %s; there are %s",
		parser.QuoteName(name), list.Join(slices.Sorted(maps.Keys(contents.Databases))))
}

func (c command) findDatabase(name string) (*catalog.Database, error) {
	contents, err := c.load()
	if err != nil {
		return nil, err
	}
	return databaseIn(contents, name)
}

func (c command) updateDatabase(name string, change func(*catalog.Database) error) error {
	return c.update(func(contents *catalog.Contents) error {
		database, err := databaseIn(contents, name)
		if err != nil {
			return err
		}
		return change(database)
	})
}

// databaseFolder is where a database's managed tables go. It is empty for the warehouse itself.
func databaseFolder(name string, database *catalog.Database) string {
	if name == catalog.DefaultDatabase {
		return ""
	}
	return cmp.Or(database.Location, name+".db")
}

func (c command) createDatabase(s parser.CreateDatabase) (err error) {
	name := c.databaseName(s.Name)
	database := catalog.NewDatabase()
	if err := checkName(name); err != nil {
		return err
	}
	if name == globalViews {
		return fault.New("INVALID_SCHEMA_OR_RELATION_NAME", "%s is kept for global temporary views", name)
	}
	database.Comment, database.Properties = s.Comment, s.Properties
	if s.Location != "" {
		if database.Location, err = absolute(s.Location); err != nil {
			return err
		}
	}
	return c.update(func(contents *catalog.Contents) error {
		if contents.Databases[name] != nil {
			return skipIf(s.IfNotExists, fault.New("SCHEMA_ALREADY_EXISTS", "the database %s exists", name))
		}
		contents.Databases[name] = database
		return nil
	})
}

func (c command) dropDatabase(s parser.Drop) error {
	name := c.databaseName(s.Name)
	if name == catalog.DefaultDatabase {
		return fault.New("UNSUPPORTED_FEATURE.DROP_DATABASE", "the default database cannot be dropped")
	}
	var dropped *catalog.Database
	err := c.update(func(contents *catalog.Contents) (err error) {
		if dropped, err = databaseIn(contents, name); err != nil {
			return skipIf(s.IfExists, err)
		}
		if len(dropped.Tables)+len(dropped.Functions) > 0 && !s.Cascade {
			return fault.New("SCHEMA_NOT_EMPTY", "the database %s is not empty: add CASCADE to drop all that it holds", name)
		}
		delete(contents.Databases, name)
		return nil
	})
	if err != nil || dropped == nil {
		return err
	}
	for _, t := range dropped.Tables {
		err = errors.Join(err, c.deleteData(t))
	}
	if dropped.Location == "" {
		c.deleteIfEmpty(c.locate(databaseFolder(name, dropped)))
	}
	return err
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

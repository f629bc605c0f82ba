package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
)

// versionedTable is a table that has versions, and its entry if it was found in the catalog.
type versionedTable struct {
	versioned.Table
	stored *table
}

// writableTable is a versionedTable that Keel can change.
type writableTable struct {
	versioned.Writable
	stored *table
}

// tables returns the engine of tables that have versions, whose plans see the command's names.
func (c command) tables() plans.Engine {
	engine := c.session.host.Tables()
	analyze := engine.Analyze
	engine.Analyze = func(job *exec.Job, root plan.Node) (plan.Node, error) { return analyze(job, c.bind(root)) }
	engine.Intercept = c.intercept
	return engine
}

// filesOf takes a table that has versions, and reads nothing.
func (c command) filesOf(t table) (versioned.Table, error) {
	return versioned.At(c.tables(), c.job, t.Format, c.locate(t.Location))
}

// findVersioned finds a table by its path, by its name in the catalog, or by a view that only names its folder.
// Anything else is an error of the class, which says that the feature needs such a table.
func (c command) findVersioned(name logical.TableName, feature, class string) (found versionedTable, err error) {
	switch view := c.state.views[c.viewKey(name.Name)]; {
	case name.Name == nil:
		found.Table = versioned.Find(c.tables(), c.job, name.Path)
	case view != nil && c.defining:
		return found, errTemporary("view", name.Name)
	case view != nil && !c.stored:
		if view.results == nil {
			found.Table, err = c.findBehind(name.Name)
		}
	case c.namesPath(name.Name):
		found.Table, err = c.findAt(name.Name[0], name.Name[1])
	default:
		var t table
		if t, err = c.findEntry(name.Name); err == nil && t.hasVersions() {
			found.stored = &t
			if err = t.checkUsable(); err == nil {
				found.Table, err = c.findAt(t.Format, c.locate(t.Location))
			}
		}
	}
	if err == nil && found.Table == nil {
		err = fault.New(class, "%s needs an organized table or a Delta table, and %s is none",
			feature, cmp.Or(fault.HidePasswords(name.Path), parser.QuoteName(name.Name...)))
	}
	return found, err
}

func (c command) findWritable(name logical.TableName, feature string) (t writableTable, _ error) {
	found, err := c.findVersioned(name, feature, classTableOperation)
	t.stored = found.stored
	if err == nil {
		t.Writable, err = versioned.ForChanging(found.Table)
	}
	return t, err
}

// findAt returns nil if a read of the path in the format is not one of a table that has versions.
func (c command) findAt(format, path string) (versioned.Table, error) {
	if strings.EqualFold(format, "parquet") {
		return versioned.Find(c.tables(), c.job, path), nil
	} else if !versioned.IsFormat(format) {
		return nil, nil
	}
	files, err := versioned.At(c.tables(), c.job, format, path)
	if err != nil {
		return nil, err
	}
	if exists, err := files.Exists(); !exists {
		return nil, err
	}
	return files, nil
}

// findBehind returns the table whose last version a name reads as it is, or nil if there is none.
func (c command) findBehind(name []string) (versioned.Table, error) {
	if c.state.views[c.viewKey(name)] == nil && c.namesPath(name) {
		if files, err := c.findAt(name[0], name[1]); files != nil || err != nil {
			return files, err
		}
	}
	within := c
	within.replacing = true // to see through a cache
	node, err := c.session.host.Analyze(c.job, within.bind(plan.Table{Name: name}))
	if err != nil {
		return nil, err
	}
	for project, ok := node.(plan.Project); ok && changesNothing(project); project, ok = node.(plan.Project) {
		node = project.Input
	}
	format, path := versioned.PathOf(node)
	if path == "" {
		return nil, nil
	}
	return versioned.At(c.tables(), c.job, format, path)
}

func changesNothing(project plan.Project) bool {
	if logical.CharLengths(project.Input) != nil { // it is the padding of a scan
		return true
	}
	return slices.EqualFunc(project.Exprs, project.Input.Output(), func(e expr.Expr, column expr.Column) bool {
		return e.Unaliased().SameAs(column.Ref()) && e.Column().Name == column.Name
	})
}

// withOwnDefinition gives a table that has versions what it now says of itself. One that cannot be read can still be
// dropped.
func (c command) withOwnDefinition(t table) table {
	if t.Format == versioned.Organized {
		return c.withOwnColumns(t)
	}
	if files, err := c.filesOf(t); err == nil {
		if own, err := files.Definition(); err == nil {
			return t.definedAs(own)
		}
	}
	return t
}

func (t table) definedAs(own versioned.Definition) table {
	entry := *t.Table
	entry.Comment, entry.Properties, entry.PartitionColumns = own.Description, own.Properties, 0
	t.Table, t.columns, t.partitionedBy = &entry, columnsOf(own.Schema), own.PartitionBy
	for i, column := range t.columns {
		if text := own.CharTypes[column.Name]; text != "" {
			declared, _ := parser.ParseColumnType(text) // one that is not understood gives no length
			t.columns[i].Length, t.columns[i].Padded = declared.Length, declared.Padded
		}
		t.columns[i].Comment = own.Comments[column.Name]
		t.columns[i].NotNull = spelling.IndexOf(own.NotNull, column.Name) >= 0
	}
	return t
}

// tableFor returns a table that no catalog holds.
func (c command) tableFor(name storedName, files versioned.Table) (table, error) {
	own, err := files.Definition()
	if err != nil {
		return table{}, err
	}
	entry := &catalog.Table{Format: files.Format(), External: true}
	entry.Location, err = c.absolute(files.Location())
	return table{storedName: name, Table: entry}.definedAs(own), err
}

// describeAt takes the format of a table that has versions, and its path.
func (c command) describeAt(name []string) (table, error) {
	files, err := versioned.At(c.tables(), c.job, name[0], name[1])
	if err != nil {
		return table{}, err
	}
	return c.tableFor(storedName{name: fault.HidePasswords(name[1])}, files)
}

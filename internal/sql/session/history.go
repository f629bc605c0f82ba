package session

import (
	"cmp"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/analyzer"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/plan"
	tables "github.com/keel/keel/table"
)

// History implements [logical.HistoryCatalog]. It goes past any cache of the table, which holds one version.
func (s scope) History(job *exec.Job, name logical.TableName, feature string) (logical.History, error) {
	c := command{scope: s, job: job}
	t, err := c.findVersioned(name, feature, "UNSUPPORTED_FEATURE.TIME_TRAVEL")
	if err != nil {
		return nil, err
	}
	key := ""
	if name.Name != nil {
		key = c.cacheKey(name.Name)
	}
	if t.stored != nil {
		key = t.stored.cacheKey()
	}
	s.session.caches.note(job, key, t.Location())
	return t.Table, nil
}

// ParseTableName implements [logical.HistoryCatalog]. Text that is no name is a path if it has a slash.
func (scope) ParseTableName(text string) (logical.TableName, error) {
	name, err := parser.ParseName(text)
	if err != nil && strings.Contains(text, "/") {
		return logical.TableName{Path: text}, nil
	} else if err != nil {
		return logical.TableName{}, fault.New("PARSE_SYNTAX_ERROR", "%q is neither a table's name nor a path", text)
	}
	return logical.TableName{Name: name}, nil
}

// versioned is a table that has versions, and its entry if it was found in the catalog.
type versioned struct {
	*organized.Table
	stored *table
}

// findVersioned finds a table by its path, by its name in the catalog, or by a view that only names its folder.
// Anything else is an error of the class, which says that the feature needs such a table.
func (c command) findVersioned(name logical.TableName, feature, class string) (found versioned, err error) {
	path, spelled := name.Path, cmp.Or(fault.HidePasswords(name.Path), parser.QuoteName(name.Name...))
	switch view := c.state.views[temporaryKey(name.Name)]; {
	case name.Name == nil:
	case view != nil && c.defining:
		return found, errTemporary("view", name.Name)
	case view != nil && !c.stored:
		if view.results == nil {
			path, err = c.pathBehind(name.Name)
		}
	case len(name.Name) == 2 && c.isFormat(name.Name[0]) && !c.hasDatabase(name.Name[0]):
		if strings.EqualFold(name.Name[0], "parquet") {
			path = name.Name[1]
		}
	default:
		var t table
		if t, err = c.findStored(name.Name); err == nil && t.Format == organizedFormat {
			path, found.stored = c.locate(t.Location), &t
		}
	}
	if err != nil {
		return found, err
	}
	exists := false
	if path != "" {
		if found.Table, err = organized.At(c.tables(), c.job, path); err == nil {
			exists, err = found.Exists()
		}
	}
	if err == nil && !exists {
		err = fault.New(class, "%s needs an organized table, and %s is none", feature, spelled)
	}
	return found, err
}

func (c command) describeHistory(s parser.DescribeHistory) (Result, error) {
	// The statement also spells the description of a column of a table that is called history.
	if name := s.Table.Name; len(name) == 1 && s.Limit == plan.NoLimit {
		if _, err := c.findAny(name); fault.HasClass(err, "TABLE_OR_VIEW_NOT_FOUND") {
			if column, err := c.describe(parser.Describe{Table: []string{"history"}, Column: name[0]}); err == nil {
				return column, nil
			}
		}
	}
	history, err := c.History(c.job, s.Table, "DESCRIBE HISTORY")
	if err != nil {
		return Result{}, err
	}
	rows, err := history.Versions(s.Limit)
	return Result{Rows: rows}, err
}

// maintainer returns how to run a statement that changes a table's versions or files, and nil for any other.
func maintainer(statement parser.Statement) func(command) (Result, error) {
	switch s := statement.(type) {
	case parser.Convert:
		return func(c command) (Result, error) { return c.convert(s) }
	case parser.ApplyChanges:
		return maintaining(s.Table, "APPLY CHANGES", func(c command, t versioned) (Result, error) { return c.apply(t, s) })
	case parser.Restore:
		return maintaining(s.Table, "RESTORE", func(c command, t versioned) (Result, error) { return c.restore(t, s) })
	case parser.Optimize:
		return maintaining(s.Table, "OPTIMIZE", func(_ command, t versioned) (Result, error) {
			result, err := t.Optimize(tables.Optimization{Where: s.Where})
			return filesResult(result), err
		})
	case parser.Vacuum:
		return maintaining(s.Table, "VACUUM", func(_ command, t versioned) (Result, error) {
			freed, err := t.Vacuum(*cmp.Or(s.Retain, new(defaultRetention)))
			names := []string{"oldest_version", "files_deleted", "bytes_deleted"}
			return countsResult(names, freed.Oldest, int64(freed.Files), freed.Bytes), err
		})
	}
	return nil
}

const (
	defaultRetention    = 7 * 24 * time.Hour
	classTableOperation = "UNSUPPORTED_FEATURE.TABLE_OPERATION"
)

func maintaining(
	name logical.TableName, feature string, work func(command, versioned) (Result, error),
) func(command) (Result, error) {
	return func(c command) (Result, error) {
		t, err := c.findVersioned(name, feature, classTableOperation)
		if err != nil {
			return Result{}, err
		}
		defer c.session.caches.refresh(func(entry *cached) bool { return c.reads(entry, t.Location()) })
		return work(c, t)
	}
}

func (c command) restore(t versioned, s parser.Restore) (Result, error) {
	moment, err := analyzer.Moment(c.job, c.scope, s.AsOf)
	if err != nil {
		return Result{}, err
	}
	result, err := t.RestoreTo(moment)
	if err != nil || t.stored == nil {
		return filesResult(result), err
	}
	restored := columnNames(c.withOwnColumns(*t.stored).columns)
	for _, column := range t.stored.columns {
		if column.Default != "" && spelling.IndexOf(restored, column.Name) < 0 {
			c.job.Warn("the restored version has no column " + parser.QuoteName(column.Name) + ", so its DEFAULT is gone")
		}
	}
	return filesResult(result), c.recordColumns(t, nil, nil)
}

func filesResult(r tables.Result) Result {
	return countsResult([]string{"version", "files_kept", "files_rewritten", "files_written", "bytes_written"},
		r.Version, int64(r.FilesKept), int64(r.FilesRewritten), int64(r.FilesWritten), r.BytesWritten)
}

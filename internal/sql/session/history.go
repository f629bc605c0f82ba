package session

import (
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/analyzer"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/storage"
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

func (c command) describeHistory(s parser.DescribeHistory) (Result, error) {
	if column, ok := c.describeInstead("history", s.Table); ok && s.Limit == plan.NoLimit {
		return column, nil
	}
	history, err := c.History(c.job, s.Table, "DESCRIBE HISTORY")
	if err != nil {
		return Result{}, err
	}
	rows, err := history.Versions(s.Limit)
	return Result{Rows: rows}, err
}

// describeInstead is for DESCRIBE, a keyword and a name, which also spell the description of a table's column.
func (c command) describeInstead(keyword string, name logical.TableName) (_ Result, ok bool) {
	if len(name.Name) != 1 {
		return Result{}, false
	} else if _, err := c.findAny(name.Name); !fault.HasClass(err, "TABLE_OR_VIEW_NOT_FOUND") {
		return Result{}, false
	}
	column, err := c.describe(parser.Describe{Table: []string{keyword}, Column: name.Name[0]})
	return column, err == nil
}

// maintainer returns how to run a statement that changes a table's versions or files, and nil for any other.
func maintainer(statement parser.Statement) func(command) (Result, error) {
	switch s := statement.(type) {
	case parser.Convert:
		return func(c command) (Result, error) { return c.convert(s) }
	case parser.ApplyChanges:
		return maintaining(s.Table, "APPLY CHANGES", s, command.apply)
	case parser.Restore:
		return maintaining(s.Table, "RESTORE", s, command.restore)
	case parser.Optimize:
		return maintaining(s.Table, "OPTIMIZE", s, command.optimize)
	case parser.Vacuum:
		return maintaining(s.Table, "VACUUM", s, command.vacuum)
	}
	return nil
}

const classTableOperation = "UNSUPPORTED_FEATURE.TABLE_OPERATION"

func maintaining[S any](
	name logical.TableName, feature string, statement S, work func(command, writableTable, S) (Result, error),
) func(command) (Result, error) {
	return func(c command) (Result, error) {
		t, err := c.findWritable(name, feature)
		if err != nil {
			return Result{}, err
		}
		defer c.changedAt(t.Location())
		return work(c, t, statement)
	}
}

func (command) optimize(t writableTable, s parser.Optimize) (Result, error) {
	result, err := t.Optimize(tables.Optimization{Where: s.Where})
	return filesResult(result), err
}

func (command) vacuum(t writableTable, s parser.Vacuum) (Result, error) {
	if s.DryRun {
		var paths []string
		note := func(path string) { paths = append(paths, fault.HidePasswords(storage.Join(t.Location(), path))) }
		_, err := t.VacuumWith(tables.Vacuum{Retain: s.Retain, DryRun: true, List: note})
		return column(paths, "path"), err
	}
	freed, err := t.VacuumWith(tables.Vacuum{Retain: s.Retain})
	names := []string{"oldest_version", "files_deleted", "bytes_deleted"}
	return countsResult(names, freed.Oldest, int64(freed.Files), freed.Bytes), err
}

func (c command) restore(t writableTable, s parser.Restore) (Result, error) {
	moment, err := analyzer.Moment(c.job, c.scope, s.AsOf)
	if err == nil {
		moment, err = logical.Numbered(t, moment)
	}
	if err != nil {
		return Result{}, err
	}
	var declared []parser.Column
	if t.stored != nil && t.Format() == versioned.Organized {
		declared = c.withOwnColumns(*t.stored).columns
	}
	result, err := t.RestoreTo(moment)
	if err != nil || declared == nil {
		return filesResult(result), err
	}
	restored := columnNames(c.withOwnColumns(*t.stored).columns)
	for _, column := range declared {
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

package sqlio

import (
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// table is an [exec.Dataset].
type table struct {
	*server
	// from is what follows FROM, and name what plans show of it.
	from, name string
	schema     types.Schema
	// ownTypes has the database's name for the type of each column.
	ownTypes []string
	ranges   ranges
	// isUnicode says that a filter may hold text beyond ASCII.
	isUnicode bool
}

// Open asks a database for the columns of a table or a query. The options have keys in lower case. The hints give types
// to the numbers whose precision the database leaves open.
func Open(job *exec.Job, paths []string, options map[string]string, hints types.Schema) (exec.Dataset, error) {
	s, set, err := newServer(paths, options)
	if err != nil {
		return nil, err
	}
	t := &table{server: s}
	t.readFrom(set)
	// An option that was meant to guard the connection must be refused before the password is sent.
	if err := set.Finish(option.ReadingDatabase); err != nil {
		return nil, err
	}
	var columns []*sql.ColumnType
	err = s.query(job.Context(), "SELECT * FROM "+t.from+" WHERE 1 = 0", nil, func(rows *sql.Rows) (err error) {
		columns, err = rows.ColumnTypes()
		return err
	})
	if err == nil {
		t.isUnicode, err = s.holdsUnicode(job.Context())
	}
	if err != nil {
		return nil, s.explain(job.Context(), t.name, err)
	}
	t.schema = list.Map(columns, func(c *sql.ColumnType) types.Field { return types.Field{Name: c.Name()} })
	for i, at := range spelling.MatchFields(t.schema, hints) {
		var hint types.Type
		if at >= 0 {
			hint = hints[at].Type
		}
		t.schema[i].Type = typeOf(columns[i], hint, s.isPostgres())
		t.ownTypes = append(t.ownTypes, columns[i].DatabaseTypeName())
	}
	t.ranges = readRanges(set, t.schema, job.Settings.Zone)
	return t, set.Err()
}

const identifier = "(?:[\\pL_][\\pL\\pN_$]*|\"(?:[^\"]|\"\")+\"|`[^`]+`)"

var (
	tableName = lazy.Regexp("^" + identifier + "(?:\\." + identifier + "){0,2}$")
	subquery  = regexp.MustCompile(`(?is)^\(.*\)\s*(?:as\s+)?\w+$`)
)

func (t *table) readFrom(set *option.Set) {
	name, hasName := set.Lookup("table", "dbtable")
	query, hasQuery := set.Lookup("query")
	sparksName, isSparks := set.Lookup("dbtable")
	t.from, t.name = strings.TrimSpace(name), "a query of "+t.place
	switch {
	case hasName == hasQuery || isSparks && sparksName != name:
		set.Fail(fault.New("INVALID_OPTIONS",
			"say what to read of %s with one of the options table, dbtable and query, as in ?table=name", t.place))
	case hasQuery:
		t.from = "(" + strings.TrimRight(query, "; \t\r\n") + "\n) keel_query" // the line end closes any comment
	case tableName().MatchString(t.from):
		t.name = t.from + " of " + t.place
	case !isSparks || !subquery.MatchString(t.from):
		set.Refuse("table", `a name such as sales or shop."Order lines"`, name)
	}
	if _, ok := set.Lookup("schema"); ok {
		set.Fail(fault.New("INVALID_OPTIONS",
			"a database has its own schema: name a table as schema.table, and cast its columns in a query"))
	}
}

func (t *table) Schema() types.Schema { return t.schema }
func (t *table) String() string       { return Format + " " + t.name }

// guessedRows is large, so that a plan measures the table before it relies on its size.
const guessedRows = 10_000_000

// Scan implements [exec.Dataset].
func (t *table) Scan(_ *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	s := &source{table: t, columns: list.Pick(t.schema, request.Fields)}
	for partition := range t.ranges.count() {
		s.statements = append(s.statements, t.statement(request, partition))
	}
	scan := exec.Scan{Source: s, Partitions: len(s.statements), Rows: guessedRows}
	scan.Rule = "one query (the option numPartitions)"
	if scan.Partitions > 1 {
		scan.Rule = fmt.Sprintf("ranges of %s (the option numPartitions)", t.schema[t.ranges.field].Name)
	}
	for _, column := range s.columns {
		scan.Bytes += guessedRows * int64(vector.LayoutOf(column.Type).Width())
	}
	return scan, nil
}

// source has a statement for each partition. It is no [exec.Shipper], so that its password never leaves the process.
type source struct {
	*table
	columns    types.Schema
	statements []*statement
}

func (s *source) Morsels() []int {
	partitions := make([]int, len(s.statements))
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}

func (s *source) Open(w *exec.Worker) (exec.Reader, error) {
	rows := newGatherer(s.columns, w.Job.Settings.BatchRows)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		var refusal error
		err := s.query(w.Context(), s.statements[morsel].text, s.statements[morsel].args, func(result *sql.Rows) error {
			return rows.read(result, exec.PushFunc(func(batch *vector.Batch) error {
				refusal = out.Push(batch)
				return refusal
			}))
		})
		if refusal != nil {
			return refusal
		}
		return s.explain(w.Context(), s.name, err)
	}), nil
}

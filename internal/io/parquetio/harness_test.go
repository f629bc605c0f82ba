package parquetio_test

import (
	"bytes"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // these tests hold little and box every value, so the collector would never rest
	m.Run()
}

// reading is a scan of one file, for which it is also the store.
type reading struct {
	storage.Store
	content []byte
	// schema and filter are SQL, and may be empty.
	schema, filter string
	// zone is the session's, or is empty.
	zone      string
	options   map[string]string
	batchRows int
	// tiny cuts each row group into as many pieces as it can be.
	tiny bool
	// mostRows ends the scan of a small file that claims to be huge.
	mostRows int
	// onlyPassed saves the time of making Go values of the rows that fail the filter.
	onlyPassed bool
}

const fileName = "trial.parquet"

var errTooManyRows = errors.New("too many rows")

func (r *reading) Open(context.Context, string) (storage.Reader, error) { return r, nil }
func (r *reading) Close() error                                         { return nil }

func (r *reading) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(r.content).ReadAt(p, offset)
}

type result struct {
	schema types.Schema
	// rows are all that the scan gave, and passed are those of them for which the filter, if any, is true.
	rows, passed [][]any
	// given counts the rows that the scan gave, also with onlyPassed.
	given, pieces int
}

// run gives the filter to the scan only if skipping is set.
func (r *reading) run(t testing.TB, skipping bool) (got result, err error) {
	t.Helper()
	config := settings.Default()
	if r.batchRows > 0 {
		config.BatchRows = r.batchRows
	}
	if r.zone != "" {
		config.Zone = must(time.LoadLocation(r.zone))
	}
	job := scheduler.Start(t.Context(), "read", config)
	defer job.End(nil)
	spec := dataset.Spec{Files: []storage.Entry{{Name: fileName, Size: int64(len(r.content))}}, Options: r.options}
	if r.schema != "" {
		spec.Schema = must(parser.ParseSchema(r.schema))
	}
	var format dataset.Format = parquetio.Reader{}
	if r.tiny {
		defer parquetio.AllowTinyPieces()()
		format = tinyPieces{}
	}
	library := dataset.Library{Stores: mounts.Stores{"": r}, Formats: map[string]dataset.Format{"parquet": format}}
	data, err := library.Open(job, spec)
	if err != nil {
		return got, err
	}
	var request plan.ScanRequest
	for i, field := range data.Schema() {
		request.Columns = append(request.Columns, expr.Column{ID: expr.ID(i + 1), Name: field.Name, Type: field.Type})
		request.Fields = append(request.Fields, i)
	}
	filter := expr.Lit(true)
	if r.filter != "" {
		filter = resolve(job, must(parser.ParseExpr(r.filter, parser.Env{Semantics: config.Semantics})), request.Columns)
	}
	if skipping {
		request.Filters = []expr.Expr{filter}
	}
	scan, err := data.Scan(job, request)
	if err != nil {
		return got, err
	}
	got.schema, got.pieces = data.Schema(), len(scan.Source.Morsels())
	predicate := must(job.Env().CompilePredicate(filter, request.Columns, new(exec.Position)))
	passed := vector.NewBatch(list.Map(got.schema, func(f types.Field) types.Type { return f.Type }))
	sink := sinkFunc(func(batch *vector.Batch) error {
		got.given += batch.Len
		if !r.onlyPassed {
			got.rows = append(got.rows, testkit.Rows(batch)...)
		}
		if r.filter != "" {
			passed.Select(batch, must(predicate.Select(batch)))
			got.passed = append(got.passed, testkit.Rows(passed)...)
		}
		if r.mostRows > 0 && got.given > r.mostRows {
			return errTooManyRows
		}
		return nil
	})
	return got, job.Run(exec.Stage{Pipelines: []exec.Pipeline{{Source: scan.Source}}, Sink: sink})
}

type tinyPieces struct{ parquetio.Reader }

func (r tinyPieces) Split(file dataset.File, request *dataset.Request) ([]dataset.Piece, error) {
	request.PieceBytes = 1
	return r.Reader.Split(file, request)
}

// scheduler has one thread, so rows come in order.
var scheduler = exec.NewScheduler(1, 256<<20)

type sinkFunc exec.PushFunc

func (f sinkFunc) Open(*exec.Worker) (exec.Consumer, error) { return exec.PushFunc(f), nil }

func resolve(job *exec.Job, e expr.Expr, columns []expr.Column) expr.Expr {
	return e.Rewrite(func(e expr.Expr) expr.Expr {
		switch e.Kind {
		case expr.KindName:
			at := slices.IndexFunc(columns, func(c expr.Column) bool { return strings.EqualFold(c.Name, e.Path[0]) })
			ref := columns[at].Ref()
			for _, field := range e.Path[1:] {
				ref = must(job.Env().Resolve(ref.GetField(field)))
			}
			return ref
		case expr.KindCall:
			return job.Env().Fold(must(job.Env().Resolve(e)))
		}
		return e
	})
}

func (r *reading) rows(t *testing.T) [][]any {
	t.Helper()
	got, err := r.run(t, false)
	if err != nil {
		t.Fatal(err)
	}
	return got.rows
}

func rowsOf(batches ...*vector.Batch) [][]any {
	return slices.Concat(list.Map(batches, testkit.Rows)...)
}

func checkRows(t *testing.T, got, want [][]any) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !testkit.Same(got[i], want[i]) {
			t.Fatalf("row %d is\n%.600s, want\n%.600s", i, testkit.Spell(got[i]), testkit.Spell(want[i]))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}

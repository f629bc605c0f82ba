package parquetio_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func schemaOf(text string) types.Schema { return must(parser.ParseSchema(text)) }

func withID(id int32, parts ...evolve.Mapping) evolve.Mapping {
	return evolve.Mapping{ID: id, Parts: parts}
}

func named(name string, parts ...evolve.Mapping) evolve.Mapping {
	return evolve.Mapping{Names: []string{name}, Parts: parts}
}

// encodeRows makes a file with a row group for each row.
func encodeRows(t *testing.T, w *parquetio.Writer, schema types.Schema, rows ...[]any) []byte {
	t.Helper()
	scope := writingPool.NewScope("the test")
	defer scope.Close()
	encoder := w.NewEncoder(scope)
	return assemble(w, list.Map(rows, func(row []any) output.Block {
		batch := &vector.Batch{Len: 1}
		for i, field := range schema {
			batch.Columns = append(batch.Columns, testkit.Vector(field.Type, row[i]))
		}
		if err := encoder.Append(batch); err != nil {
			t.Fatal(err)
		}
		return must(encoder.Finish(scope))
	})...)
}

func listed(t *testing.T, content []byte) dataset.Listed {
	t.Helper()
	name := filepath.Join(t.TempDir(), fileName)
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return dataset.Listed{Entry: storage.Entry{Name: name, Size: int64(len(content))}}
}

// scanListing returns all rows that the scan gives of some columns, after a trip through Ship and Receive.
func scanListing(t *testing.T, listing dataset.Listing, filter string, fields ...int) (rows [][]any, err error) {
	t.Helper()
	config := settings.Default()
	config.BatchRows = 7
	job := scheduler.Start(t.Context(), "read", config)
	defer job.End(nil)
	request := plan.ScanRequest{Fields: fields}
	for _, at := range fields {
		field := listing.Schema[at]
		request.Columns = append(request.Columns, expr.Column{ID: expr.ID(at + 1), Name: field.Name, Type: field.Type})
	}
	if filter != "" {
		request.Filters = []expr.Expr{resolve(job, must(parser.ParseExpr(filter, parser.Env{})), request.Columns)}
	}
	listing.Format, listing.Packed = "parquet", true
	library := dataset.Library{
		Stores:  mounts.Stores{"other": &reading{content: fixture("spark")}},
		Formats: map[string]dataset.Format{"parquet": parquetio.Reader{}},
	}
	scan, err := library.ScanListing(job, listing, request)
	if err != nil {
		return nil, err
	}
	_, shipped, err := scan.Source.(exec.Shipper).Ship()
	if err != nil {
		t.Fatal(err)
	}
	sink := sinkFunc(func(batch *vector.Batch) error {
		if batch.Len == 0 {
			t.Error("a batch is empty")
		}
		rows = append(rows, testkit.Rows(batch)...)
		return nil
	})
	err = job.Run(exec.Stage{Pipelines: []exec.Pipeline{{Source: must(library.Receive(job, shipped))}}, Sink: sink})
	return rows, err
}

func checkSpelled(t *testing.T, got [][]any, want ...[]any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

var (
	storedSchema = schemaOf("a int, b int, s struct<x:int, y:string>, l array<struct<p:int, q:int>>, z struct<old:int>")
	storedIDs    = withID(0, withID(1), withID(2), withID(3, withID(4), withID(5)),
		withID(6, withID(7, withID(8), withID(9))), withID(10, withID(11)))
	storedRows = [][]any{
		{1, 10, []any{100, "u"}, []any{[]any{5, 6}, nil}, []any{0}},
		{2, 20, []any{200, "v"}, nil, nil},
	}
	// Since then a and b, and p and q, have swapped names. s.x is now s.y, and z.old was dropped and added again.
	evolvedSchema = schemaOf("a bigint, b int, s struct<x:int, y:bigint>, l array<struct<p:int, q:int>>, " +
		"z struct<old:int>, added int")
	evolvedRows = [][]any{
		{10, 1, []any{nil, 100}, []any{[]any{6, 5}, nil}, []any{nil}, nil},
		{20, 2, []any{nil, 200}, nil, nil, nil},
	}
	evolvedIDs = evolve.Mapping{By: evolve.ByID, Parts: []evolve.Mapping{
		withID(2), withID(1), withID(3, withID(12), withID(4)), withID(6, withID(7, withID(9), withID(8))),
		withID(10, withID(13)), withID(14),
	}}
	evolvedNames = evolve.Mapping{Parts: []evolve.Mapping{
		named("b"), named("a"), named("s", named("new"), named("x")), named("l", named("", named("q"), named("p"))),
		named("z", named("newer")), named("newest"),
	}}
)

func storedFile(t *testing.T, ids evolve.Mapping) []byte {
	t.Helper()
	w := must(must(parquetio.NewWriter(storedSchema, nil, "none")).WithFieldIDs(ids))
	return encodeRows(t, w, storedSchema, storedRows...)
}

func TestAMappingFindsColumnsAtEveryDepth(t *testing.T) {
	fallback, withIDs, withoutIDs := evolvedNames, storedFile(t, storedIDs), storedFile(t, evolve.Mapping{})
	fallback.By = evolve.ByIDOrNames
	for name, c := range map[string]struct {
		content []byte
		mapping evolve.Mapping
	}{"by ID": {withIDs, evolvedIDs}, "by name": {withIDs, evolvedNames}, "by fallback": {withoutIDs, fallback}} {
		t.Run(name, func(t *testing.T) {
			listing := dataset.Listing{Schema: evolvedSchema, Mapping: c.mapping, Files: []dataset.Listed{listed(t, c.content)}}
			for filter, want := range map[string][][]any{
				"": evolvedRows, "a = 20": evolvedRows[1:], "b = 20": nil, "s.y < 150": evolvedRows[:1], "s.x = 100": nil,
				"z.old = 0": nil, "added is null": evolvedRows,
			} {
				checkSpelled(t, must(scanListing(t, listing, filter, 0, 1, 2, 3, 4, 5)), want...)
			}
			checkSpelled(t, must(scanListing(t, listing, "", 5, 1)), []any{nil, 1}, []any{nil, 2})

			job := scheduler.Start(t.Context(), "read", settings.Default())
			defer job.End(nil)
			groups := must(parquetio.OpenRowGroups(bytes.NewReader(c.content), int64(len(c.content)))).WithMapping(c.mapping)
			if err := job.Run(exec.Stage{Pipelines: []exec.Pipeline{{Source: inWorker(func(w *exec.Worker) {
				checkSpelled(t, testkit.Rows(must(must(groups.Open(w, w.Memory, 0, evolvedSchema, 4096))())), evolvedRows[0])
			})}}, Sink: sinkFunc(nil)}); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// inWorker is a source that only calls a function.
type inWorker func(*exec.Worker)

func (inWorker) Morsels() []int { return []int{0} }

func (f inWorker) Open(w *exec.Worker) (exec.Reader, error) {
	return exec.ReadFunc(func(int, exec.Consumer) error { f(w); return nil }), nil
}

func TestFilesWhoseIDsAreMissingOrRepeatedAreRefused(t *testing.T) {
	for message, ids := range map[string]evolve.Mapping{
		"no field IDs": {}, "both have the field ID 1": withID(0, withID(1), withID(1)),
	} {
		files := []dataset.Listed{listed(t, storedFile(t, ids))}
		_, err := scanListing(t, dataset.Listing{Schema: evolvedSchema, Mapping: evolvedIDs, Files: files}, "", 0)
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}

func TestFieldIDsAreWrittenAtEveryDepth(t *testing.T) {
	schema := schemaOf("m map<string, struct<v:array<int>>>, n int")
	plain := must(parquetio.NewWriter(schema, nil, "none"))
	w := must(plain.WithFieldIDs(withID(0, withID(1, withID(2), withID(3, withID(4, withID(5)))), withID(6))))
	got := list.Map(footerOf(assemble(w)).Schema,
		func(e format.SchemaElement) string { return fmt.Sprint(e.Name, e.FieldID) })
	want := strings.Fields("schema0 m1 key_value0 key2 value3 v4 list0 element5 n6")
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

}

func TestNarrowerTypesAreWidened(t *testing.T) {
	const day = int64(24 * 3600 * 1_000_000)
	for _, c := range []struct {
		from, to     string
		stored, want types.Value
	}{
		{"tinyint", "smallint", types.IntValue(-128), types.IntValue(-128)},
		{"smallint", "int", types.IntValue(-300), types.IntValue(-300)},
		{"tinyint", "bigint", types.IntValue(-3), types.IntValue(-3)},
		{"int", "bigint", types.IntValue(-1 << 31), types.IntValue(-1 << 31)},
		{"float", "double", types.FloatValue(0.25), types.FloatValue(0.25)},
		{"int", "double", types.IntValue(1<<31 - 1), types.FloatValue(1<<31 - 1)},
		{"smallint", "decimal(12,2)", types.IntValue(-7), types.IntValue(-700)},
		{"bigint", "decimal(21,1)", types.IntValue(7), types.IntValue(70)},
		{"decimal(5,2)", "decimal(15,2)", types.IntValue(-123), types.IntValue(-123)},
		{"decimal(5,2)", "decimal(30,4)", types.IntValue(123), types.IntValue(12300)},
		{"date", "timestamp_ntz", types.IntValue(-2), types.IntValue(-2 * day)},
		{"timestamp_ntz", "timestamp", types.IntValue(day + 1), types.IntValue(day + 1)},
		{"timestamp", "timestamp_ntz", types.IntValue(day + 1), types.IntValue(day + 1)},
	} {
		for _, kind := range []annotation.Kind{"", annotation.Int96} {
			both := func(of string) types.Schema { return schemaOf("v " + of + ", l array<" + of + ">") }
			from, to := both(c.from), both(c.to)
			w := must(parquetio.NewWriter(from, annotation.Columns{"v": {Kind: kind}}, "none"))
			stored, want := testkit.GoValue(from[0].Type, c.stored), testkit.GoValue(to[0].Type, c.want)
			files := []dataset.Listed{listed(t, encodeRows(t, w, from, []any{stored, []any{stored, nil}}))}
			mapping := withID(0, named("v"), named("l"))
			got := must(scanListing(t, dataset.Listing{Schema: to, Mapping: mapping, Files: files}, "", 0, 1))
			checkRows(t, got, [][]any{{want, []any{want, nil}}})
		}
	}
}

type deletedRows struct {
	Rows   []uint64
	Broken bool
}

var loads atomic.Int32

func (d deletedRows) Load(*exec.Worker) (*roaring64.Bitmap, error) {
	loads.Add(1)
	if d.Broken {
		return nil, errors.New("the vector is gone")
	}
	return roaring64.BitmapOf(d.Rows...), nil
}

func TestDeletedRowsAreLeftOutAndKeepTheirNumbers(t *testing.T) {
	gob.Register(deletedRows{})
	// Each file has the even ids from 0 in 120 rows, and pages of 20.
	files := []dataset.Listed{
		listed(t, fixture("pyarrow-indexed")),
		{Entry: storage.Entry{Name: "other://bucket/a.parquet", Size: int64(len(fixture("spark")))}},
	}
	for seed := range 20 {
		r := testkit.NewRandom(seed)
		share := testkit.OneOf(r, 0, 0.05, 0.5, 0.95, 1)
		var live, passing [][]any
		for i := range files {
			deleted := deletedRows{Rows: []uint64{1 << 40}}
			for row := range int64(120) {
				if r.Float64() < share {
					deleted.Rows = append(deleted.Rows, uint64(row))
					continue
				}
				live = append(live, []any{2 * row, row})
				if row/20 == 1 || row/20 == 4 {
					passing = append(passing, []any{2 * row, row})
				}
			}
			files[i].Deleted, files[i].Values = deleted, []types.Value{types.IntValue(0)}
		}
		listing := dataset.Listing{
			Schema: schemaOf("id bigint, n bigint"), Constants: []int{1}, Numbered: true, Files: files,
		}
		loads.Store(0)
		checkSpelled(t, must(scanListing(t, listing, "", 0, 1)), live...)
		if loads.Load() != 2 {
			t.Errorf("the deletions of 2 files were loaded %d times", loads.Load())
		}
		checkSpelled(t, must(scanListing(t, listing, "id in (44, 170)", 0, 1)), passing...)
		if got := must(scanListing(t, listing, "")); len(got) != len(live) {
			t.Errorf("counted %d rows, want %d", len(got), len(live))
		}
	}
	files[0].Deleted = deletedRows{Broken: true}
	_, err := scanListing(t, dataset.Listing{Schema: schemaOf("id bigint"), Files: files}, "", 0)
	if err == nil || !strings.Contains(err.Error(), fileName+": finding its deleted rows: the vector is gone") {
		t.Errorf("got %v", err)
	}
}

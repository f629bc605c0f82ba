package optimizer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/logical/analyzer"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// tables are what the queries of these tests read. Each column is a bigint with the values from 1 to its count.
var tables = catalog{
	{"sales", 1_000_000, []column{{"item", 10_000}, {"shop", 100}, {"amount", 1000}}},
	{"returns", 100_000, []column{{"item", 10_000}, {"refund", 1000}}},
	{"items", 10_000, []column{{"item", 10_000}, {"price", 1000}}},
	{"shops", 100, []column{{"shop", 100}, {"city", 50}}},
	{"cities", 50, []column{{"city", 50}, {"country", 10}}},
	{"t", 1000, []column{{"a", 1000}, {"b", 10}}},
	{"u", 100, []column{{"x", 100}, {"y", 10}}},
}

// table is a dataset that has statistics and no rows.
type table struct {
	name    string
	rows    int64
	columns []column
}

type column struct {
	name     string
	distinct float64
}

func (t *table) String() string { return t.name }

func (t *table) Schema() (schema types.Schema) {
	for _, c := range t.columns {
		schema = append(schema, types.Field{Name: c.name, Type: types.Long})
	}
	return schema
}

// catalog finds tables for the analyzer, and measures them for the optimizer.
type catalog []*table

func (c catalog) Table(_ *exec.Job, name []string) (plan.Node, error) {
	i := slices.IndexFunc(c, func(t *table) bool { return t.name == name[0] })
	if i < 0 {
		return nil, fmt.Errorf("no table is called %s", name[0])
	}
	return plan.Scan{Dataset: c[i]}, nil
}

func (catalog) Open(_ *exec.Job, read plan.Read) (exec.Dataset, error) {
	return nil, fmt.Errorf("%s: there are no files", read)
}

func (catalog) Measure(scan plan.Scan) *plan.ScanEstimate {
	t := scan.Dataset.(*table)
	measured := &plan.ScanEstimate{Rows: t.rows, Unskipped: t.rows, Profiles: map[expr.ID]plan.Profile{}}
	for i, field := range scan.Fields {
		distinct := t.columns[field].distinct
		measured.Profiles[scan.Columns[i].ID] = plan.Profile{Distinct: distinct, Least: 1, Most: distinct, HasRange: true}
	}
	return measured
}

// analyze returns a query's plan, and an optimizer for it whose settings are the same on every machine.
func analyze(t *testing.T, query string) (plan.Node, Optimizer) {
	t.Helper()
	config := settings.Default()
	config.Threads, config.MemoryLimit = 1, 1<<30
	job := exectest.Start(t, config)
	statement, err := parser.Parse(parser.Whole(query), parser.Env{Semantics: config.Semantics})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	root, err := analyzer.Analyze(job, tables, statement.(parser.Query).Plan)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return root, Optimizer{Settings: &job.Settings, Env: job.Env(), Statistics: tables}
}

func optimized(t *testing.T, query string) (plan.Node, Optimizer) {
	t.Helper()
	root, o := analyze(t, query)
	root, err := o.Optimize(t.Context(), root)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return root, o
}

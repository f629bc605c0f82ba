package frame

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// OrganizedTable is a folder of plain Parquet files that are laid out so that a change touches only those that hold its
// rows. [DataFrame.Organize] makes one. The value is only the table's name: each call sees its last version.
//
// A change is atomic, and one that fails leaves the table as it was. If another writer comes first, it starts again.
type OrganizedTable struct {
	engine *Engine
	path   string
}

// OrganizedTable returns the table at a path, and reads nothing.
func (e *Engine) OrganizedTable(path string) OrganizedTable { return OrganizedTable{e, path} }

// Organize stores the rows as an organized table, in a folder that is empty or missing. A key that is null or repeats
// is an error. It takes the option [Overwrite], which makes the rows the next version of a table that exists.
func (df DataFrame) Organize(
	ctx context.Context, path string, layout table.Layout, options ...WriteOption,
) (table.Result, error) {
	o := newTarget(path, options)
	hasOthers := o.Format != "" || len(o.Options) > 0 || o.HasLayout()
	if o.Mode != output.FailIfPresent && o.Mode != output.Overwrite || hasOthers {
		return table.Result{}, badArgument("Organize takes no option but Overwrite: the layout says all else")
	}
	return onTable(ctx, OrganizedTable{df.engine, path}, "Organize", func(t *organized.Table) (table.Result, error) {
		return t.Organize(df.node, layout, o.Mode == output.Overwrite)
	}, df)
}

// Adopt makes a folder of Parquet files an organized table, in place. It reads their footers and the layout's columns,
// and changes no file. The layout's partitions are those of the folders. A key that is null or repeats is an error.
func (t OrganizedTable) Adopt(ctx context.Context, layout table.Layout) (table.Result, error) {
	return onTable(ctx, t, "Adopt", func(files *organized.Table) (table.Result, error) { return files.Adopt(layout) })
}

func (e *Engine) tables() plans.Engine {
	return plans.Engine{Runner: e.runner, Caches: &e.caches, Analyze: e.analyzeForStoring, Connect: e.resume}
}

// analyzeForStoring analyzes a plan whose rows go into a table.
func (e *Engine) analyzeForStoring(job *exec.Job, node plan.Node) (plan.Node, error) {
	analyzed, err := e.analyze(job, node)
	if err != nil {
		return nil, err
	}
	return lineage.Exact(analyzed), nil
}

// onTable does work on a table as one job, once the frames that it uses are known to be sound.
func onTable[T any](
	ctx context.Context, t OrganizedTable, name string, work func(*organized.Table) (T, error), frames ...DataFrame,
) (result T, _ error) {
	if t.engine == nil {
		return result, errNoEngine
	}
	for _, df := range frames {
		if err := t.engine.Range(0, 0).then(name, nil, df).check(); err != nil {
			return result, err
		}
	}
	err := t.engine.job(ctx, name, func(job *exec.Job) error {
		files, err := organized.At(t.engine.tables(), job, t.path)
		if err == nil {
			result, err = work(files)
		}
		return err
	})
	return result, err
}

// Read returns the rows. So does [Engine.ReadParquet] of the table's folder. An action keeps the version that it began
// with.
func (t OrganizedTable) Read() DataFrame { return t.ReadVersion(0) }

// Files returns the data map, with a row for each file: its path, partition, first and last value of the ordering
// column, first_key and last_key, rows, bytes, checksum, and whether it is loose.
func (t OrganizedTable) Files() DataFrame { return t.frame("Files", (*organized.Table).Map) }

func (t OrganizedTable) frame(name string, build func(*organized.Table) (plan.Node, error)) DataFrame {
	return t.engine.source(name, algebra.Deferred(func(job *exec.Job) (plan.Node, error) {
		files, err := organized.At(t.engine.tables(), job, t.path)
		if err != nil {
			return nil, err
		}
		return build(files)
	}))
}

// Layout returns how the table is laid out.
func (t OrganizedTable) Layout(ctx context.Context) (table.Layout, error) {
	return onTable(ctx, t, "Layout", func(files *organized.Table) (table.Layout, error) {
		_, layout, err := files.Describe()
		return layout, err
	})
}

// Apply merges a change feed into the table, and rewrites only the files that hold a changed row. CSV and JSON that
// come straight from their files are read with the table's types. A stream that comes straight from [Engine.Read], such
// as a Kafka topic, is read from the offsets at which the last merge of it ended.
func (t OrganizedTable) Apply(ctx context.Context, changes DataFrame, feed table.Feed) (table.Result, error) {
	return onTable(ctx, t, "Apply", func(files *organized.Table) (table.Result, error) {
		return files.Apply(changes.node, feed)
	}, changes)
}

// Merge is SQL's MERGE INTO. In its expressions the table is called "target", and the source "source" unless its last
// step is [DataFrame.As]. Two rows of the source that match one of the table are an error.
func (t OrganizedTable) Merge(
	ctx context.Context, source DataFrame, on expr.Expr, clauses ...table.Clause,
) (table.Result, error) {
	return onTable(ctx, t, "Merge", func(files *organized.Table) (table.Result, error) {
		return files.Merge("target", source.node, on, clauses)
	}, source)
}

// Update sets columns of the rows for which the condition is true.
func (t OrganizedTable) Update(
	ctx context.Context, condition expr.Expr, values map[string]expr.Expr,
) (table.Result, error) {
	return onTable(ctx, t, "Update", func(files *organized.Table) (table.Result, error) {
		return files.Update("target", condition, values)
	})
}

// Delete removes the rows for which the condition is true.
func (t OrganizedTable) Delete(ctx context.Context, condition expr.Expr) (table.Result, error) {
	return onTable(ctx, t, "Delete", func(files *organized.Table) (table.Result, error) {
		return files.Delete("target", condition)
	})
}

// Verify reads the files and checks them against the data map. What is wrong is in the report, and is no error.
func (t OrganizedTable) Verify(ctx context.Context, check table.Check) (table.Report, error) {
	return onTable(ctx, t, "Verify", func(files *organized.Table) (table.Report, error) {
		return files.Verify(check, nil)
	})
}

// VerifyAgainst is Verify, and then compares each partition's checksum with that of a source's rows in the table's
// types. A value that those cannot hold is an error.
func (t OrganizedTable) VerifyAgainst(ctx context.Context, source DataFrame, check table.Check) (table.Report, error) {
	return onTable(ctx, t, "Verify", func(files *organized.Table) (table.Report, error) {
		return files.Verify(check, source.node)
	}, source)
}

// Rebuild makes a lost or damaged data map anew from the footers of the files. History starts again from there.
// A sound table is left as it is, and one whose files are not those of its last version is refused.
func (t OrganizedTable) Rebuild(ctx context.Context) (table.Result, error) {
	return onTable(ctx, t, "Rebuild", func(files *organized.Table) (table.Result, error) { return files.Rebuild(false) })
}

// RebuildAsFound is like Rebuild, but takes the files that are there. The rows of those that are missing are lost for
// good.
func (t OrganizedTable) RebuildAsFound(ctx context.Context) (table.Result, error) {
	return onTable(ctx, t, "Rebuild", func(files *organized.Table) (table.Result, error) { return files.Rebuild(true) })
}

func (e *Engine) organizedVersion(job *exec.Job, folder string) (int64, error) {
	files, err := organized.At(e.tables(), job, folder)
	if err != nil {
		return 0, err
	}
	return files.Settle()
}

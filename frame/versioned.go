package frame

import (
	"context"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// VersionedTable is what an [OrganizedTable] and a [DeltaTable] have in common. The value is only the table's name:
// each call sees its last version.
//
// A change is atomic, and one that fails leaves the table as it was. If another writer comes first, it starts again.
type VersionedTable struct {
	engine *Engine
	// format is empty for a table of whatever kind its folder shows.
	format, path string
}

// VersionedTable returns the table at a path, of whatever kind it turns out to be, and reads nothing.
func (e *Engine) VersionedTable(path string) VersionedTable {
	return VersionedTable{engine: e, path: path}
}

func (e *Engine) tables() plans.Engine {
	return plans.Engine{
		Runner: e.runner, Caches: &e.caches, Analyze: e.analyzeForStoring, ParseExpr: e.parseStored, Connect: e.resume,
	}
}

// parseStored reads an expression that a table keeps. It runs within a job, so unlike [Engine.Expr] it starts none.
func (e *Engine) parseStored(text string) (expr.Expr, error) {
	config := e.configuration()
	return parser.ParseExpr(text, parser.Env{Semantics: *config.Defaults(), Now: time.Now()})
}

// analyzeForStoring analyzes a plan whose rows go into a table.
func (e *Engine) analyzeForStoring(job *exec.Job, node plan.Node) (plan.Node, error) {
	analyzed, err := e.analyze(job, plans.Own(job, node))
	if err != nil {
		return nil, err
	}
	return lineage.Exact(analyzed), nil
}

// onTable does work on a table as one job, once the frames that it uses are known to be sound. Kind is
// [versioned.Writable], or else the type that the table's format has.
func onTable[Kind versioned.Writable, T any](
	ctx context.Context, t VersionedTable, name string, work func(Kind) (T, error), frames ...DataFrame,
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
		found, err := versioned.At(t.engine.tables(), job, t.format, t.path)
		if err == nil {
			_, err = versioned.ForChanging(found)
		}
		if err != nil {
			return err
		}
		files, ok := found.(Kind)
		if !ok {
			return badArgument("%s is not for %s", name, versioned.Mark(found.Format()))
		}
		result, err = work(files)
		return err
	})
	return result, err
}

// fromTable is like onTable for a frame that a table gives.
func fromTable[Kind versioned.Table](t VersionedTable, name string, build func(Kind) (plan.Node, error)) DataFrame {
	return t.engine.source(name, algebra.Deferred(func(job *exec.Job) (plan.Node, error) {
		found, err := versioned.At(t.engine.tables(), job, t.format, t.path)
		if err != nil {
			return nil, err
		}
		files, ok := found.(Kind)
		if !ok {
			return nil, badArgument("%s is not for %s", name, versioned.Mark(found.Format()))
		}
		return build(files)
	}))
}

// Read returns the rows. So does [Engine.ReadParquet] of the table's folder. An action keeps the version that it began
// with.
func (t VersionedTable) Read() DataFrame { return fromTable(t, "Read", versioned.Table.Rows) }

// ReadAsOf returns the rows of the version that was the newest at a time, which must not be in the future.
func (t VersionedTable) ReadAsOf(at time.Time) DataFrame { return t.readAt(logical.MomentAt(at)) }

func (t VersionedTable) readAt(moment logical.Moment) DataFrame {
	return fromTable(t, "Read", func(files versioned.Table) (plan.Node, error) { return files.RowsAt(moment) })
}

// ChangesBetween is like [OrganizedTable.Changes] for the versions that were committed from start to end, both
// included. The zero time is no end.
func (t VersionedTable) ChangesBetween(start, end time.Time) DataFrame {
	if end.IsZero() {
		return t.changes(logical.MomentAt(start), nil)
	}
	return t.changes(logical.MomentAt(start), new(logical.MomentAt(end)))
}

func (t VersionedTable) changes(start logical.Moment, end *logical.Moment) DataFrame {
	return fromTable(t, "Changes", func(files versioned.Table) (plan.Node, error) { return files.Changes(start, end) })
}

// Apply merges a change feed into the table, and rewrites only the files that hold a changed row. CSV and JSON that
// come straight from their files are read with the table's types. A stream that comes straight from [Engine.Read], such
// as a Kafka topic, is read from the offsets at which the last merge of it ended.
func (t VersionedTable) Apply(ctx context.Context, changes DataFrame, feed table.Feed) (table.Result, error) {
	return onTable(ctx, t, "Apply", func(files versioned.Writable) (table.Result, error) {
		return files.Apply(changes.node, feed)
	}, changes)
}

// Merge is SQL's MERGE INTO. In its expressions the table is called "target", and the source "source" unless its last
// step is [DataFrame.As]. Two rows of the source that match one of the table are an error.
func (t VersionedTable) Merge(
	ctx context.Context, source DataFrame, on expr.Expr, clauses ...table.Clause,
) (table.Result, error) {
	return onTable(ctx, t, "Merge", func(files versioned.Writable) (table.Result, error) {
		return files.Merge("target", source.node, on, clauses)
	}, source)
}

// Update sets columns of the rows for which the condition is true.
func (t VersionedTable) Update(
	ctx context.Context, condition expr.Expr, values map[string]expr.Expr,
) (table.Result, error) {
	return onTable(ctx, t, "Update", func(files versioned.Writable) (table.Result, error) {
		return files.Update("target", condition, values)
	})
}

// Delete removes the rows for which the condition is true.
func (t VersionedTable) Delete(ctx context.Context, condition expr.Expr) (table.Result, error) {
	return onTable(ctx, t, "Delete", func(files versioned.Writable) (table.Result, error) {
		return files.Delete("target", condition)
	})
}

// History returns the versions that can be read and restored, the oldest first.
func (t VersionedTable) History(ctx context.Context) ([]table.Commit, error) {
	return onTable(ctx, t, "History", versioned.Writable.History)
}

// Restore makes a new version with the rows of an earlier one.
func (t VersionedTable) Restore(ctx context.Context, version int64) (table.Result, error) {
	return t.restoreTo(ctx, logical.Moment{Version: version})
}

// RestoreAsOf is [VersionedTable.Restore] of the version that was the newest at a time.
func (t VersionedTable) RestoreAsOf(ctx context.Context, at time.Time) (table.Result, error) {
	return t.restoreTo(ctx, logical.MomentAt(at))
}

func (t VersionedTable) restoreTo(ctx context.Context, moment logical.Moment) (table.Result, error) {
	return onTable(ctx, t, "Restore", func(files versioned.Writable) (table.Result, error) {
		return files.RestoreTo(moment)
	})
}

// Optimize joins small files, and rewrites adopted ones so that no ranges overlap. It changes no row.
func (t VersionedTable) Optimize(ctx context.Context, optimization table.Optimization) (table.Result, error) {
	return onTable(ctx, t, "Optimize", func(files versioned.Writable) (table.Result, error) {
		return files.Optimize(optimization)
	})
}

// ExpireSequences forgets the sequences that merges applied longer ago than the retention. A change that is too old to
// judge without them is then refused.
func (t VersionedTable) ExpireSequences(ctx context.Context, retention time.Duration) (table.Result, error) {
	return onTable(ctx, t, "ExpireSequences", func(files versioned.Writable) (table.Result, error) {
		return files.ExpireSequences(retention)
	})
}

// Vacuum expires the versions that were replaced longer ago than the retention, and deletes the files that only they
// need. A scan that is still reading such a version fails. A Delta table refuses a retention below its own.
func (t VersionedTable) Vacuum(ctx context.Context, retention time.Duration) (table.Vacuumed, error) {
	return t.VacuumWith(ctx, table.Vacuum{Retain: &retention})
}

// VacuumWith is like [VersionedTable.Vacuum], and can also go by the table's own retention, force a shorter one, or
// only tell what would go.
func (t VersionedTable) VacuumWith(ctx context.Context, how table.Vacuum) (table.Vacuumed, error) {
	return onTable(ctx, t, "Vacuum", func(files versioned.Writable) (table.Vacuumed, error) {
		return files.VacuumWith(how)
	})
}

// ReadTable implements [logical.HistoryCatalog].
func (l *library) ReadTable(job *exec.Job, read plan.Read) (plan.Node, error) {
	if l.engine.connectors.nameFor(read) != "" {
		return nil, nil
	}
	return versioned.Read(l.engine.tables(), job, read)
}

package frame

import (
	"context"
	"database/sql"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/sqlio"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/plan"
)

// WriteDatabase inserts the rows into a table, which it creates if it is missing, and returns how many they were. It
// fails if the table exists, unless told to [Append] or [Overwrite]. The table is named as in SQL, such as sales or
// shop."Order lines". Columns go by name, and a value that its column would round or cut is an error.
//
// All batches are in one transaction, so a write that fails or is cancelled leaves the table as it was, unless its
// error is of the class [ErrCommitInterrupted]. It is safe to overwrite the frame's own input. docs/databases.md has
// the types, and the differences between databases.
func (df DataFrame) WriteDatabase(
	ctx context.Context, db *sql.DB, table string, options ...WriteOption,
) (rows int64, err error) {
	if err := df.check(); err != nil {
		return 0, err
	}
	if db == nil {
		return 0, badArgument("WriteDatabase needs a database")
	}
	err = df.inspect(ctx, "WriteDatabase", func(job *exec.Job, analyzed plan.Node) error {
		target, err := sqlio.NewTarget(job.Context(), db, newTarget(table, options))
		if err != nil {
			return err
		}
		rows, err = df.writeTable(job, analyzed, target)
		return err
	})
	return rows, err
}

// writeToURL writes to the table that a URL names, within a job.
func (df DataFrame) writeToURL(job *exec.Job, to write.Target) (output.Manifest, error) {
	analyzed, err := df.analyze(job)
	if err != nil {
		return output.Manifest{}, err
	}
	target, err := sqlio.OpenTarget(job.Context(), to)
	if err != nil {
		return output.Manifest{}, err
	}
	defer target.Close()
	rows, err := df.writeTable(job, analyzed, target)
	return output.Manifest{Rows: rows}, err
}

func (df DataFrame) writeTable(job *exec.Job, analyzed plan.Node, target *sqlio.Target) (rows int64, err error) {
	e := df.engine
	if target.MayBlock(analyzed) {
		// A cache is filled before it gives a row, and so before the transaction begins.
		staged := e.caches.New(df.node)
		defer staged.Drop()
		if analyzed, err = e.analyze(job, staged); err != nil {
			return 0, err
		}
	}
	root, err := e.optimize(job, analyzed)
	if err != nil {
		return 0, err
	}
	return target.Write(job, plan.SchemaOf(root.Output()), func(sink exec.Sink) error {
		return e.runner.Run(job, root, sink)
	})
}

// WriteDatabase implements [session.Host].
func (l *library) WriteDatabase(job *exec.Job, rows plan.Node, to write.Target) (output.Manifest, error) {
	return l.engine.source("SQL", rows).writeToURL(job, to)
}

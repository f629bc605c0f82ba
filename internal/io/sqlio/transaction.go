package sqlio

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/output"
)

const (
	// statementBytes bounds the values of one INSERT, unless it has only one row.
	statementBytes = 1 << 20
	// grace is how long a commit or a rollback may go on in a cancelled job, so that its outcome is known.
	grace = 5 * time.Second
)

// transaction inserts rows in batches. It takes a connection only when it has its first batch.
type transaction struct {
	*Target
	columns []column
	isNew   bool
	// life ends the transaction, some time after the job's context.
	life context.Context

	conn *sql.Conn
	tx   *sql.Tx
	// insert is prepared for insertRows rows. A driver that caches statements by their text would keep one for each size.
	insert     *sql.Stmt
	insertRows int

	pending      []any
	pendingBytes int
	written      int64
}

// outlive returns a context that ends a grace after ctx.
func outlive(ctx context.Context) (context.Context, context.CancelFunc) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, end) })
	return life, func() {
		stop()
		end()
	}
}

// add takes the parameters of whole rows.
func (x *transaction) add(ctx context.Context, args []any) error {
	width := len(x.columns)
	mostRows := min(x.batchRows, x.dialect.mostArgs()/width)
	for ; len(args) > 0; args = args[width:] {
		size := sizeOf(args[:width])
		if len(x.pending)/width >= mostRows || x.pendingBytes+size > statementBytes {
			if err := x.flush(ctx); err != nil {
				return err
			}
		}
		x.pending = append(x.pending, args[:width]...)
		x.pendingBytes += size
	}
	return nil
}

// sizeOf is about what parameters take, in memory or on the wire.
func sizeOf(args []any) (bytes int) {
	const each = 16
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			bytes += len(arg)
		case []byte:
			bytes += len(arg)
		}
	}
	return bytes + each*len(args)
}

func (x *transaction) flush(ctx context.Context) error {
	rows := len(x.pending) / len(x.columns)
	if rows == 0 {
		return nil
	}
	if err := x.begin(ctx); err != nil {
		return err
	}
	if err := x.prepare(ctx, rows); err != nil {
		return err
	}
	if _, err := x.insert.ExecContext(ctx, x.pending...); err != nil {
		return err
	}
	x.written += int64(rows)
	clear(x.pending)
	x.pending, x.pendingBytes = x.pending[:0], 0
	return nil
}

// begin also readies the table. It does nothing the second time.
func (x *transaction) begin(ctx context.Context) (err error) {
	if x.tx != nil {
		return nil
	}
	if x.conn, err = x.db.Conn(ctx); err != nil {
		return err
	}
	if x.tx, err = x.conn.BeginTx(x.life, nil); err != nil {
		return err
	}
	if x.dialect == postgres {
		if err := pinTextForms(ctx, x.tx); err != nil {
			return err
		}
	}
	for _, text := range x.opening() {
		if _, err := x.tx.ExecContext(ctx, text); err != nil {
			return err
		}
	}
	return nil
}

// opening returns the statements that come before the rows. An overwrite deletes, since TRUNCATE and DROP would block
// readers, and DROP would lose the table's indexes and grants.
func (x *transaction) opening() []string {
	switch {
	case x.isNew:
		declare := func(c column) string { return x.dialect.quote(c.name) + " " + c.typeName }
		return []string{"CREATE TABLE " + x.quoted + " (" + strings.Join(list.Map(x.columns, declare), ", ") + ")"}
	case x.mode != output.Overwrite:
		return nil
	case x.dialect == postgres:
		// Without the lock, two overwrites at once would both leave their rows.
		return []string{"LOCK TABLE " + x.quoted + " IN SHARE ROW EXCLUSIVE MODE", "DELETE FROM " + x.quoted}
	}
	return []string{"DELETE FROM " + x.quoted}
}

func (x *transaction) prepare(ctx context.Context, rows int) (err error) {
	if rows == x.insertRows {
		return nil
	}
	if x.insert != nil {
		if err := x.insert.Close(); err != nil {
			return err
		}
	}
	names := list.Map(x.columns, func(c column) string { return x.dialect.quote(c.name) })
	tuples, markers := make([]string, rows), make([]string, len(names))
	for row := range tuples {
		for i := range markers {
			markers[i] = x.dialect.marker(row*len(markers) + i + 1)
		}
		tuples[row] = "(" + strings.Join(markers, ", ") + ")"
	}
	text := "INSERT INTO " + x.quoted + " (" + strings.Join(names, ", ") + ") VALUES " + strings.Join(tuples, ", ")
	x.insert, err = x.tx.PrepareContext(ctx, text)
	x.insertRows = rows
	return err
}

// commit inserts the last rows. With none at all, the table is still created or emptied.
func (x *transaction) commit(ctx context.Context) error {
	if err := x.begin(ctx); err != nil {
		return err
	}
	if err := x.flush(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := x.tx.Commit()
	if answer, ok := errors.AsType[refusal](err); err == nil || ok && !endsConnection(answer) {
		return err
	}
	return fault.New("COMMIT_INTERRUPTED", "the commit was not confirmed, so %s has either all of the write or none: %s",
		x.name, x.hide(err))
}

// endsConnection knows the classes of a lost connection and of an operator's intervention, which may follow a commit.
func endsConnection(answer refusal) bool {
	return strings.HasPrefix(answer.SQLState(), "08") || strings.HasPrefix(answer.SQLState(), "57")
}

// close rolls back what was not committed. If that fails, the server does it when the connection ends.
func (x *transaction) close() {
	if x.tx != nil {
		_ = x.tx.Rollback()
	}
	if x.conn != nil {
		_ = x.conn.Close()
	}
}

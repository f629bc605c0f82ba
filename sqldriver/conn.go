package sqldriver

import (
	"context"
	"database/sql/driver"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
)

// conn has no state of its own, so it may have several results open, and never goes bad.
type conn struct {
	engine     *frame.Engine
	ownsEngine bool
}

var _ interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
} = (*conn)(nil)

// QueryContext runs a script, and returns the rows of its last statement.
func (c *conn) QueryContext(ctx context.Context, script string, args []driver.NamedValue) (driver.Rows, error) {
	values, err := arguments(script, args)
	if err != nil {
		return nil, err
	}
	var cursor *frame.Cursor[[]any]
	err = c.engine.Script(ctx, script, func(r frame.Result) (err error) {
		if !r.Last {
			return r.Discard(ctx)
		}
		if r.HasRows {
			cursor, err = frame.OpenCursor[[]any](ctx, r.Frame)
		}
		return err
	}, values...)
	if err != nil {
		return nil, err
	}
	if cursor == nil {
		return noRows{}, nil
	}
	return &rows{cursor: cursor, schema: cursor.Schema()}, nil
}

// ExecContext runs a script, queries included.
func (c *conn) ExecContext(ctx context.Context, script string, args []driver.NamedValue) (driver.Result, error) {
	values, err := arguments(script, args)
	if err != nil {
		return nil, err
	}
	var total result
	err = c.engine.Script(ctx, script, func(r frame.Result) error {
		if r.Affected != nil {
			total.affected += *r.Affected
			total.isCounted = true
		}
		return r.Discard(ctx)
	}, values...)
	if err != nil {
		return nil, err
	}
	return total, nil
}

func (*conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = literalOf(arg.Value)
	return err
}

func (c *conn) Prepare(script string) (driver.Stmt, error) { return statement{c, script}, nil }

func (c *conn) PrepareContext(_ context.Context, script string) (driver.Stmt, error) {
	return c.Prepare(script)
}

func (*conn) Begin() (driver.Tx, error) {
	return nil, fault.Unsupported("transactions: each statement commits by itself")
}

func (c *conn) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) { return c.Begin() }

// Ping fails once the engine is closed.
func (c *conn) Ping(ctx context.Context) error { return c.engine.Exec(ctx, "SELECT 1") }

func (*conn) ResetSession(context.Context) error { return nil }
func (*conn) IsValid() bool                      { return true }

func (c *conn) Close() error {
	if c.ownsEngine {
		return c.engine.Close()
	}
	return nil
}

type result struct {
	affected  int64
	isCounted bool
}

func (r result) RowsAffected() (int64, error) {
	if !r.isCounted {
		return 0, fault.Unsupported(
			"RowsAffected for a statement other than INSERT, UPDATE, DELETE, MERGE and CREATE TABLE AS")
	}
	return r.affected, nil
}

func (result) LastInsertId() (int64, error) { return 0, fault.Unsupported("LastInsertId") }

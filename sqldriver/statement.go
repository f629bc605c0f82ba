package sqldriver

import (
	"context"
	"database/sql/driver"
)

// statement is only text, since a plan depends on the types of the arguments and on the tables as they are then.
type statement struct {
	conn   *conn
	script string
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.script, args)
}

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.script, args)
}

func (s statement) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), positional(args))
}

func (s statement) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), positional(args))
}

// NumInput leaves it to the engine to report a marker that has no value.
func (statement) NumInput() int { return -1 }
func (statement) Close() error  { return nil }

func positional(values []driver.Value) []driver.NamedValue {
	args := make([]driver.NamedValue, len(values))
	for i, value := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	return args
}

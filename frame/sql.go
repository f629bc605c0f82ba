package frame

import (
	"context"
	"errors"
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/session"
	"github.com/keel/keel/plan"
)

// SQL returns the frame of a query in Spark SQL, or of another statement that changes nothing, such as SHOW TABLES.
// It keeps the temporary views, functions and variables of this moment.
//
// An argument is a [Param], for the marker :name, or the value of the next marker ?. It is bound as a value, and never
// becomes part of the text.
func (e *Engine) SQL(query string, args ...any) DataFrame {
	bound, err := bindArguments(args)
	if err != nil {
		return e.failed(err)
	}
	node, err := e.library.session.Query(query, bound)
	if err != nil {
		return e.failed(err)
	}
	return e.source("SQL", node)
}

// Exec runs the statements of a script in order, up to the first that fails. It runs queries too, and drops their
// rows. The arguments are as for [Engine.SQL].
func (e *Engine) Exec(ctx context.Context, script string, args ...any) error {
	return e.Script(ctx, script, func(result Result) error { return result.Discard(ctx) }, args...)
}

// Script is like [Engine.Exec], but gives the result of each statement to use, before it reads the next. A query runs
// only if use acts on its frame. An error from use stops the script.
func (e *Engine) Script(ctx context.Context, script string, use func(Result) error, args ...any) error {
	bound, err := bindArguments(args)
	if err != nil {
		return err
	}
	return e.library.session.Script(ctx, script, bound, func(result session.Result, last bool) error {
		hasRows := result.Rows != nil
		if !hasRows {
			result.Rows = plan.Filter{Input: plan.Values{Rows: [][]expr.Expr{{}}}, Condition: expr.Lit(false)}
		}
		return use(Result{
			Frame: e.source("SQL", result.Rows), HasRows: hasRows, Text: result.Text, Affected: result.Affected, Last: last,
		})
	})
}

// Result is what one statement of a script gives.
type Result struct {
	// Frame has no rows and no columns unless HasRows is set, as it is for queries, SHOW, DESCRIBE and EXPLAIN.
	Frame   DataFrame
	HasRows bool
	// Text repeats a frame that is one value of many lines, such as a plan, and is otherwise empty.
	Text string
	// Affected counts the rows that INSERT or CREATE TABLE AS wrote, or that UPDATE, DELETE or MERGE changed. It is nil
	// for any other statement.
	Affected *int64
	// Last marks the script's last statement.
	Last bool
}

// Discard computes the rows and drops them, to learn whether that fails.
func (r Result) Discard(ctx context.Context) error {
	if !r.HasRows {
		return nil
	}
	return r.Frame.discard(ctx, "Exec")
}

// Param is the value of the marker :Name in SQL text. Value is anything that [expr.Lit] takes.
type Param struct {
	Name  string
	Value any
}

func bindArguments(args []any) (session.Arguments, error) {
	bound := session.Arguments{Named: map[string]expr.Expr{}}
	for i, arg := range args {
		param, isNamed := arg.(Param)
		if isNamed {
			arg = param.Value
		}
		value := expr.Lit(arg)
		if value.Kind == expr.KindInvalid {
			return bound, fault.New("INVALID_SQL_ARG", "argument %d: %s", i+1, value.Name)
		}
		if !isNamed {
			bound.Positional = append(bound.Positional, value)
		} else if _, repeated := bound.Named[param.Name]; repeated {
			return bound, fault.New("INVALID_SQL_ARG", "the parameter :%s is given twice", param.Name)
		} else {
			bound.Named[param.Name] = value
		}
	}
	return bound, nil
}

// Expr reads an expression in SQL, such as "substr(name, 1, 1) AS initial". As with any expression, a mistake in it
// is reported by the frame that holds it.
func (e *Engine) Expr(text string) expr.Expr {
	parsed, err := e.library.session.ParseExpr(text)
	if err == nil {
		return parsed
	}
	if known, ok := errors.AsType[*Error](err); ok {
		err = errors.New(known.Message)
	}
	return expr.Expr{Kind: expr.KindInvalid, Name: fmt.Sprintf("cannot read the expression %q: %v", text, err)}
}

// Table returns the frame of a table or a view. The name is spelled as in SQL, such as "sales.orders".
func (e *Engine) Table(name string) DataFrame {
	node, err := e.library.session.Table(name)
	if err != nil {
		return e.failed(err)
	}
	return e.source("Table", node)
}

// CreateOrReplaceTempView gives the frame a name by which the engine's SQL knows it. No files are read yet.
func (df DataFrame) CreateOrReplaceTempView(name string) error {
	if err := df.check(); err != nil {
		return err
	}
	return df.engine.library.session.SetView(name, df.node)
}

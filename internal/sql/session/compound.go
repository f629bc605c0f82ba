package session

import (
	"context"
	"errors"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// maxHeldRows limits the result of a query that must be held, as Go values, while later steps run.
const maxHeldRows = 1_000_000

// compoundRun is a BEGIN … END under way. Each statement and each condition in it is a job.
type compoundRun struct {
	session *Session
	// args has the variables of the innermost block.
	args Arguments
	// result is that of the latest query.
	result *Result
}

// jump unwinds the steps, as an error does, up to the statement that has its label.
type jump parser.Jump

func (j jump) Error() string { return "a jump to " + j.Label }

func (s *Session) runCompound(ctx context.Context, block parser.Compound, args Arguments) (Result, error) {
	r := compoundRun{session: s, args: args, result: &Result{}}
	if s.isChecking() {
		r.check(ctx, block)
		return Result{}, nil
	}
	if last := len(block.Steps) - 1; last >= 0 && block.Handlers == nil {
		if source, ok := block.Steps[last].(parser.Source); ok {
			block.Steps = append(block.Steps[:last:last], finalStep{source})
		}
	}
	err := r.block(ctx, block)
	return *r.result, err
}

// finalStep is a statement after which nothing can run, so its rows need not be held.
type finalStep struct{ parser.Source }

func (r compoundRun) steps(ctx context.Context, steps []parser.Step) error {
	for _, step := range steps {
		if err := r.step(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (r compoundRun) step(ctx context.Context, step parser.Step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch s := step.(type) {
	case parser.Source:
		return inStatement(s, r.plain(ctx, s, false))
	case finalStep:
		return inStatement(s.Source, r.plain(ctx, s.Source, true))
	case parser.Compound:
		return r.block(ctx, s)
	case parser.Branch:
		return r.branch(ctx, s)
	case parser.Loop:
		return landing(r.loop(ctx, s), jump{Label: s.Label})
	case parser.For:
		return landing(r.forEach(ctx, s), jump{Label: s.Label})
	case parser.Jump:
		return jump(s)
	}
	return fault.Internal("nothing runs the step %T", step)
}

// landing ends a jump that has arrived.
func landing(err error, here jump) error { return unless(errors.Is(err, here), err) }

func (r compoundRun) block(ctx context.Context, block parser.Compound) error {
	r.args.locals = newLocals(block.Label, r.args.locals)
	var err error
	for i := 0; i < len(block.Variables) && err == nil; i++ {
		err = r.step(ctx, block.Variables[i])
	}
	if err == nil {
		err = r.steps(ctx, block.Steps)
	}
	if handler := handlerFor(err, block.Handlers); handler != nil {
		err = r.step(ctx, handler.Step)
	}
	return landing(err, jump{Label: block.Label})
}

func (r compoundRun) plain(ctx context.Context, source parser.Source, isFinal bool) error {
	statement, secrets, err := parseWith(ctx, r.session, r.args, source, parser.ParseStep)
	if err != nil {
		return err
	}
	result, err := r.session.runParsed(ctx, statement, secrets, r.args, 0)
	// As in Spark, SHOW and the like give the script no result.
	if err != nil || result.Rows == nil || reporter(statement) != nil {
		return err
	}
	if !isFinal {
		schema, rows, err := r.hold(ctx, result.Rows)
		if err != nil {
			return err
		}
		result = valuesResult(schema, rows)
	}
	*r.result = result
	return nil
}

func (r compoundRun) hold(ctx context.Context, query plan.Node) (schema types.Schema, rows [][]types.Value, err error) {
	err = r.session.command(ctx, "Query", func(c command) error {
		schema, rows, err = c.collect(plan.Slice{Input: query, Count: new(expr.Lit(int32(maxHeldRows + 1)))})
		return err
	})
	if len(rows) > maxHeldRows {
		return nil, nil, fault.Unsupported("a query of more than %d rows within BEGIN … END, except as its last statement. "+
			"Write the rows to a table", maxHeldRows)
	}
	return schema, rows, err
}

// test reports whether a condition is true or, if there is a subject, equal to that.
func (r compoundRun) test(ctx context.Context, source parser.Source, subject *expr.Expr) (bool, error) {
	value, err := r.value(ctx, source, subject)
	if err == nil && value.Type.Kind != types.KindBoolean {
		err = parser.At(source.Start, fault.New("INVALID_BOOLEAN_STATEMENT", "a condition is boolean, not %s", value.Type))
	}
	return err == nil && value.Value.Equal(types.BoolValue(true)), err
}

func (r compoundRun) value(ctx context.Context, source parser.Source, equalTo *expr.Expr) (expr.Expr, error) {
	e, secrets, err := parseWith(ctx, r.session, r.args, source, parser.ParseValue)
	if err != nil {
		return e, err
	}
	if equalTo != nil {
		e = equalTo.Eq(e)
	}
	value, err := r.session.env(exec.WithSecrets(ctx, secrets), r.args).Constant(e)
	return value, inStatement(source, err)
}

func (r compoundRun) branch(ctx context.Context, branch parser.Branch) error {
	var subject *expr.Expr
	if branch.Subject != nil {
		value, err := r.value(ctx, *branch.Subject, nil)
		if err != nil {
			return err
		}
		subject = &value
	}
	for _, arm := range branch.Arms {
		if holds, err := r.test(ctx, arm.Condition, subject); err != nil {
			return err
		} else if holds {
			return r.steps(ctx, arm.Steps)
		}
	}
	return r.steps(ctx, branch.Else)
}

func (r compoundRun) loop(ctx context.Context, loop parser.Loop) error {
	for {
		if loop.While != nil {
			if goesOn, err := r.test(ctx, *loop.While, nil); !goesOn {
				return err
			}
		}
		if err := landing(r.steps(ctx, loop.Steps), jump{Label: loop.Label, Again: true}); err != nil {
			return err
		}
		if loop.Until != nil {
			if isDone, err := r.test(ctx, *loop.Until, nil); isDone || err != nil {
				return err
			}
		}
	}
}

// forEach reads all rows first, so the steps may change the tables that they came from.
func (r compoundRun) forEach(ctx context.Context, loop parser.For) error {
	statement, secrets, err := parseWith(ctx, r.session, r.args, loop.Query, parser.ParseStep)
	if err != nil {
		return err
	}
	if _, isQuery := statement.(parser.Query); !isQuery {
		return parser.At(loop.Query.Start, fault.New("PARSE_SYNTAX_ERROR", "FOR needs a query"))
	}
	query, err := r.session.runParsed(ctx, statement, secrets, r.args, 0)
	if err != nil {
		return err
	}
	schema, rows, err := r.hold(ctx, query.Rows)
	if err != nil {
		return inStatement(loop.Query, err)
	}
	outer := r.args.locals
	for _, row := range rows {
		r.args.locals = newLocals(loop.Row, outer)
		for i, field := range schema {
			value := literal(field.Type, row[i])
			if err := r.args.locals.declare(field.Name, variable{value, value}); err != nil {
				return inStatement(loop.Query, err)
			}
		}
		if err := landing(r.steps(ctx, loop.Steps), jump{Label: loop.Label, Again: true}); err != nil {
			return err
		}
	}
	return nil
}

package session

import (
	"context"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/types"
)

// check goes through each step of a BEGIN … END once, whatever the conditions are.
func (r compoundRun) check(ctx context.Context, steps ...parser.Step) {
	for _, step := range steps {
		switch s := step.(type) {
		case parser.Source:
			r.checkPlain(ctx, s)
		case parser.Compound:
			r.checkBlock(ctx, s)
		case parser.Branch:
			r.checkBranch(ctx, s)
		case parser.Loop:
			r.checkCondition(ctx, s.While, nil)
			r.check(ctx, s.Steps...)
			r.checkCondition(ctx, s.Until, nil)
		case parser.For:
			r.checkFor(ctx, s)
		}
	}
}

func (r compoundRun) checkPlain(ctx context.Context, source parser.Source) Result {
	statement, secrets, err := parseWith(ctx, r.session, r.args, source, parser.ParseStep)
	var result Result
	if err == nil {
		result, err = r.session.runParsed(ctx, statement, secrets, r.args, 0)
	}
	if err = r.session.checkRows(ctx, result, err); err != nil {
		r.session.note(source, err)
		return Result{}
	}
	return result
}

func (r compoundRun) checkBlock(ctx context.Context, block parser.Compound) {
	r.args.locals = newLocals(block.Label, r.args.locals)
	for _, declaration := range block.Variables {
		r.checkPlain(ctx, declaration)
	}
	r.check(ctx, block.Steps...)
	for _, handler := range block.Handlers {
		r.check(ctx, handler.Step)
	}
}

func (r compoundRun) checkCondition(ctx context.Context, condition *parser.Source, subject *expr.Expr) {
	if condition != nil {
		_, err := r.test(ctx, *condition, subject)
		r.session.note(*condition, err)
	}
}

func (r compoundRun) checkBranch(ctx context.Context, branch parser.Branch) {
	var subject *expr.Expr
	if branch.Subject != nil {
		value, err := r.value(ctx, *branch.Subject, nil)
		r.session.note(*branch.Subject, err)
		subject = &value
	}
	for _, arm := range branch.Arms {
		r.checkCondition(ctx, &arm.Condition, subject)
		r.check(ctx, arm.Steps...)
	}
	r.check(ctx, branch.Else...)
}

// checkFor gives the loop's variables the values of a row that the query has without any data, or else nulls.
func (r compoundRun) checkFor(ctx context.Context, loop parser.For) {
	query := r.checkPlain(ctx, loop.Query)
	if query.Rows == nil {
		return
	}
	schema, rows, err := r.hold(ctx, query.Rows)
	rows = append(rows, make([]types.Value, len(schema)))
	r.args.locals = newLocals(loop.Row, r.args.locals)
	for i := 0; i < len(schema) && err == nil; i++ {
		value := literal(schema[i].Type, rows[0][i])
		err = r.args.locals.declare(schema[i].Name, variable{value, value})
	}
	r.session.note(loop.Query, err)
	r.check(ctx, loop.Steps...)
}

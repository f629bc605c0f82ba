package session

import (
	"context"
	"reflect"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// command is a statement under way: its job, and the names that it started with.
type command struct {
	scope
	job *exec.Job
	// intercept, if set, is given the plan of a write in place of running it. Its error ends the statement.
	intercept func(plan.Node) error
	// outcome, if set, is where the statement counts the rows that it affects.
	outcome *Result
}

// affect counts rows that the statement wrote or deleted.
func (c command) affect(rows int64) {
	if c.outcome == nil {
		return
	}
	if c.outcome.Affected != nil {
		rows += *c.outcome.Affected
	}
	c.outcome.Affected = &rows
}

func (s *Session) command(ctx context.Context, name string, work func(command) error) error {
	return s.host.Job(ctx, name, func(job *exec.Job) error { return work(command{scope: s.scope(), job: job}) })
}

// Run runs a statement other than a query, as one job.
func (s *Session) Run(ctx context.Context, statement parser.Statement) (Result, error) {
	return s.runWith(ctx, statement, nil)
}

func (s *Session) runWith(ctx context.Context, statement parser.Statement, vars *locals) (result Result, err error) {
	err = s.command(ctx, reflect.TypeOf(statement).Name(), func(c command) (err error) {
		c.locals = vars
		if s.isChecking() {
			if statement, err = c.rehearse(statement); statement == nil {
				return err
			}
		}
		ways := []func(command) (Result, error){reporter(statement), rowChanger(statement), maintainer(statement)}
		for _, run := range ways {
			if run != nil {
				result, err = run(c)
				return err
			}
		}
		c.outcome = &result
		err = c.change(statement)
		c.invalidate(statement, err == nil)
		return err
	})
	return result, err
}

// reporter returns how to run a statement that only reports, such as SHOW or EXPLAIN, and nil for any other.
func reporter(statement parser.Statement) func(command) (Result, error) {
	switch s := statement.(type) {
	case parser.Explain:
		return on(s, command.explain)
	case parser.Show:
		return on(s, command.show)
	case parser.ShowColumns:
		return on(s, command.showColumns)
	case parser.ShowPartitions:
		return on(s, command.showPartitions)
	case parser.ShowProperties:
		return on(s, command.showProperties)
	case parser.ShowCreate:
		return on(s, command.showCreate)
	case parser.ShowCurrent:
		return on(s, command.showCurrent)
	case parser.Describe:
		return on(s, command.describe)
	case parser.DescribeHistory:
		return on(s, command.describeHistory)
	case parser.DescribeDetail:
		return on(s, command.describeDetail)
	case parser.DescribeQuery:
		return on(s, command.describeQuery)
	case parser.DescribeDatabase:
		return on(s, command.describeDatabase)
	case parser.DescribeFunction:
		return on(s, command.describeFunction)
	case parser.Set:
		if s.Value == nil {
			return on(s, command.showSettings)
		}
	}
	return nil
}

func on[S any](statement S, run func(command, S) (Result, error)) func(command) (Result, error) {
	return func(c command) (Result, error) { return run(c, statement) }
}

func (c command) change(statement parser.Statement) error {
	if isDelta, err := c.alterDelta(statement); isDelta {
		return err
	}
	switch s := statement.(type) {
	case parser.Set:
		return c.set(s)
	case parser.Reset:
		return c.reset(s)
	case parser.Declare:
		return c.declare(s)
	case parser.SetVariables:
		return c.setVariables(s)
	case parser.Use:
		return c.use(s)
	case parser.CreateDatabase:
		return c.createDatabase(s)
	case parser.CreateTable:
		return c.createTable(s)
	case parser.CreateView:
		return c.createView(s)
	case parser.CreateFunction:
		return c.createFunction(s)
	case parser.Insert:
		return c.insert(s)
	case parser.InsertDirectory:
		return c.insertDirectory(s)
	case parser.Drop:
		return c.drop(s)
	case parser.Truncate:
		return c.truncate(s)
	case parser.Rename:
		return c.rename(s)
	case parser.AddColumns:
		return c.addColumns(s)
	case parser.RenameColumn:
		return c.renameColumn(s)
	case parser.DropColumns:
		return c.dropColumns(s)
	case parser.AlterColumns:
		return c.alterColumns(s)
	case parser.AddConstraint, parser.DropConstraint:
		return errOnlyDelta("constraints")
	case parser.SetProperties:
		return c.setProperties(s)
	case parser.SetLocation:
		return c.setLocation(s)
	case parser.AddPartitions:
		return c.addPartitions(s)
	case parser.DropPartitions:
		return c.dropPartitions(s)
	case parser.RenamePartition:
		return c.renamePartition(s)
	case parser.LoadData:
		return c.loadData(s)
	case parser.AlterView:
		return c.alterView(s)
	case parser.SetSchemaMode:
		return c.setSchemaMode(s)
	case parser.AlterDatabase:
		return c.alterDatabase(s)
	case parser.Repair:
		return c.repair(s)
	case parser.Analyze:
		return c.analyze(s)
	case parser.Cache:
		return c.cache(s)
	case parser.Uncache:
		return c.uncache(s)
	case parser.Refresh:
		_, err := c.findAny(s.Table)
		return err
	case parser.Several:
		for _, insert := range s {
			if err := c.change(insert); err != nil {
				return err
			}
		}
		return nil
	}
	return fault.Internal("nothing runs the statement %T", statement)
}

func (c command) schemaOf(query plan.Node) (types.Schema, error) {
	analyzed, err := c.session.host.Analyze(c.job, c.bind(query))
	if err != nil {
		return nil, err
	}
	return plan.SchemaOf(analyzed.Output()), nil
}

func (c command) collect(query plan.Node) (types.Schema, [][]types.Value, error) {
	return c.session.host.Collect(c.job, c.bind(query))
}

// evaluate returns the value of an expression that reads no column, as a literal.
func (c command) evaluate(e expr.Expr) (expr.Expr, error) {
	schema, rows, err := c.collect(oneRow(e))
	if err != nil {
		return expr.Expr{}, err
	}
	if len(rows) != 1 || len(schema) != 1 {
		return expr.Expr{}, fault.New("NON_FOLDABLE_ARGUMENT", "%s is not one value", e)
	}
	return literal(schema[0].Type, rows[0][0]), nil
}

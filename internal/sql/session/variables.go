package session

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// variable has a literal for its value. Its default is evaluated each time that it is used.
type variable struct{ value, byDefault expr.Expr }

// variableKey takes v, session.v and system.session.v.
func variableKey(name []string) (key string, ok bool) {
	name = list.Map(name, strings.ToLower)
	qualifier, full := name[:len(name)-1], []string{"system", "session"}
	return name[len(name)-1], len(qualifier) <= len(full) && slices.Equal(qualifier, full[len(full)-len(qualifier):])
}

func (s scope) variable(name []string) (variable, bool) {
	key, ok := variableKey(name)
	v, exists := s.state.variables[key]
	return v, ok && exists && !s.stored
}

// ParseType implements [logical.TypeCatalog].
func (scope) ParseType(text string) (types.Type, error) { return parser.ParseTypeOrSchema(text) }

// Variable implements [logical.VariableCatalog].
func (s scope) Variable(name []string) (expr.Expr, bool) {
	switch strings.Join(name, ".") {
	case "system.current_database":
		return expr.Lit(s.state.database), true
	case "system.current_catalog":
		return expr.Lit(catalogName), true
	case "system.current_user":
		return expr.Lit(cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "keel")), true
	}
	v, ok := s.variable(name)
	return v.value, ok
}

func (c command) declare(s parser.Declare) error {
	if s.Type != nil {
		s.Default = s.Default.Cast(*s.Type)
	}
	c.job.Conceal(s.Default.DefaultName()) // a variable may hold a key, and this plan shows nothing else
	value, err := c.evaluate(s.Default)
	if err != nil {
		return err
	}
	return c.session.alter(func(next *state) error {
		for _, name := range s.Names {
			key, ok := variableKey(name)
			if !ok {
				return fault.New("UNRESOLVED_VARIABLE", "%s cannot be a variable, which only session may qualify",
					parser.QuoteName(name...))
			}
			if _, exists := next.variables[key]; exists && !s.Replace {
				return fault.New("VARIABLE_ALREADY_EXISTS", "the variable %s exists: write DECLARE OR REPLACE",
					parser.QuoteName(name...))
			}
			next.variables = with(next.variables, key, variable{value, s.Default})
		}
		return nil
	})
}

func (c command) setVariables(s parser.SetVariables) error {
	keys := make([]string, len(s.Names))
	for i, name := range s.Names {
		if _, ok := c.variable(name); !ok {
			return fault.New("UNRESOLVED_VARIABLE", "there is no variable %s: DECLARE it first", parser.QuoteName(name...))
		}
		if keys[i], _ = variableKey(name); slices.Contains(keys[:i], keys[i]) {
			return fault.New("DUPLICATE_ASSIGNMENTS", "the variable %s is set twice", parser.QuoteName(name...))
		}
	}
	typed := reshape{s.Query, func(rows plan.Node) (results []expr.Expr, _ error) {
		columns := rows.Output()
		if len(columns) != len(keys) {
			return nil, fault.New("ASSIGNMENT_ARITY_MISMATCH", "%s cannot be set from %s",
				list.Count(len(keys), "variable"), list.Count(len(columns), "column"))
		}
		for i, key := range keys {
			v := c.state.variables[key]
			value := columns[i].Ref()
			if s.ToDefault[i] {
				value = v.byDefault
			}
			results = append(results, value.Cast(v.value.Type).As(key))
		}
		return results, nil
	}}
	schema, rows, err := c.collect(plan.Slice{Input: typed, Count: new(expr.Lit(int32(2)))})
	if err != nil {
		return err
	}
	if len(rows) > 1 {
		return fault.New("ROW_SUBQUERY_TOO_MANY_ROWS", "a query that sets variables gave more than one row")
	}
	row := append(rows, make([]types.Value, len(keys)))[0]
	return c.session.alter(func(next *state) error {
		for i, key := range keys {
			byDefault := c.state.variables[key].byDefault
			next.variables = with(next.variables, key, variable{literal(schema[i].Type, row[i]), byDefault})
		}
		return nil
	})
}

func (c command) dropVariable(s parser.Drop) error {
	if _, exists := c.variable(s.Name); !exists {
		return unless(s.IfExists, fault.New("VARIABLE_NOT_FOUND", "there is no variable %s", parser.QuoteName(s.Name...)))
	}
	key, _ := variableKey(s.Name)
	return c.session.alter(func(next *state) error {
		next.variables = without(next.variables, key)
		return nil
	})
}

// unless drops an error that IF EXISTS or IF NOT EXISTS excuses.
func unless(excused bool, err error) error {
	if excused {
		return nil
	}
	return err
}

// maxExecutions ends a string that executes itself.
const maxExecutions = 100

func (s *Session) executeImmediate(ctx context.Context, e parser.ExecuteImmediate, depth int) (Result, error) {
	if depth == maxExecutions {
		return Result{}, fault.New("NESTED_EXECUTE_IMMEDIATE",
			"EXECUTE IMMEDIATE may nest %d levels deep at most", maxExecutions)
	}
	args := Arguments{Named: map[string]expr.Expr{}}
	// The values are parameters from the moment that they are computed.
	evaluate := s.env(exec.WithSecrets(ctx, list.Map(e.Using, expr.Expr.DefaultName)), args).Constant
	text, err := evaluate(e.Text)
	if err != nil {
		return Result{}, err
	}
	if text.Type.Kind != types.KindString {
		return Result{}, fault.New("INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE",
			"EXECUTE IMMEDIATE needs a string, not %s", text.Type)
	} else if !text.Value.Valid {
		return Result{}, fault.New("NULL_QUERY_STRING_EXECUTE_IMMEDIATE", "the string of EXECUTE IMMEDIATE is null")
	}
	for _, argument := range e.Using {
		value, err := evaluate(argument)
		if err != nil {
			return Result{}, err
		}
		args.Positional = append(args.Positional, value)
		switch argument.Kind {
		case expr.KindAlias:
			args.Named[argument.Name] = value
		case expr.KindName:
			args.Named[argument.DefaultName()] = value
		}
	}
	source := parser.Whole(text.Value.Text)
	if sources := parser.Split(source.Text); len(sources) == 1 {
		source = sources[0]
	}
	if e.Into == nil {
		return s.runSource(ctx, source, args, depth+1)
	}
	statement, secrets, err := s.parse(ctx, source, args)
	if err != nil {
		return Result{}, err
	}
	query, ok := statement.(parser.Query)
	if !ok {
		return Result{}, fault.New("INVALID_STATEMENT_FOR_EXECUTE_INTO", "INTO needs a query to take its values from")
	}
	defer s.keepSecrets(s.scope().state, secrets)
	return s.Run(exec.WithSecrets(ctx, secrets), parser.SetVariables{Names: e.Into, Query: query.Plan})
}

package session

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/assignment"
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
	if owner := s.locals.owner(name); owner != nil {
		return owner.variables[key], !s.stored
	}
	v, exists := s.state.variables[key]
	return v, ok && exists && !s.stored
}

// ParseType implements [logical.TypeCatalog].
func (scope) ParseType(text string, semantics *settings.Semantics) (types.Type, error) {
	return parser.ParseTypeOrSchema(text, semantics)
}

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
		s.Default = assignment.CheckedCast(c.job.Env().Semantics, s.Default, *s.Type)
	}
	c.job.Conceal(s.Default.DefaultName()) // a variable may hold a key, and this plan shows nothing else
	value, err := c.evaluate(s.Default)
	if err != nil {
		return err
	}
	if c.locals != nil {
		for _, name := range s.Names {
			err = cmp.Or(err, c.locals.declare(name[len(name)-1], variable{value, s.Default}))
		}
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

// target is a variable that is to be set. Its owner is nil if that is the session.
type target struct {
	owner *locals
	key   string
}

func (c command) setVariables(s parser.SetVariables) error {
	var targets []target
	var variables []variable
	for _, name := range s.Names {
		v, ok := c.variable(name)
		if !ok {
			return fault.New("UNRESOLVED_VARIABLE", "there is no variable %s: DECLARE it first", parser.QuoteName(name...))
		}
		key, _ := variableKey(name)
		t := target{c.locals.owner(name), key}
		if slices.Contains(targets, t) {
			return fault.New("DUPLICATE_ASSIGNMENTS", "the variable %s is set twice", parser.QuoteName(name...))
		}
		targets, variables = append(targets, t), append(variables, v)
	}
	row, err := c.newValues(s, variables)
	if fault.HasClass(err, "UNRESOLVED_COLUMN") { // perhaps the word DEFAULT, which a column of that name would hide
		s.Query = withDefaults(s.Query, func(position int) (expr.Expr, bool) {
			return variables[min(position, len(variables)-1)].byDefault, true
		})
		row, err = c.newValues(s, variables)
	}
	if err != nil {
		return err
	}
	return c.session.alter(func(next *state) error {
		for i, t := range targets {
			v := variable{literal(variables[i].value.Type, row[i]), variables[i].byDefault}
			if t.owner != nil {
				t.owner.variables[t.key] = v
			} else {
				next.variables = with(next.variables, t.key, v)
			}
		}
		return nil
	})
}

// newValues returns the one row of the statement's query in the types of the variables, or nulls if there is none.
func (c command) newValues(s parser.SetVariables, variables []variable) ([]types.Value, error) {
	typed := reshape{s.Query, func(rows plan.Node) (results []expr.Expr, _ error) {
		columns := rows.Output()
		if len(columns) != len(variables) {
			return nil, fault.New("ASSIGNMENT_ARITY_MISMATCH", "%s cannot be set from %s",
				list.Count(len(variables), "variable"), list.Count(len(columns), "column"))
		}
		for i, v := range variables {
			value := assignment.CheckedCast(&c.job.Settings.Semantics, columns[i].Ref(), v.value.Type)
			results = append(results, value.As(parser.QuoteName(s.Names[i]...)))
		}
		return results, nil
	}}
	_, rows, err := c.collect(plan.Slice{Input: typed, Count: new(expr.Lit(int32(2)))})
	if len(rows) > 1 {
		err = fault.New("ROW_SUBQUERY_TOO_MANY_ROWS", "a query that sets variables gave more than one row")
	}
	return append(rows, make([]types.Value, len(variables)))[0], err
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

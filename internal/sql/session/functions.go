package session

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/sql/warehouse"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
)

// function is a function written in SQL.
type function struct {
	parser.CreateFunction
	// name has a database if the function is stored.
	name string
	// database is the one that was current when it was made.
	database string
}

// Routine implements [logical.RoutineCatalog].
func (s scope) Routine(job *exec.Job, name []string) (*logical.Routine, error) {
	f, err := command{scope: s, job: job}.findFunction(name)
	if f == nil {
		return nil, err
	}
	if err := s.refuseCycle(f.name); err != nil {
		return nil, err
	}
	routine := f.Routine
	s.semantics = routine.Semantics
	routine.Catalog = s.inside("function "+f.name, f.database, !f.Temporary)
	return &routine, nil
}

func (s scope) refuseCycle(function string) error {
	if slices.Contains(s.within, "function "+function) {
		return fault.New("CYCLIC_FUNCTION_REFERENCE", "the function %s would call itself", function)
	}
	return nil
}

// findFunction returns nil if there is no such function.
func (c command) findFunction(name []string) (*function, error) {
	if f := c.state.functions[temporaryKey(name)]; f != nil && c.defining {
		return nil, errTemporary("function", name)
	} else if f != nil && !c.stored {
		return f, nil
	}
	place, err := c.qualify(name)
	if err != nil {
		return nil, err
	}
	functions, err := c.storedFunctions(place.database)
	stored, ok := functions[place.name]
	if !ok {
		return nil, unless(errors.Is(err, catalog.ErrNotFound), err)
	}
	// Parsing evaluates what IDENTIFIER is given, which may call this function too.
	if err := c.refuseCycle(place.String()); err != nil {
		return nil, err
	}
	c.within = append(slices.Clip(c.within), "function "+place.String())
	semantics, err := c.madeUnder(stored.Zone, stored.Settings)
	if err != nil {
		return nil, err
	}
	env := parser.Env{Semantics: *semantics, Now: time.Now(), Constant: c.evaluate}
	statement, err := parser.Parse(parser.Whole(stored.Text), env)
	if fault.HasClass(err, "CYCLIC_FUNCTION_REFERENCE") {
		return nil, err
	}
	definition, ok := statement.(parser.CreateFunction)
	if !ok {
		return nil, fault.New("CORRUPT_CATALOG", "the text of the function %s defines none: %v", place, err)
	}
	definition.Routine.Semantics = semantics
	return &function{definition, place.String(), stored.Database}, nil
}

// storedFunctions returns none for a catalog other than the warehouse's, whose functions are classes of Java.
func (c command) storedFunctions(database string) (map[string]warehouse.Function, error) {
	if c.session.outside != nil {
		return nil, nil
	}
	own, err := c.ownCatalog()
	if err != nil {
		return nil, err
	}
	return own.Functions(c.job.Context(), database)
}

func (c command) functionCatalog() (*warehouse.Warehouse, error) {
	if c.session.outside != nil {
		return nil, fault.Unsupported("storing or dropping a function in this catalog. Write TEMPORARY FUNCTION")
	}
	return c.ownCatalog()
}

func (c command) isBuiltIn(name string) bool {
	_, isScalar := c.job.Functions.Scalar(name)
	_, isAggregate := c.job.Functions.Aggregate(name)
	return isScalar || isAggregate
}

func errFunctionExists(s parser.CreateFunction) error {
	return fault.New("ROUTINE_ALREADY_EXISTS", "the function %s exists: write CREATE OR REPLACE",
		parser.QuoteName(s.Name...))
}

func (c command) createFunction(s parser.CreateFunction) error {
	if s.Flaw != nil {
		return s.Flaw
	} else if !s.Temporary {
		return c.createStoredFunction(s)
	}
	s.Routine.Semantics = c.job.Env().Semantics
	f := &function{s, temporaryKey(s.Name), c.database}
	if err := checkTemporaryName(s.Name); err != nil {
		return err
	}
	if c.isBuiltIn(f.name) {
		return fault.New("ROUTINE_ALREADY_EXISTS", "%s is a built-in function, which cannot be replaced", f.name)
	}
	if err := c.checkFunction(f); err != nil {
		return err
	}
	return c.session.alter(func(next *state) error {
		if next.functions[f.name] != nil && !s.Replace {
			return unless(s.IfNotExists, errFunctionExists(s))
		}
		next.functions = with(next.functions, f.name, f)
		return nil
	})
}

func (c command) createStoredFunction(s parser.CreateFunction) error {
	own, err := c.functionCatalog()
	if err != nil {
		return err
	}
	place, err := c.placeForNew(s.Name)
	if err != nil {
		return err
	}
	if err := c.checkFunction(&function{s, place.String(), c.database}); err != nil {
		return err
	}
	if c.isBuiltIn(place.name) {
		c.job.Warn(place.name + " is also a built-in function, so call this one as " + place.String())
	}
	stored := warehouse.Function{
		Text: s.Text, Database: c.database, Zone: c.job.Settings.Zone.String(), Settings: storedSettings(c.job),
	}
	err = own.CreateFunction(c.job.Context(), place.database, place.name, stored, s.Replace)
	if errors.Is(err, catalog.ErrExists) {
		return unless(s.IfNotExists, errFunctionExists(s))
	}
	return c.explainDatabase(place.database, err)
}

// trial is a catalog in which every function is the one that is being defined.
type trial struct {
	scope
	routine logical.Routine
}

func (t trial) Routine(*exec.Job, []string) (*logical.Routine, error) { return &t.routine, nil }

// checkFunction analyzes a call of the function, so that a mistake in it shows where it is defined.
func (c command) checkFunction(f *function) error {
	params := f.Routine.Params
	for i, param := range params {
		sameName := func(other logical.Parameter) bool { return strings.EqualFold(other.Name, param.Name) }
		if slices.ContainsFunc(params[:i], sameName) {
			return fault.New("DUPLICATE_ROUTINE_PARAMETER_NAMES", "two parameters are named %s", parser.QuoteName(param.Name))
		}
		if i > 0 && param.Default == nil && params[i-1].Default != nil {
			return fault.New("USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION",
				"%s needs a DEFAULT, since it follows a parameter that has one", parser.QuoteName(param.Name))
		}
	}
	if checkDistinct(f.Routine.Columns.Names()) != nil {
		return fault.New("DUPLICATE_ROUTINE_RETURNS_COLUMNS", "two of the columns that %s returns have one name", f.name)
	}
	required := list.Filter(params, func(param logical.Parameter) bool { return param.Default == nil })
	nulls := list.Map(required, func(param logical.Parameter) expr.Expr { return expr.Lit(nil).Cast(param.Type) })
	// The name is no built-in's, and ends in the one that may qualify a parameter.
	call := expr.Expr{Kind: expr.KindCall, Name: "new function." + strings.ToLower(f.Name[len(f.Name)-1]), Args: nulls}
	query := oneRow(call)
	if f.Routine.Query != nil {
		query = plan.TableFunction{Call: call}
	}
	body := c.inside("function "+f.name, f.database, !f.Temporary)
	routine := f.Routine
	body.defining = !f.Temporary
	routine.Catalog = body
	_, err := c.schemaOf(logical.Scoped{Input: query, Catalog: trial{c.scope, routine}})
	return err
}

func (c command) dropFunction(s parser.Drop) error {
	if s.Temporary {
		key := temporaryKey(s.Name)
		return c.session.alter(func(next *state) error {
			if next.functions[key] == nil {
				return unless(s.IfExists, fault.New("ROUTINE_NOT_FOUND", "there is no temporary function %s", key))
			}
			next.functions = without(next.functions, key)
			return nil
		})
	}
	place, err := c.qualify(s.Name)
	if err != nil {
		return err
	}
	own, err := c.functionCatalog()
	if err == nil {
		err = own.DropFunction(c.job.Context(), place.database, place.name)
	}
	if errors.Is(err, catalog.ErrNotFound) {
		return unless(s.IfExists, fault.New("UNRESOLVED_ROUTINE", "the catalog has no function %s", place))
	}
	return err
}

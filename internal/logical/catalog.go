package logical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Catalog finds the data that a plan names.
type Catalog interface {
	// Table returns the plan, not yet analyzed, of a table or view.
	Table(job *exec.Job, name []string) (plan.Node, error)
	// Open finds the files that read names, and their schema.
	Open(job *exec.Job, read plan.Read) (exec.Dataset, error)
}

// KeyedCatalog is a [Catalog] that is made anew for each view and function, and that cannot be compared.
type KeyedCatalog interface {
	// Key is equal for catalogs in which each name means the same.
	Key() any
}

// VariableCatalog is a [Catalog] that has variables. They are tried where a name matches no column.
type VariableCatalog interface {
	// Variable returns a variable's value, as a literal.
	Variable(name []string) (expr.Expr, bool)
}

// NamingCatalog is a [Catalog] whose tables are in databases, by which a query may qualify their columns.
type NamingCatalog interface {
	// FullName returns the name of a table that exists, with the parts that it may leave out.
	FullName(job *exec.Job, name []string) []string
}

// TypeCatalog is a [Catalog] that reads the schemas given to functions such as from_json.
type TypeCatalog interface {
	ParseType(text string, semantics *settings.Semantics) (types.Type, error)
}

// RoutineCatalog is a [Catalog] that has functions written in SQL. They are tried where no built-in has the name.
type RoutineCatalog interface {
	// Routine returns nil if there is no such function.
	Routine(job *exec.Job, name []string) (*Routine, error)
}

// Routine is a function that analysis puts in the place of each call. It sees only its parameters.
type Routine struct {
	Params []Parameter
	// Body gives a scalar function's value, which is cast to Returns unless that is Void.
	Body    expr.Expr
	Returns types.Type
	// Query is set for a function that gives a table. Columns, if set, names and casts its results.
	Query   plan.Node
	Columns types.Schema
	// Catalog, if set, holds the tables and functions that the body names.
	Catalog Catalog
	// Semantics, if set, is the settings that the function was made under.
	Semantics *settings.Semantics
}

// Parameter is a parameter of a [Routine]. Default is nil if a call must give it.
type Parameter struct {
	Name    string
	Type    types.Type
	Default *expr.Expr
}

// Scoped is Input with its names looked up in another catalog, as the query of a view is. It sees none of the common
// tables and columns around it. Analysis replaces it.
type Scoped struct {
	Input   plan.Node
	Catalog Catalog
	// Semantics, if set, is the settings that Input was written under.
	Semantics *settings.Semantics
}

// Inputs implements [plan.Node].
func (s Scoped) Inputs() []plan.Node { return []plan.Node{s.Input} }

// WithInputs implements [plan.Node].
func (s Scoped) WithInputs(inputs ...plan.Node) plan.Node {
	s.Input = inputs[0]
	return s
}

// Output implements [plan.Node].
func (Scoped) Output() []expr.Column { return nil }

func (Scoped) String() string { return "Scoped" }

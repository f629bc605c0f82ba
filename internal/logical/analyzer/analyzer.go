// Package analyzer checks a plan, gives its columns IDs and types, and expresses it in the few kinds of step that the
// optimizer and the planner know.
//
// It makes one pass, inputs first. The first error is kept, and every later step then gives an empty answer, so only
// code that would index into such an answer looks for errors.
package analyzer

import (
	"math/rand/v2"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// maxSteps bounds a plan, in which each copy of a view, a frame or a WITH query counts anew.
const maxSteps = 200_000

// Analyze returns the analyzed plan. The catalog may be nil if the plan names no data.
func Analyze(job *exec.Job, catalog logical.Catalog, root plan.Node) (plan.Node, error) {
	a := newAnalyzer(job, catalog)
	a.findRepeats(root)
	result := a.relation(root)
	if a.mustShare {
		a = a.again()
		result = a.relation(root)
	}
	if a.err != nil {
		return nil, a.err
	}
	a.warnOfWaitingHints()
	root = a.nameFiles(a.withParts(result.exact()))
	return root, a.err
}

type analyzer struct {
	job *exec.Job
	context
	sharing
	expansion

	// charLengths holds the columns that a table declares as CHAR.
	charLengths map[expr.ID]int
	// twins leads from a column that a SELECT gave twice to the one that it gave first. Their name is not ambiguous.
	twins map[expr.ID]expr.ID
	// tablePlans and reads let each use of a name or a path see the same files, listed once.
	tablePlans map[tableKey]plan.Node
	reads      map[string]plan.Node
	// semanticsMet has one of each set of settings, by which keys are equal where the settings are.
	semanticsMet []*settings.Semantics

	// resolving has the shared parts of the expression under analysis, if there is one.
	resolving *resolution

	usesFileNames bool
	// waiting are the hints that no join has taken yet.
	waiting []*waitingHint

	lastID                expr.ID
	steps, catalogEntries int
	// seed is the state from which calls such as rand() get their seeds.
	seed uint64
	// origin is the place of the innermost expression under analysis that has one.
	origin expr.Origin
	err    error
}

// context is what a query inherits from those around it. A view starts with an empty one.
type context struct {
	// env has the settings that the query was written under, which in a view may not be the job's.
	env     scalar.Env
	catalog logical.Catalog
	// catalogEntry tells this time that a catalog was entered from all others.
	catalogEntry int
	tables       *commonTable
	// nesting counts the common tables and the subqueries of expressions around the query, and definedAt is that
	// count at the WITH of the innermost such table. Spark 2's rules for common tables go by them.
	nesting, definedAt int
	// outer is set within a subquery.
	outer *correlation
	// hints are those of the nearest SELECT that name a relation.
	hints []*relationHint
	// expansions counts the views and functions that are being expanded.
	expansions int
}

func newAnalyzer(job *exec.Job, catalog logical.Catalog) *analyzer {
	return &analyzer{
		job: job, context: context{env: job.Env(), catalog: catalog}, seed: rand.Uint64(),
		tablePlans: map[tableKey]plan.Node{}, reads: map[string]plan.Node{}, twins: map[expr.ID]expr.ID{},
		expansion: expansion{expanded: map[expandedCall]expr.Expr{}, traits: map[expr.Identity]bodyTraits{},
			withSubqueries: map[expandedCall]expr.Expr{}, tableCalls: map[expandedCall]*part{}},
		sharing: sharing{repeated: map[algebra.Address]bool{}, seen: map[algebra.Address]bool{}, parts: map[partKey]*part{}},
	}
}

func (a *analyzer) nextSeed() uint64 {
	source := rand.NewPCG(a.seed, 0)
	a.seed = source.Uint64()
	return source.Uint64()
}

func (a *analyzer) restore(saved context) { a.context = saved }

// follow has analysis go by other settings.
func (a *analyzer) follow(semantics *settings.Semantics) (previous *settings.Semantics) {
	previous, a.env.Semantics = a.env.Semantics, semantics
	return previous
}

// at makes errors point to the origin, until the returned origin is given to leave.
func (a *analyzer) at(origin expr.Origin) (previous expr.Origin) {
	previous = a.origin
	if origin != (expr.Origin{}) {
		a.origin = origin
	}
	return previous
}

func (a *analyzer) leave(previous expr.Origin) { a.origin = previous }

func (a *analyzer) report(err error) {
	if a.err == nil && err != nil {
		a.err = fault.At(a.origin.Line, a.origin.Column, err)
	}
}

func (a *analyzer) fail(class, format string, args ...any) {
	if a.err == nil {
		a.report(fault.New(class, format, args...))
	}
}

func (a *analyzer) failAt(origin expr.Origin, class, format string, args ...any) {
	defer a.leave(a.at(origin))
	a.fail(class, format, args...)
}

// attempt returns the error of a resolution that has an alternative, where otherwise it would end the analysis.
func (a *analyzer) attempt(resolve func() expr.Expr) (value expr.Expr, err error) {
	if a.err != nil {
		return value, a.err
	}
	// What is resolved after a failure must not be remembered.
	defer func(around *resolution) { a.resolving = around }(a.resolving)
	a.resolving = nil
	value = resolve()
	err, a.err = a.err, nil
	return value, err
}

func (a *analyzer) newColumn(name string, t types.Type) expr.Column {
	a.lastID++
	return expr.Column{ID: a.lastID, Name: name, Type: t}
}

// define makes e a new column.
func (a *analyzer) define(name string, e expr.Expr) expr.Expr {
	return a.columnFor(name, e).Define(e)
}

func (a *analyzer) relation(node plan.Node) relation {
	a.steps, a.size = a.steps+1, a.size+1
	if !a.copying {
		a.newSteps++
	}
	if a.steps > maxSteps {
		a.fail("PLAN_TOO_LARGE", "the query has more than %d steps; cache or write out some of its parts", maxSteps)
	}
	a.report(a.job.Context().Err())
	if a.mustShare {
		a.report(errMustShare)
	}
	var r relation
	switch {
	case a.err != nil:
	case a.repeated[algebra.AddressOf(node)]:
		r = a.repeatable(node)
	default:
		r = a.step(node)
	}
	if a.err != nil {
		return relation{node: plan.Values{}}
	}
	return r
}

func (a *analyzer) step(node plan.Node) relation {
	switch n := node.(type) {
	case plan.Table:
		return a.table(n)
	case logical.TimeTravel:
		return a.timeTravel(n)
	case logical.TableVersions:
		return a.tableVersions(n)
	case plan.Read:
		return a.read(n)
	case plan.Scan:
		return a.scan(n.Dataset)
	case plan.Range:
		return a.numbers(n)
	case plan.Values:
		return a.values(n)
	case plan.TableFunction:
		return a.tableFunction(n.Call)
	case plan.With:
		return a.with(n)
	case recursiveUnion:
		return a.recursiveUnion(n)
	case plan.Alias:
		return a.alias(n)
	case plan.Select:
		return a.selection(n)
	case logical.Piped:
		return a.piped(n)
	case plan.Project:
		return a.selection(plan.Select{Input: n.Input, Exprs: n.Exprs})
	case plan.WithColumn:
		return a.withColumn(n)
	case plan.Drop:
		return a.drop(n)
	case plan.Rename:
		return a.rename(n)
	case plan.Filter:
		return a.filter(n)
	case plan.Join:
		return a.join(n)
	case plan.LateralView:
		return a.lateralView(n)
	case plan.Union:
		return a.union(n)
	case plan.SetOperation:
		return a.setOperation(n)
	case plan.Distinct:
		return a.distinct(a.relation(n.Input), n.On)
	case plan.Pivot:
		return a.pivot(n)
	case plan.Unpivot:
		return a.unpivot(n)
	case plan.Sort:
		return a.sort(n)
	case plan.Slice:
		return a.slice(n)
	case plan.Limit:
		return a.limit(a.relation(n.Input), n)
	case plan.Sample:
		return a.sample(n)
	case plan.Repartition:
		return a.repartition(a.relation(n.Input), n)
	case plan.Coalesce:
		return a.coalesce(a.relation(n.Input), n.Count)
	case plan.Retain:
		return a.retain(n)
	case plan.Hinted:
		return a.hinted(n)
	case *cache.Cache:
		return a.cached(n)
	case logical.Scoped:
		return a.scoped(n)
	case plan.Analyzable:
		return a.extension(n)
	}
	a.report(fault.Internal("the step %q cannot be analyzed", node))
	return relation{}
}

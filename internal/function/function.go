// Package function holds the built-in functions, operators and casts: their typing rules and their kernels.
//
// A function is one [Scalar] or [Aggregate] entry. Its Bind sees the types of a call's arguments and answers with the
// types that it wants them cast to, its result type and a kernel. Plans name functions and hold no code, so a call is
// bound again where it runs: binding the wanted types must want the same types and give the same result.
//
// # Adding a function
//
// Each file holds one family, such as digest.go or array_search.go, and opens with the list of its entries. Add a line
// to that list, with the function's line of the manual, a kernel, the type of the result and those of the arguments:
//
//	define("sqrt(x): the square root.", fixed(pure1(math.Sqrt), types.Double, types.Double))
//
// kernels.go makes kernels of Go functions: pure1 of one that cannot fail, checked1 of one that can, and spelling1 of
// one that builds a string. define.go has the ways to bind, such as defaulting for optional arguments and shorthand for
// a function that stands for an expression. A new family goes in builtins.go. The aggregates are in aggregate_*.go, of
// which aggregate_count.go is the simplest.
//
// Then add queries to testdata/queries, and run this package's tests with -update to write docs/functions.md.
// That also writes the typed constructors of package expr, for the functions in constructors_table_test.go.
package function

import (
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/types"
)

// Call is what Bind knows about one use of a function.
type Call struct {
	// Name is the name used, in lower case.
	Name string
	Args []Arg
	// Target is the type that a cast asks for.
	Target types.Type
	// Semantics has the time zone and the other settings that the call was written under.
	*settings.Semantics
	// Now is when the query began. Only an expansion may depend on it, as a call is bound again where it runs.
	Now time.Time
}

// Arg describes an argument.
type Arg struct {
	Type types.Type
	// Name is that of the column or field that the argument reads, if it does no more. Only an expansion may use it.
	Name string
	// IsLiteral is set for a literal, which some of Spark's typing rules treat specially.
	IsLiteral bool
	// Constant returns the argument's value if that is the same for all rows. It is never nil.
	Constant func() (types.Value, bool)
	// Parameters is the number of a lambda's parameters, and 0 for any other argument. A lambda's Type is its body's.
	Parameters int
}

// Scalar is a function from one row to one value.
type Scalar struct {
	// Names holds the name and its synonyms, in lower case.
	Names []string
	// Doc is the function's line in the manual, such as "abs(x): the size of x, without its sign."
	Doc  string
	Bind func(Call) (Bound, error)
	// Parameters is set for a function that takes lambdas. It gives the parameter types of the lambda that is the
	// argument at index, from the types of the arguments that are not lambdas.
	Parameters func(c Call, index int) ([]types.Type, error)
}

// Form says how a call's arguments are evaluated.
type Form uint8

const (
	// Strict calls run the kernel on all arguments, and give null where any argument is null.
	Strict Form = iota
	// NullAware calls run the kernel on all arguments, and leave null marks to it.
	NullAware
	// And evaluates an argument only for rows that the earlier ones left undecided. So do the forms below, and
	// none of them has a kernel.
	And
	// Or is the counterpart of And.
	Or
	// Case takes conditions and results in turn, and then an optional result for the remaining rows.
	Case
	// Coalesce gives the first argument that is not null.
	Coalesce
)

// Bound is a scalar function specialized for one call.
type Bound struct {
	// Args are the types that the arguments are cast to first.
	Args   []types.Type
	Result types.Type
	Form   Form
	// Consumed is the number of trailing arguments whose constant values Bind has used, and the kernel does not get.
	Consumed int
	// Fallible marks a kernel that can return an error, and so must not run ahead of a guard.
	Fallible bool
	// Positional marks a kernel whose result depends on where a row is, and not only on the arguments.
	Positional bool
	// Costly marks a kernel that is worth running only once for each value of a dictionary, over all of its batches.
	Costly bool
	// Sequential marks a positional kernel that must see each partition whole and in order.
	Sequential bool
	// Foreign marks a user's kernel, which claims no room for what it makes, and may have effects unless it is pure.
	Foreign bool

	// Kernel is shared by all workers. A function with scratch space or state sets NewKernel instead, which is
	// called once for each worker, with a position that the worker keeps current.
	Kernel    Kernel
	NewKernel func(*Position) Kernel
	// NewHigherOrder is NewKernel for a call that ends in lambdas. Its kernel gets only the other arguments.
	NewHigherOrder func([]Lambda) Kernel

	// Expansion, if set, is an expression that takes the call's place, and then no other field counts. In it, a name
	// without a path stands for the argument whose position is its ID.
	Expansion *expr.Expr
}

// KernelFor returns the kernel for one worker.
func (b Bound) KernelFor(position *Position) Kernel {
	if b.NewKernel != nil {
		return b.NewKernel(position)
	}
	return b.Kernel
}

// Lambda evaluates a lambda once for each of rows, which are the rows of the kernel's batch from which the body reads
// its columns. The parameters are as long as rows; those that the lambda does not declare are ignored.
// The result is flat, and valid until the next call.
type Lambda func(rows []int32, parameters ...*vector.Vector) (*vector.Vector, error)

// Position tells a positional kernel where its rows are.
type Position struct {
	// Partition is the partition's number, as users see it.
	Partition int
	// Morsel numbers the morsels of a stage in order, from 0.
	Morsel int
	// Task numbers the tasks of a stage on a cluster, each of which counts its own morsels. It is 0 on one machine.
	Task int
}

// Kernel fills out from flat arguments of the same length. Out has been reset, and for a Strict call has its null
// marks, which may be shared (see [vector.Vector.OwnNulls]). Its strings may view the arguments'.
// A kernel must not fail for a row in which out is null. One whose result may be far larger than its arguments raises
// out.Claim as it goes, and one that keeps state from row to row tells out.Claim how to undo a call.
type Kernel func(out *vector.Vector, args []*vector.Vector) error

// Aggregate is a function from a group of rows to one value.
type Aggregate struct {
	Names []string
	Doc   string
	Bind  func(Call) (BoundAggregate, error)
}

// BoundAggregate is an aggregate function specialized for one call. It runs in two steps, with an ordinary column
// between them, so that states can be shuffled and spilled like any other rows.
type BoundAggregate struct {
	Args          []types.Type
	State, Result types.Type
	// Ordered marks a result that depends on the order in which rows, and then states, arrive.
	Ordered bool
	// Bag is set for a state that may grow with every row.
	Bag *Bag
	// GroupBytes is what a group's state or result takes however few its rows, if that is more than a few words.
	GroupBytes int
	// NewPartial returns an accumulator from the arguments to states.
	NewPartial func(*memory.Scope) Accumulator
	// NewFinal returns an accumulator from states, its one argument, to results.
	NewFinal func(*memory.Scope) Accumulator
}

// Accumulator folds rows into one value for each group. It takes its memory from the scope that it was made with,
// and its user frees that by closing the scope.
type Accumulator interface {
	// Grow raises the number of groups to n.
	Grow(n int) error
	// Update folds in n rows of flat arguments. Row i belongs to groups[i], or to group 0 if groups is nil.
	Update(groups []int32, args []*vector.Vector, n int) error
	// Emit makes out the flat values of groups from to to, which are valid until the next call. It leaves
	// the groups as they are, so updates may follow.
	Emit(out *vector.Vector, from, to int) error
}

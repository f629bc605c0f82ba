package function

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/types"
)

// Registry finds functions by their lower-case names. It belongs to one engine, and is not changed once in use.
type Registry struct {
	scalars    map[string]Scalar
	aggregates map[string]Aggregate
	// isShared is set while the maps are those of builtins, which must not change.
	isShared bool
}

// NewRegistry returns a registry of the built-in functions.
func NewRegistry() *Registry {
	r := builtins()
	return &r
}

// builtins is built once, since that would be much of the cost of starting an engine.
var builtins = sync.OnceValue(func() Registry {
	r := Registry{scalars: map[string]Scalar{}, aggregates: map[string]Aggregate{}, isShared: true}
	for _, f := range builtinScalars() {
		for _, name := range f.Names {
			r.scalars[name] = f
		}
	}
	for _, f := range builtinAggregates() {
		for _, name := range f.Names {
			r.aggregates[name] = f
		}
	}
	return r
})

// unshare gives the registry maps of its own, to which a user's function can be added.
func (r *Registry) unshare() {
	if r.isShared {
		*r = Registry{scalars: maps.Clone(r.scalars), aggregates: maps.Clone(r.aggregates)}
	}
}

// Scalar looks up a scalar function.
func (r *Registry) Scalar(name string) (Scalar, bool) {
	f, ok := r.scalars[name]
	return f, ok
}

// Aggregate looks up an aggregate function.
func (r *Registry) Aggregate(name string) (Aggregate, bool) {
	f, ok := r.aggregates[name]
	return f, ok
}

// Names returns the names of all functions, sorted.
func (r *Registry) Names() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(r.scalars)), maps.Keys(r.aggregates))))
}

// TablePrefix starts the name of the scalar function that gives a table function's rows, as an array of structs.
const TablePrefix = "rows of "

// AddScalar adds a user's function.
func (r *Registry) AddScalar(f Scalar) error {
	err := r.checkNew(f.Names[0])
	if err == nil {
		r.unshare()
		r.scalars[f.Names[0]] = f
	}
	return err
}

// AddAggregate adds a user's function.
func (r *Registry) AddAggregate(f Aggregate) error {
	err := r.checkNew(f.Names[0])
	if err == nil {
		r.unshare()
		r.aggregates[f.Names[0]] = f
	}
	return err
}

var plainName = lazy.Regexp(`^[\pL_][\pL\pN_]*$`)

func (r *Registry) checkNew(name string) error {
	_, isScalar := r.scalars[name]
	if _, isAggregate := r.aggregates[name]; isScalar || isAggregate {
		return errors.New("there is a function of that name already")
	} else if !plainName().MatchString(strings.TrimPrefix(name, TablePrefix)) {
		return errors.New("a function's name is letters, digits and underscores")
	}
	return nil
}

// Signature types a user's bound call, if its arguments convert to the parameters by an implicit cast.
func (c Call) Signature(bound Bound, result types.Type, params ...types.Type) (Bound, error) {
	return c.signature(bound, result, params...)
}

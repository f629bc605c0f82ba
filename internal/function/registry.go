package function

import (
	"maps"
	"slices"
)

// Registry finds functions by their lower-case names. It belongs to one engine, and is not changed once in use.
type Registry struct {
	scalars    map[string]Scalar
	aggregates map[string]Aggregate
}

// NewRegistry returns a registry of the built-in functions.
func NewRegistry() *Registry {
	r := &Registry{scalars: map[string]Scalar{}, aggregates: map[string]Aggregate{}}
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

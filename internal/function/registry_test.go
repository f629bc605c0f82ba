package function

import (
	"slices"
	"testing"
)

func TestAUsersFunctionStaysInItsRegistry(t *testing.T) {
	scalars, aggregates := NewRegistry(), NewRegistry()
	if err := scalars.AddScalar(Scalar{Names: []string{"mine"}}); err != nil {
		t.Fatal(err)
	}
	if err := aggregates.AddAggregate(Aggregate{Names: []string{"mine"}}); err != nil {
		t.Fatal(err)
	}
	if slices.Contains(NewRegistry().Names(), "mine") {
		t.Error("a new registry has the function that was added to another")
	}
}

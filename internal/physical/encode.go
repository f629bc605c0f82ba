package physical

import (
	"bytes"
	"encoding/gob"
	"sync"

	"github.com/keel/keel/internal/exec/join"
	"github.com/keel/keel/internal/exec/sort"
	"github.com/keel/keel/internal/exec/window"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/operator"
)

// stepTypes are the steps, and the operators and sources that steps hold.
func stepTypes() []any {
	return []any{
		applyStep{}, sourceStep{}, heldStep{}, shippedStep{}, limitStep{}, unionStep{}, storeStep{}, finalStep{},
		broadcastStep{}, gridStep{}, alignedStep{}, executableStep{},
		&operator.Project{}, &operator.Filter{}, &operator.Renumber{}, &operator.Range{}, &operator.Values{},
		&operator.Expand{}, &operator.Generate{},
		&join.KeyFilter{}, &sort.Top{}, &window.Window{}, &window.Leaders{},
	}
}

var registerSteps = sync.OnceFunc(func() {
	for _, value := range stepTypes() {
		gob.Register(value)
	}
})

// reread returns what another process would make of the value.
func reread[T any](value T) (copied T, err error) {
	registerSteps()
	var wire bytes.Buffer
	if err = gob.NewEncoder(&wire).Encode(value); err == nil {
		err = gob.NewDecoder(&wire).Decode(&copied)
	}
	if err != nil {
		return copied, fault.Internal("a stage is not plain data: %w", err)
	}
	return copied, nil
}

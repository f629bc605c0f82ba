package physical

import (
	"bytes"
	"encoding/gob"
	"errors"

	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/window"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
)

// These are the steps and sinks, and the operators and sources that those hold.
var _ = portable.Declare(
	applyStep{}, sourceStep{}, readStep{}, piecesStep{}, limitStep{}, unionStep{}, wholeStep{}, finalStep{},
	sortStep{}, sortInPlaceStep{}, broadcastStep{}, partsStep{}, gridStep{}, alignedStep{},
	customOperatorStep{}, customSourceStep{}, customSink{},
	countSink{}, exchangeSink{}, watchSink{}, sampleSink{}, writeSink{},
	&operator.Project{}, &operator.Filter{}, &shuffle.Renumber{}, &operator.Range{}, &operator.Values{},
	&operator.Expand{}, &operator.Generate{}, &join.KeyFilter{}, &sort.Top{}, &window.Window{}, &window.Leaders{},
)

// packed returns the plan with expressions that stay small when they are encoded, if they will be.
func (p *planner) packed(root plan.Node) plan.Node {
	if !p.isDistributed() && !p.job.Settings.SerializeStages {
		return root
	}
	return plan.Rewrite(root, func(node plan.Node) plan.Node { return algebra.MapExprs(node, scalar.Pack) })
}

func encode(value any) ([]byte, error) {
	portable.RegisterDeclared()
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(value)
	return out.Bytes(), err
}

func decode(data []byte, into any) error {
	portable.RegisterDeclared()
	return gob.NewDecoder(bytes.NewReader(data)).Decode(into)
}

// culprit describes the part of a stage that keeps it from being encoded.
func (s *stage) culprit() string {
	for _, n := range s.Root.all() {
		if _, err := encode(node{Step: n.Step}); err != nil {
			return n.shown().Label
		}
	}
	return s.Name
}

func errNotShipped(step string, cause error) error {
	return fault.New("CANNOT_RUN_ON_CLUSTER", "the step %q cannot run on the cluster: %w", step, cause)
}

// reread returns what another process would make of a stage, over the rows and sources that this one has. A stage with
// a user's code that cannot travel is returned as it is.
func reread(s *stage) (*stage, error) {
	sent, copied := *s, &stage{}
	caller, isCaller := s.Sink.(callerSink)
	if isCaller {
		sent.Sink = nil
	}
	encoded, err := encode(&sent)
	if errors.Is(err, portable.ErrNotPortable) {
		return s, nil
	}
	if err == nil {
		err = decode(encoded, copied)
	}
	if err != nil {
		return nil, fault.Internal("a stage is not plain data: %w", err)
	}
	if isCaller {
		copied.Sink = caller
	}
	originals := s.Root.all()
	for number, n := range copied.Root.all() {
		n.source, n.Reads = originals[number].source, originals[number].Reads
	}
	return copied, nil
}

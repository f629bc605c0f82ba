package session

import (
	"maps"
	"slices"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// secrets returns the arguments as a column's name or a message would spell them.
func (a Arguments) secrets() (values []string) {
	for _, value := range slices.AppendSeq(slices.Clone(a.Positional), maps.Values(a.Named)) {
		values = append(values, textconv.Value(value.Type, value.Value, time.UTC), value.DefaultName())
	}
	return values
}

// concealing returns a plan that has each job which analyzes it conceal the values.
func concealing(rows plan.Node, secrets []string) plan.Node {
	if rows == nil || len(secrets) == 0 {
		return rows
	}
	return algebra.Deferred(func(job *exec.Job) (plan.Node, error) {
		job.Conceal(secrets...)
		return rows, nil
	})
}

// Secrets returns the values of the parameters that temporary views, functions and variables may hold. Every job must
// conceal them.
func (s *Session) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets
}

// keepSecrets notes the values of a statement's parameters, if the session has changed since it began.
func (s *Session) keepSecrets(before *state, values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != before && len(values) > 0 {
		s.secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.secrets, values))))
	}
}

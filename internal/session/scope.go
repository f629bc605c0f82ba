package session

import (
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/sql"
	"github.com/keel/keel/plan"
)

// scope is the names that a query sees. It implements [plan.Catalog].
type scope struct {
	session *Session
	state   *state
	// database holds what a name of one part means.
	database string
	// stored names the stored view or function that the query is the body of. It sees nothing temporary.
	stored string
}

func (s scope) bind(query plan.Node) plan.Node { return plan.Scoped{Input: query, Catalog: s} }

// Open implements [plan.Catalog].
func (s scope) Open(job *exec.Job, read plan.Read) (exec.Dataset, error) {
	return s.session.host.Open(job, read)
}

// Table implements [plan.Catalog].
func (s scope) Table(_ *exec.Job, name []string) (plan.Node, error) {
	if view, ok := s.state.views[strings.ToLower(name[0])]; ok && len(name) == 1 {
		return view.query, nil
	}
	if len(name) == 2 {
		return plan.Read{Format: strings.ToLower(name[0]), Paths: name[1:]}, nil
	}
	return nil, fault.New("TABLE_OR_VIEW_NOT_FOUND", "there is no table or view %s", sql.QuoteName(name...))
}

type temporaryView struct{ query plan.Node }

// SetView makes a plan a temporary view, in place of any of that name.
func (s *Session) SetView(name string, query plan.Node) error {
	return s.alter(func(next *state) error {
		next.views = with(next.views, strings.ToLower(name), &temporaryView{query: query})
		return nil
	})
}

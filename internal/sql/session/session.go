// Package session runs SQL statements, and gives queries the tables, views, functions and variables that they name.
//
// What is temporary lives in a state that is replaced and never changed, so a plan keeps the views and variables that
// it saw when it was made. What lasts lives in a catalog, and is read anew by each analysis.
package session

import (
	"context"
	"maps"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Host is the engine beneath a session. The plans that it is given are not yet analyzed.
type Host interface {
	// Job does work as one job.
	Job(ctx context.Context, name string, work func(*exec.Job) error) error
	Open(job *exec.Job, read plan.Read) (exec.Dataset, error)
	ReadTable(job *exec.Job, read plan.Read) (plan.Node, error)
	Analyze(job *exec.Job, root plan.Node) (plan.Node, error)
	// Explain takes the mode of [sql.Explain].
	Explain(job *exec.Job, root plan.Node, mode string) (string, error)
	// Write runs a plan that ends in a write.
	Write(job *exec.Job, root plan.Node) (output.Manifest, error)
	// WriteDatabase writes rows to the table that a URL names.
	WriteDatabase(job *exec.Job, rows plan.Node, to write.Target) (output.Manifest, error)
	Cache(source plan.Node) *cache.Cache
	Tables() plans.Engine
	// Collect returns all rows of a plan that has few.
	Collect(job *exec.Job, root plan.Node) (types.Schema, [][]types.Value, error)

	Configuration() settings.Settings
	Settings() map[string]string
	Get(key string) (string, error)
	Set(key, value string) error
	Reset(keys ...string) error
}

// Session is the names that one engine knows. Many goroutines may use it at once.
type Session struct {
	host Host
	// outside is the catalog, unless that is the warehouse's.
	outside catalog.Catalog
	caches  caches
	// refusals is set in a session that checks a script, and has what it has found.
	refusals *[]Refusal

	mu      sync.Mutex
	state   *state
	secrets []string
}

// state is what is temporary. Its maps are keyed by names in lower case, and are copied to be changed.
type state struct {
	database  string
	views     map[string]*temporaryView
	functions map[string]*function
	variables map[string]variable
}

// New returns a session in the default database of a catalog, or with nil in that of the warehouse.
func New(host Host, outside catalog.Catalog) *Session {
	return &Session{host: host, outside: outside, state: &state{database: catalog.DefaultDatabase}}
}

// Catalog is all that analysis may ask of a session.
type Catalog interface {
	logical.Catalog
	logical.VariableCatalog
	logical.RoutineCatalog
	logical.HistoryCatalog
}

// Catalog returns the names of this moment.
func (s *Session) Catalog() Catalog { return s.scope() }

func (s *Session) scope() scope {
	s.mu.Lock()
	defer s.mu.Unlock()
	return scope{session: s, state: s.state, database: s.state.database}
}

// alter replaces the state with a changed copy, unless the change fails.
func (s *Session) alter(change func(*state) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.state
	if err := change(&next); err != nil {
		return err
	}
	s.state = &next
	return nil
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	changed := make(map[K]V, len(m)+1)
	maps.Copy(changed, m)
	changed[key] = value
	return changed
}

func without[V any](m map[string]V, key string) map[string]V {
	changed := maps.Clone(m)
	delete(changed, key)
	return changed
}

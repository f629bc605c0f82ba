package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
)

// catalogName is Spark's name for the one catalog.
const catalogName = "spark_catalog"

// scope is the names that a query sees. It implements [logical.Catalog].
type scope struct {
	session *Session
	state   *state
	// locals hide the session's variables.
	locals *locals
	// database holds what a name of one part means.
	database string
	// stored is set in the body of a stored view or function, which sees nothing temporary. While that is being
	// defined, a temporary name is an error, where later it is passed over.
	stored, defining bool
	// replacing is set while the new query of a view is checked.
	replacing bool
	// comments, if set, is given those of the tables that the query reads.
	comments comments
	// within lists the views and functions whose bodies enclose the query.
	within []string
	// semantics is set in the body of a view or a function, to the settings that it was made under.
	semantics *settings.Semantics
}

func (s scope) bind(query plan.Node) plan.Node { return logical.Scoped{Input: query, Catalog: s} }

// bindUnder also fixes the settings that the query means something by.
func (s scope) bindUnder(semantics *settings.Semantics, query plan.Node) plan.Node {
	s.semantics = cmp.Or(semantics, s.semantics)
	return logical.Scoped{Input: query, Catalog: s, Semantics: semantics}
}

// inside returns the scope of the body of a view or a function.
func (s scope) inside(what, database string, stored bool) scope {
	s.database, s.stored, s.defining = database, stored, false
	s.within = append(slices.Clip(s.within), what)
	return s
}

// Key implements [logical.KeyedCatalog].
func (s scope) Key() any {
	return [...]any{s.session, s.state, s.locals, s.database, s.stored, s.defining, s.replacing, s.comments != nil}
}

// Open implements [logical.Catalog].
func (s scope) Open(job *exec.Job, read plan.Read) (exec.Dataset, error) {
	s.session.caches.note(job, "", read.Paths...)
	return s.session.host.Open(job, read)
}

// ReadTable implements [logical.HistoryCatalog].
func (s scope) ReadTable(job *exec.Job, read plan.Read) (plan.Node, error) {
	s.session.caches.note(job, "", read.Paths...)
	return s.session.host.ReadTable(job, read)
}

// Table implements [logical.Catalog].
func (s scope) Table(job *exec.Job, name []string) (plan.Node, error) {
	c := command{scope: s, job: job}
	if view, ok := s.state.views[c.viewKey(name)]; ok && s.defining {
		return nil, errTemporary("view", name)
	} else if ok && !s.stored {
		key := c.viewKey(name)
		return c.cachedOr(key, view, func() (plan.Node, error) { return c.temporaryViewPlan(key, view) })
	}
	if c.namesPath(name) {
		return plan.Read{Format: strings.ToLower(name[0]), Paths: name[1:]}, nil
	}
	t, err := c.findEntry(name)
	if err != nil {
		return nil, err
	}
	rows, err := c.cachedOr(t.cacheKey(), nil, func() (plan.Node, error) { return c.storedPlan(t) })
	if s.comments != nil && err == nil {
		if t.hasVersions() {
			t = c.withOwnDefinition(t)
		}
		rows = commented{rows, t.columns, s.comments}
	}
	return rows, err
}

func (c command) cachedOr(key string, view *temporaryView, uncached func() (plan.Node, error)) (plan.Node, error) {
	c.session.caches.note(c.job, key)
	// A cache would hide from a new definition that it is made of itself.
	if entry := c.session.caches.find(key, view); entry != nil && !c.replacing {
		return entry.Cache, nil
	}
	return uncached()
}

func (c command) storedPlan(t table) (plan.Node, error) {
	if err := t.checkUsable(); err != nil {
		return nil, err
	}
	if t.View != nil {
		return c.storedViewPlan(t)
	}
	c.session.caches.note(c.job, t.cacheKey(), c.locate(t.Location))
	return c.tablePlan(t)
}

func errTemporary(kind string, name []string) error {
	return fault.New("INVALID_TEMP_OBJ_REFERENCE", "what the catalog stores cannot use the temporary %s %s",
		kind, parser.QuoteName(name...))
}

// isFormat also knows the formats that Spark has and Keel lacks, so that they are refused by name.
func (c command) isFormat(name string) bool {
	name = strings.ToLower(name)
	_, known := c.files().Formats[name]
	return known || versioned.IsFormat(name) || name == "xml"
}

// namesPath reports whether a name is a format and a path, as parquet.`events` is.
func (c command) namesPath(name []string) bool {
	return len(name) == 2 && c.isFormat(name[0]) && !c.hasDatabase(name[0])
}

func (c command) hasDatabase(name string) bool {
	_, err := c.findDatabase(strings.ToLower(name))
	return err == nil
}

// viewKey is the key of a temporary view.
func (c command) viewKey(name []string) string {
	return viewKey(cmp.Or(c.semantics, &c.job.Settings.Semantics), name)
}

func viewKey(semantics *settings.Semantics, name []string) string {
	parts := list.Map(name, strings.ToLower)
	if last := len(name) - 1; last >= 0 { // a table that is known by its path has no name
		parts[last] = semantics.NameKey(name[last])
	}
	return parser.QuoteName(parts...)
}

// FullName implements [logical.NamingCatalog].
func (s scope) FullName(job *exec.Job, name []string) []string {
	c := command{scope: s, job: job}
	if c.state.views[c.viewKey(name)] != nil && !s.stored || len(name) == 0 || len(name) > 2 {
		return name
	}
	return slices.Concat([]string{catalogName, s.database}[:3-len(name)], name)
}

// temporaryKey is the key of a temporary function.
func temporaryKey(name []string) string { return parser.QuoteName(list.Map(name, strings.ToLower)...) }

// storedName is the place of a table, a view or a function in the catalog, in lower case.
type storedName struct{ database, name string }

func (n storedName) String() string { return parser.QuoteName(n.database, n.name) }

func withoutCatalog(name []string, parts int) []string {
	if len(name) == parts+1 && strings.EqualFold(name[0], catalogName) {
		name = name[1:]
	}
	return list.Map(name, strings.ToLower)
}

func (s scope) qualify(name []string) (storedName, error) {
	switch parts := withoutCatalog(name, 2); len(parts) {
	case 1:
		return storedName{s.database, parts[0]}, nil
	case 2:
		return storedName{parts[0], parts[1]}, nil
	}
	return storedName{}, fault.New("REQUIRES_SINGLE_PART_NAMESPACE", "%s has too many parts: write database.name",
		parser.QuoteName(name...))
}

func (n storedName) inCatalog() catalog.Name {
	return catalog.Name{Database: n.database, Table: n.name}
}

package session

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
)

// caches are what CACHE TABLE keeps. Each remembers the names and paths that it read, so that a statement refreshes
// just those that it makes stale. The key of a stored table starts with the catalog's name.
type caches struct {
	mu    sync.Mutex
	byKey map[string]*cached
	// analyzing holds, for each job, the caches whose sources it is analyzing, from the outermost in.
	analyzing map[*exec.Job][]*cached
}

type cached struct {
	*cache.Cache
	view        *temporaryView
	keys, paths map[string]bool
}

func (n storedName) cacheKey() string { return catalogName + "." + n.String() }

// note tells the caches under analysis that they read a name or some paths.
func (cs *caches) note(job *exec.Job, key string, paths ...string) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, entry := range cs.analyzing[job] {
		entry.keys[key] = true
		for _, path := range paths {
			entry.paths[path] = true
		}
	}
}

// find returns nil unless the name is cached, and still means the temporary view, or nil, that it meant then.
func (cs *caches) find(key string, view *temporaryView) *cached {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if entry := cs.byKey[key]; entry != nil && entry.view == view {
		return entry
	}
	return nil
}

func (cs *caches) drop(matches func(key string) bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for key, entry := range cs.byKey {
		if matches(key) {
			entry.Drop()
			delete(cs.byKey, key)
		}
	}
}

// refresh frees the rows of the caches that are stale, and of those that were made of them.
func (cs *caches) refresh(isStale func(*cached) bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	done := map[string]bool{}
	for progress := true; progress; {
		progress = false
		for key, entry := range cs.byKey {
			if !done[key] && (isStale(entry) || anyKey(done, func(stale string) bool { return entry.keys[stale] })) {
				entry.Refresh()
				done[key], progress = true, true
			}
		}
	}
}

func anyKey(set map[string]bool, holds func(string) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(set)), holds)
}

// cacheSource is the source of a cache. It is a leaf, so that all of the source is analyzed within its Analyze.
type cacheSource struct {
	algebra.Deferred
	caches *caches
	entry  *cached
}

func (s cacheSource) WithInputs(...plan.Node) plan.Node { return s }

func (s cacheSource) Analyze(analysis plan.Analysis) (plan.Node, error) {
	cs := s.caches
	job := logical.JobOf(analysis)
	cs.mu.Lock()
	outer := cs.analyzing[job]
	cs.analyzing = with(cs.analyzing, job, append(slices.Clip(outer), s.entry))
	cs.mu.Unlock()
	defer func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		cs.analyzing[job] = outer
		if outer == nil {
			delete(cs.analyzing, job)
		}
	}()
	return s.Deferred.Analyze(analysis)
}

// cacheKey is the key of what a name means now.
func (c command) cacheKey(name []string) string {
	if place, err := c.qualify(name); err == nil && c.state.views[c.viewKey(name)] == nil {
		return place.cacheKey()
	}
	return c.viewKey(name)
}

func (c command) cache(s parser.Cache) error {
	if s.Query != nil {
		view := parser.CreateView{Creation: parser.Creation{Name: s.Table, Temporary: true}, Query: s.Query}
		if err := c.createView(view); err != nil {
			return err
		}
		c.scope = c.session.scope()
	}
	t, err := c.findAny(s.Table)
	if err != nil {
		return err
	}
	key := c.cacheKey(s.Table)
	view := c.state.views[c.viewKey(s.Table)]
	if view == nil && t.database == "" {
		return fault.Unsupported("caching a path. Cache a view of it")
	}
	cs := &c.session.caches
	entry := &cached{view: view, keys: map[string]bool{key: true}, paths: map[string]bool{}}
	entry.Cache = c.session.host.Cache(cacheSource{func(job *exec.Job) (plan.Node, error) {
		now := command{scope: c.session.scope(), job: job}
		if view != nil {
			node, err := now.temporaryViewPlan(key, view)
			return now.bind(node), err
		}
		current, err := now.findStored([]string{t.database, t.name})
		if err != nil {
			return nil, err
		}
		return now.storedPlan(current)
	}, cs, entry})
	cs.mu.Lock()
	if cs.byKey[key] == nil {
		cs.byKey = with(cs.byKey, key, entry)
	}
	cs.mu.Unlock()
	if s.Lazy {
		return nil
	}
	countRows := plan.Select{Input: plan.Table{Name: s.Table}, Exprs: []expr.Expr{expr.Count("*")}}
	if _, _, err = c.collect(countRows); err != nil {
		cs.drop(func(other string) bool { return other == key })
	}
	return err
}

func (c command) uncache(s parser.Uncache) error {
	if s.Table != nil && c.state.views[c.viewKey(s.Table)] == nil {
		if _, err := c.findStored(s.Table); err != nil {
			return unless(s.IfExists, err)
		}
	}
	c.session.caches.drop(func(key string) bool { return s.Table == nil || key == c.cacheKey(s.Table) })
	return nil
}

// invalidate refreshes or drops the caches that a statement made stale, even if it failed. A kind of statement that
// is not listed here makes all caches stale.
func (c command) invalidate(statement parser.Statement, succeeded bool) {
	switch s := statement.(type) {
	case parser.Set, parser.Reset, parser.Use, parser.Declare, parser.SetVariables,
		parser.Cache, parser.Uncache, parser.Analyze,
		parser.SetProperties, parser.CreateDatabase, parser.AlterDatabase:
	case parser.Several:
		for _, insert := range s {
			c.invalidate(insert, succeeded)
		}
	case parser.InsertDirectory:
		folder, _ := c.directoryOf(s) // without one, nothing was written
		root, _, _ := strings.Cut(folder, "/{")
		c.changedAt(root)
	case parser.Insert:
		c.changed(s.Table)
	case parser.Refresh:
		c.changed(s.Table)
	case parser.AlterView:
		if succeeded {
			c.session.caches.forget(c.cacheKey(s.Name))
		}
	case parser.SetSchemaMode:
		if succeeded {
			c.session.caches.forget(c.cacheKey(s.View))
		}
	case parser.CreateView:
		c.redefined(s.Creation, s.Global, succeeded)
	case parser.CreateTable:
		c.redefined(s.Creation, false, succeeded)
	case parser.CreateFunction:
		c.session.caches.refresh(func(*cached) bool { return s.Replace })
	case parser.Rename:
		if succeeded {
			c.session.caches.forget(c.cacheKey(s.From))
		}
	case parser.Drop:
		if s.Kind == "DATABASE" && succeeded {
			prefix := catalogName + "." + c.databaseName(s.Name) + "."
			isWithin := func(key string) bool { return strings.HasPrefix(key, prefix) }
			c.session.caches.drop(isWithin)
			c.session.caches.refresh(func(entry *cached) bool { return anyKey(entry.keys, isWithin) })
		} else if (s.Kind == "TABLE" || s.Kind == "VIEW") && succeeded {
			c.session.caches.forget(c.cacheKey(s.Name))
		}
	default:
		c.session.caches.refresh(func(*cached) bool { return true })
	}
}

// reads reports whether a cache read files at, above or below a location. A glob counts as the folder that it
// starts in: logs/2024-*/a.json is logs/.
func (c command) reads(entry *cached, location string) bool {
	return anyKey(entry.paths, func(read string) bool {
		if i := strings.IndexAny(read, "*?[{"); i >= 0 {
			read = read[:strings.LastIndex(read[:i], "/")+1]
		}
		return c.overlap(read, location)
	})
}

// changed refreshes the caches that read a table, by its name or by its files.
func (c command) changed(name []string) {
	if !c.session.caches.any() {
		return
	}
	key := c.cacheKey(name)
	location := ""
	if view := c.state.views[key]; view != nil && view.files != nil {
		location = view.files.Location
	} else if t, err := c.findTable(name); err == nil {
		location = c.locate(t.Location)
	} else if c.namesPath(name) {
		location = name[1]
	}
	c.session.caches.refresh(func(entry *cached) bool {
		return entry.keys[key] || location != "" && c.reads(entry, location)
	})
}

// changedAt refreshes the caches that read a folder.
func (c command) changedAt(location string) {
	c.session.caches.refresh(func(entry *cached) bool { return c.reads(entry, location) })
}

func (c command) redefined(s parser.Creation, global, succeeded bool) {
	switch place, err := c.qualify(s.Name); {
	case !succeeded || !s.Replace || err != nil:
	case global:
		c.session.caches.forget(c.viewKey([]string{globalViews, s.Name[len(s.Name)-1]}))
	case s.Temporary:
		c.session.caches.forget(c.viewKey(s.Name))
	default:
		c.session.caches.forget(place.cacheKey())
	}
}

// forget ends the cache of a name that no longer means what it did.
func (cs *caches) forget(name string) {
	cs.refresh(func(entry *cached) bool { return entry.keys[name] })
	cs.drop(func(key string) bool { return key == name })
}

func (cs *caches) any() bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.byKey) > 0
}

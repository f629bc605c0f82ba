package frame

import (
	"io"
	"strconv"
	"strings"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
)

// Option configures an engine. Of two that set the same thing, the later wins.
type Option func(*setup)

// setup is what the options asked for.
type setup struct {
	settings   []setting
	stores     mounts.Stores
	connectors connectors
	events     *eventBus
	extensions usercode.Set
	cluster    Cluster
	catalog    catalog.Catalog
	ownProcess bool
}

type setting struct{ key, value string }

// WithSetting gives a setting, as [Engine.Set] does. The manual lists them.
func WithSetting(key, value string) Option {
	return func(s *setup) { s.settings = append(s.settings, setting{key, value}) }
}

// WithMemoryLimit sets the budget, in bytes, that all of the engine's queries share. What does not fit is spilled to
// disk. The default is most of what the machine or its cgroup allows.
func WithMemoryLimit(bytes int64) Option {
	return WithSetting(settings.MemoryKey, strconv.FormatInt(bytes, 10))
}

// WithOwnProcess says that the engine is all that the process does, as in the command keel. It then keeps Go's memory
// limit at what its own buffers leave of the budget, so that garbage is collected before the process outgrows it.
func WithOwnProcess() Option { return func(s *setup) { s.ownProcess = true } }

// WithThreads sets how many cores all of the engine's queries share. The default is GOMAXPROCS.
func WithThreads(n int) Option { return WithSetting(settings.ThreadsKey, strconv.Itoa(n)) }

// WithStore serves the URLs of a scheme, such as "s3", from the store. The scheme "" stands for plain paths.
func WithStore(scheme string, store storage.Store) Option {
	return func(s *setup) { s.stores[strings.ToLower(scheme)] = store }
}

// WithCatalog has the engine keep its databases, tables and views in the catalog, such as a Hive metastore, and not in
// its warehouse folder. The engine closes one that is an [io.Closer].
func WithCatalog(c catalog.Catalog) Option { return func(s *setup) { s.catalog = c } }

// WithEventHandler has the handler told of each job, stage and task. It is called for one event at a time, from the
// engine's own goroutines, so it must be quick and must not use the engine.
func WithEventHandler(handler func(eventlog.Event)) Option {
	return func(s *setup) { s.events.handlers = append(s.events.handlers, handler) }
}

// WithWarningHandler has the handler told of what does not stop a job, such as a hint that could not be followed.
// It is called as an event handler is. Without one, warnings go only to the event log.
func WithWarningHandler(handler func(message string)) Option {
	return WithEventHandler(func(event eventlog.Event) {
		if event.Event == warningEvent {
			handler(event.Message)
		}
	})
}

// WithEventLog writes each event to w as it happens, as a line of JSON. If a write fails, the log ends there, queries
// go on, and [Engine.Close] returns the error.
func WithEventLog(w io.Writer) Option {
	return func(s *setup) { s.events.addLog(w) }
}

package frame

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
)

const warningEvent = "warning"

// Named returns a context whose actions have a name and labels in the event log, and so in reports.
func Named(ctx context.Context, name string, labels map[string]string) context.Context {
	return exec.Named(ctx, name, labels)
}

// eventBus gives events to the handlers, one at a time.
type eventBus struct {
	mu       sync.Mutex
	handlers []func(eventlog.Event)
	logged   bool
	logErr   error
}

func (b *eventBus) publish(event eventlog.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, handle := range b.handlers {
		handle(event)
	}
}

func (b *eventBus) addLog(w io.Writer) {
	lines := json.NewEncoder(w)
	failed := false
	lines.SetEscapeHTML(false)
	b.logged = true
	b.handlers = append(b.handlers, func(event eventlog.Event) {
		if failed {
			return
		}
		if err := lines.Encode(event); err != nil {
			failed = true
			b.logErr = fmt.Errorf("writing the event log: %w", err)
		}
	})
}

func (b *eventBus) err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.logErr
}

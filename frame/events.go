package frame

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/keel/keel/exec"
)

const warningEvent = "warning"

// eventBus gives events to the handlers, one at a time.
type eventBus struct {
	mu       sync.Mutex
	handlers []func(exec.Event)
	logErr   error
}

func (b *eventBus) publish(event exec.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, handle := range b.handlers {
		handle(event)
	}
}

func (b *eventBus) addLog(w io.Writer) {
	lines, failed := json.NewEncoder(w), false
	lines.SetEscapeHTML(false)
	b.handlers = append(b.handlers, func(event exec.Event) {
		if failed {
			return
		}
		if err := lines.Encode(event); err != nil {
			failed, b.logErr = true, fmt.Errorf("writing the event log: %w", err)
		}
	})
}

func (b *eventBus) err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.logErr
}

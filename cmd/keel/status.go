package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/keel/keel/eventlog"
)

// quietPeriod keeps quick jobs from flashing a bar.
const quietPeriod = 500 * time.Millisecond

// status prints warnings and, to a terminal only, the progress of the running stage.
type status struct {
	to         *os.File
	isTerminal bool

	mu       sync.Mutex
	stage    eventlog.Event
	finished int
	// quietUntil is moved by each job and each write to standard output.
	quietUntil time.Time
	bar        *progressbar.ProgressBar
}

func newStatus(to *os.File) *status {
	return &status{to: to, isTerminal: term.IsTerminal(int(to.Fd()))}
}

func (s *status) handle(event eventlog.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch event.Event {
	case "warning":
		s.clear()
		_, _ = fmt.Fprintf(s.to, "keel: warning: %s\n", event.Message)
	case "job_start":
		s.quietUntil = time.Now().Add(quietPeriod)
	case "stage_start":
		s.clear()
		s.stage, s.finished = event, 0
	case "task":
		s.finished++
		s.draw()
	case "stage_end", "job_end":
		s.clear()
	}
}

func (s *status) draw() {
	if !s.isTerminal || s.finished >= s.stage.Tasks || time.Now().Before(s.quietUntil) {
		return
	}
	if s.bar == nil {
		s.bar = progressbar.NewOptions(s.stage.Tasks,
			progressbar.OptionSetWriter(s.to),
			progressbar.OptionSetDescription(fmt.Sprintf("stage %d, %s", s.stage.Stage, s.stage.Name)),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
	_ = s.bar.Set(s.finished) // a job does not fail for its progress bar
}

func (s *status) clear() {
	if s.bar != nil {
		_ = s.bar.Clear()
		s.bar = nil
	}
}

// above returns a writer that takes the bar off the screen before it writes.
func (s *status) above(out *os.File) io.Writer {
	if !s.isTerminal || !term.IsTerminal(int(out.Fd())) {
		return out
	}
	return aboveStatus{s, out}
}

type aboveStatus struct {
	status *status
	out    io.Writer
}

func (a aboveStatus) Write(p []byte) (int, error) {
	a.status.mu.Lock()
	defer a.status.mu.Unlock()
	a.status.clear()
	a.status.quietUntil = time.Now().Add(quietPeriod)
	return a.out.Write(p)
}

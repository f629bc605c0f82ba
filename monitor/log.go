// Package monitor turns event logs into a report that shows where a job's time went.
//
// Give an engine frame.WithEventLog, read what it wrote with [ReadLog], and draw one or more logs with [WriteHTML] or
// [WriteSVG]. The package links fonts, so a program that only records events should not import it.
package monitor

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/base/list"
)

// logVersion is the latest version of the event log that can be read.
const logVersion = 1

// Log is the events of one engine.
type Log struct {
	name string
	jobs []*job
	// notes are warnings that belong to no job.
	notes []string
	// last is the time of the latest event.
	last int64
}

// span is a time, in Unix microseconds.
type span struct{ start, end int64 }

func (s span) micros() int64 { return max(s.end-s.start, 0) }

// part is a job or a stage. One that the log does not see end is unfinished.
type part struct {
	span
	Number   int64
	Name     string
	Failure  string
	finished bool
}

type job struct {
	part
	eventlog.Grant
	Labels   map[string]string
	warnings []string
	stages   []*stage
}

type stage struct {
	part
	planned int
	Steps   []eventlog.Step
	joins   []eventlog.JoinReport
	tasks   []task
}

type task struct {
	span
	eventlog.TaskReport
}

// ReadLog reads JSON Lines, and gives the log a name for the report. It ignores a last line that is cut, as a killed
// job leaves it.
func ReadLog(name string, r io.Reader) (*Log, error) {
	l, byNumber := &Log{name: name}, map[int64]*job{}
	lines := bufio.NewReader(r)
	for number := 1; ; number++ {
		line, readErr := lines.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return nil, fmt.Errorf("reading %s: %w", name, readErr)
		}
		var event eventlog.Event
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch err := json.Unmarshal(line, &event); {
		case len(line) == 0, err != nil && readErr != nil && line[0] == '{':
		case err != nil || event.Version < 1:
			return nil, fmt.Errorf("line %d of %s is no event of Keel's. --events writes those", number, name)
		case event.Version > logVersion:
			return nil, fmt.Errorf("%s is an event log of version %d, and this Keel reads up to %d",
				name, event.Version, logVersion)
		default:
			l.add(byNumber, event)
		}
		if readErr != nil {
			l.close()
			return l, nil
		}
	}
}

func (l *Log) add(byNumber map[int64]*job, event eventlog.Event) {
	l.last = max(l.last, event.StartMicros, event.EndMicros)
	at, j := span{event.StartMicros, event.EndMicros}, byNumber[event.Job]
	switch {
	case event.Event == "job_start":
		j = &job{
			part:  part{span: at, Number: event.Job, Name: event.Name},
			Grant: *cmp.Or(event.Grant, &eventlog.Grant{}), Labels: event.Labels,
		}
		l.jobs = append(l.jobs, j)
		byNumber[event.Job] = j
	case event.Event == "warning" && j == nil:
		l.notes = append(l.notes, event.Message)
	case j == nil:
	case event.Event == "warning":
		j.warnings = append(j.warnings, event.Message)
	case event.Event == "job_end":
		j.end, j.Failure, j.finished = at.end, event.Message, true
	case event.Event == "stage_start":
		j.Grant = *cmp.Or(event.Grant, &j.Grant)
		j.stages = append(j.stages, &stage{
			part:    part{span: at, Number: event.Stage, Name: event.Name},
			planned: event.Tasks, Steps: event.Steps, joins: event.Joins,
		})
	default:
		j.addToStage(event, at)
	}
}

func (j *job) addToStage(event eventlog.Event, at span) {
	for _, s := range slices.Backward(j.stages) {
		switch {
		case s.Number != event.Stage:
			continue
		case event.Event == "stage_end":
			s.end, s.Failure, s.finished = at.end, event.Message, true
			s.Steps = event.Steps
		case event.Event == "task" && event.TaskReport != nil:
			s.tasks = append(s.tasks, task{at, *event.TaskReport})
		}
		return
	}
}

// close ends what is unfinished with the log.
func (l *Log) close() {
	for _, j := range l.jobs {
		if !j.finished {
			j.end = l.last
		}
		for _, s := range j.stages {
			if !s.finished {
				s.end = j.end
			}
		}
	}
}

// busy returns the core-microseconds of the stage's tasks.
func (s *stage) busy() (micros int64) {
	for _, t := range s.tasks {
		micros += t.micros()
	}
	return micros
}

// rows is what a task is measured by: the rows that it joined, or else those that it read.
func (t task) rows() int64 {
	if t.RowsJoined != nil {
		return *t.RowsJoined
	}
	return t.RowsIn
}

// spread is the least, the median and the greatest of some amounts.
type spread struct{ least, median, most, total int64 }

func (s *stage) spread(amount func(task) int64) (all spread) {
	amounts := slices.Sorted(slices.Values(list.Map(s.tasks, amount)))
	if len(amounts) > 0 {
		all = spread{least: amounts[0], median: amounts[len(amounts)/2], most: amounts[len(amounts)-1]}
	}
	for _, amount := range amounts {
		all.total += amount
	}
	return all
}

package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"slices"
	"time"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/physical/host"
	"github.com/keel/keel/types"
)

// envelope is what each task of a wave is given, beside its blocks.
type envelope struct {
	// Name is the stage's, and Work is for [physical.Runner.RunTask].
	Name string
	Work []byte
	// FirstProducer is added to a task's number, where several waves fill one exchange.
	FirstProducer int
	Settings      map[string]string
	// Folder is the client's working folder, against which paths are meant.
	Folder string
}

// report is what a task tells the client. Spark hands on that of one attempt.
type report struct {
	Task                   int
	StartMicros, EndMicros int64
	eventlog.TaskReport
	Warnings []string
	// Sizes has those of the partitions that it sent rows to, and PackedBytes is the data of their blocks.
	Sizes       map[int]shuffle.Size
	PackedBytes int64
	Result      []byte
}

func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(value)
	return out.Bytes(), err
}

func decode(data []byte, into any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(into) }

// task is one run of a part of a stage, on one core of an executor. It implements [physical.Executor].
type task struct {
	envelope
	report
	job   *exec.Job
	inbox *inbox
	// emit sends a block, whose data it may not keep.
	emit func(block) error
	// stage is the number of the wave's stage among those that the task's own job runs.
	stage int64
}

func newTask(encoded []byte, emit func(block) error) (*task, error) {
	t := &task{report: report{StartMicros: time.Now().UnixMicro()}, emit: emit}
	return t, decode(encoded, &t.envelope)
}

// run starts an engine with the options, takes the task's blocks from receive, and emits its rows and then its report.
func (t *task) run(ctx context.Context, options []frame.Option, receive func(use func(block) error) error) error {
	var here host.Engine
	options = append(slices.Clip(options), frame.WithEventHandler(t.note),
		frame.WithCluster(host.NewCluster(func(e host.Engine) (host.Connect, func() error, error) {
			here = e
			return nil, nil, nil
		})))
	for key, value := range t.Settings {
		options = append(options, frame.WithSetting(key, value))
	}
	engine, err := frame.NewEngine(options...)
	if err != nil {
		return err
	}
	defer engine.Close()
	err = here.Job(ctx, "a task", func(job *exec.Job) (err error) {
		t.job, t.inbox = job, newInbox(job)
		if err := receive(t.accept); err != nil {
			return err
		}
		if err := t.inbox.seal(); err != nil {
			return err
		}
		t.Result, err = here.Runner.RunTask(job, t.Work, t.Task, t)
		return err
	})
	if err != nil {
		return err
	}
	t.EndMicros = time.Now().UnixMicro()
	data, err := encode(t.report)
	if err != nil {
		return err
	}
	return t.emit(block{port: controlPort, data: data})
}

func (t *task) accept(b block) error {
	if b.port == controlPort {
		t.Task = b.bucket
		return nil
	}
	return t.inbox.add(b)
}

// Receive implements [physical.Executor].
func (t *task) Receive(input int, columnTypes []types.Type, partitions int, pieces []shuffle.Piece) (
	*shuffle.Store, map[shuffle.Piece]shuffle.Slice, error,
) {
	return t.inbox.unpack(input, columnTypes, partitions, pieces)
}

// note adds up what the task's own job reports.
func (t *task) note(event eventlog.Event) {
	switch local := event.TaskReport; {
	case event.Event == "warning":
		t.Warnings = append(t.Warnings, event.Message)
	case event.Event == "stage_start" && event.Name == t.Name:
		t.stage = event.Stage
	case local != nil:
		t.SpilledBytes += local.SpilledBytes
		t.MemoryBytes = max(t.MemoryBytes, local.MemoryBytes)
		if local.RowsJoined != nil {
			t.RowsJoined = new(*cmp.Or(t.RowsJoined, new(int64)) + *local.RowsJoined)
		}
		if event.Stage == t.stage {
			t.RowsIn += local.RowsIn
			t.RowsOut += local.RowsOut
		}
	}
}

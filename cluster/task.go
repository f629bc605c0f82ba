package cluster

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/host"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/operator"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// stage is what each task of a stage is given, beside its blocks.
type stage struct {
	Plan   plan.Node
	Outlet outlet
	// FirstProducer is added to a task's number, where several stages fill one exchange.
	FirstProducer int
	Settings      map[string]string
	// Folder is the client's working folder, against which paths are meant.
	Folder string
}

// outlet is where a task's rows go. If nothing is set, they are counted.
type outlet struct {
	Route  *routing
	Sample *sampling
	Write  *output.Task
}

// report is what a task tells the client. Spark hands on that of one attempt.
type report struct {
	Task                   int
	StartMicros, EndMicros int64
	eventlog.TaskReport
	Warnings []string

	// Sizes has those of the buckets of each port.
	Sizes  map[int]map[int]bucketSize
	Heavy  []heavyKey
	Counts map[int]int64
	Groups []sampledGroup
	Files  []output.Staged
}

var serving atomic.Bool

// gracePeriod is how long a killed task has to clear up. A user's function may never return.
const gracePeriod = 3 * time.Second

// failureMark comes before a failed task's error, which Spark hands on as text.
const failureMark = "KEEL-FAILURE:"

// Serve runs one task and exits, if a cluster started the program. Otherwise it returns at once. Call it first in main,
// with the options that give the engine its stores and extensions.
func Serve(options ...frame.Option) {
	if serving.Store(true); os.Getenv("KEEL_CLUSTER_TASK") == "" {
		return
	}
	// What a user's code prints must not get among the blocks.
	blocks := os.Stdout
	os.Stdout = os.Stderr
	if err := serveTask(bufio.NewReaderSize(os.Stdin, 1<<20), blocks, options); err != nil {
		known, ok := errors.AsType[*fault.Error](err)
		if !ok {
			known = &fault.Error{Class: "CLUSTER_TASK_FAILED", Message: err.Error()}
		}
		text := fmt.Sprint(known.Class, " ", known.Message)
		fmt.Fprintf(os.Stderr, "\n%s%s.\n", failureMark, base64.RawURLEncoding.EncodeToString([]byte(text[:min(len(text), 900)])))
		os.Exit(1)
	}
	os.Exit(0)
}

var failure = regexp.MustCompile(failureMark + `([\w-]+)\.`)

// taskFailure returns the error of the task that failed a stage, or else Spark's.
func taskFailure(err error) error {
	if match := failure.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		text, _ := base64.RawURLEncoding.DecodeString(match[1]) // what was decoded is still worth showing
		class, message, _ := strings.Cut(strings.ToValidUTF8(string(text), ""), " ")
		return fault.New(class, "%s", message)
	}
	return err
}

// task is one run of a stage's plan, on one core of an executor.
type task struct {
	stage
	report
	engine host.Engine
	job    *exec.Job
	// outboxes are keyed by their ports.
	outboxes map[int]*outbox
	out      *blockWriter
}

func serveTask(in *bufio.Reader, out io.Writer, options []frame.Option) error {
	t := &task{report: report{StartMicros: time.Now().UnixMicro()}, outboxes: map[int]*outbox{}, out: newBlockWriter(out)}
	var size uint64
	if err := binary.Read(in, binary.LittleEndian, &size); err != nil {
		return err
	}
	encoded := make([]byte, size)
	if _, err := io.ReadFull(in, encoded); err != nil {
		return err
	}
	// The options make the user's types known, and the stage says how the engine is to be set.
	known, err := frame.NewEngine(options...)
	if err == nil {
		err = errors.Join(known.Close(), decode(encoded, &t.stage))
	}
	if err != nil {
		return err
	}
	_ = os.Chdir(t.Folder) // without it, only a relative path fails
	for key, value := range t.Settings {
		options = append(options, frame.WithSetting(key, value))
	}
	here := host.NewCluster(func(e host.Engine) (host.Runner, func() error, error) {
		t.engine = e
		return e.Local, func() error { return nil }, nil
	})
	engine, err := frame.NewEngine(append(options, frame.WithEventHandler(t.note), frame.WithCluster(here))...)
	if err != nil {
		return err
	}
	defer engine.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	return t.engine.Job(ctx, "a task", func(job *exec.Job) error {
		t.job = job
		received, err := t.receive(in)
		if err != nil {
			return err
		}
		// The input ends when Spark kills the task.
		go func() {
			_, _ = io.Copy(io.Discard, in)
			cancel()
			time.Sleep(gracePeriod)
			os.Exit(1)
		}()
		if err := t.run(received); err != nil {
			return err
		}
		received.close()
		return t.finish()
	})
}

func (t *task) note(event eventlog.Event) {
	if event.Event == "warning" {
		t.Warnings = append(t.Warnings, event.Message)
	} else if local := event.TaskReport; local != nil {
		t.SpilledBytes, t.MemoryBytes = t.SpilledBytes+local.SpilledBytes, max(t.MemoryBytes, local.MemoryBytes)
		if local.RowsJoined != nil {
			t.RowsJoined = new(*cmp.Or(t.RowsJoined, new(int64)) + *local.RowsJoined)
		}
	}
}

func (t *task) receive(in io.Reader) (*inbox, error) {
	received := newInbox(t.job)
	err := connect.ReadRecords(in, func(record arrow.Record) error {
		return eachBlock(record, func(b block) error {
			if b.port == controlPort {
				t.Task = b.bucket
				return nil
			}
			t.RowsIn += sizeOfRows(b.data).Rows
			return received.add(b)
		})
	})
	return received, cmp.Or(err, received.seal())
}

func (t *task) run(received *inbox) (err error) {
	root := plan.Rewrite(t.Plan, func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case feed:
			return received.scan(n)
		case renumbered:
			return n.forTask(t.Task)
		case divert:
			n.task = t
			return n
		case shipped:
			a := &arrived{shipped: n}
			var failed error
			a.source, failed = t.engine.Local.Receive(t.job, n.Receiver, n.Data)
			err = cmp.Or(err, failed)
			return scanOf(a, n.Columns)
		}
		return node
	})
	if err != nil {
		return err
	}
	runner := counting{t.engine.Local, t}
	switch o := t.Outlet; {
	case o.Route != nil:
		box := t.newOutbox(0, *o.Route, root.Output())
		if o.Route.By != nil && (assign.IsSequential(*o.Route.By) || isPositional(o.Route.By.Exprs())) {
			root = physical.Arranged{Input: root, InSequence: true}
		}
		return runner.Run(t.job, root, box.sink())
	case o.Sample != nil:
		s := newSampler(t.job, *o.Sample, root.Output(), t.Task)
		err := runner.Run(t.job, root, s)
		t.Groups = s.result()
		return err
	case o.Write != nil:
		t.Files, err = o.Write.Stage(t.job, runner, root, func(schema types.Schema) (output.Format, error) {
			return t.engine.NewFormat(t.job, o.Write.Format, o.Write.Options, schema)
		})
		return err
	}
	sizes, err := t.engine.Local.PartitionSizes(t.job, root)
	t.Counts = map[int]int64{}
	for partition, rows := range sizes {
		if t.RowsOut += rows; rows > 0 {
			t.Counts[partition] = rows
		}
	}
	return err
}

// counting notes the rows that a task's plan gives.
type counting struct {
	planning.Runner
	task *task
}

func (c counting) Run(job *exec.Job, root plan.Node, sink exec.Sink) error {
	meter := &operator.Meter{}
	err := c.Runner.Run(job, physical.Arranged{Input: root, Meter: meter}, sink)
	c.task.RowsOut = meter.Rows.Load()
	return err
}

// finish sends the last of the rows, and the report.
func (t *task) finish() error {
	t.Sizes = map[int]map[int]bucketSize{}
	for port, box := range t.outboxes {
		if port == 0 {
			t.Heavy = box.heavy.heaviest()
		}
		if err := box.send(); err != nil {
			return err
		}
		t.Sizes[port] = box.sent
		for _, size := range box.sent {
			t.ShuffledBytes += size.Bytes
		}
	}
	t.EndMicros = time.Now().UnixMicro()
	data, err := encode(t.report)
	if err != nil {
		return err
	}
	return errors.Join(t.out.write(block{port: controlPort, data: data}), t.out.close())
}

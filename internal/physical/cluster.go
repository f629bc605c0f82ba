package physical

import (
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Cluster runs one job's tasks in other processes, and moves rows between them. It knows nothing of plans.
type Cluster interface {
	Capacity() Capacity
	// NewRows returns an empty exchange, for waves to fill. If it is for the client, the executors do not keep it.
	NewRows(columnTypes []types.Type, partitions int, forClient bool) (shuffle.Rows, error)
	// Run has [Runner.RunTask] called for each task of a wave. It gives done the result of one attempt at each, and
	// returns their events.
	Run(wave Wave, done func(result []byte) error) ([]eventlog.Event, error)
	// Fetch brings the rows of an exchange to this process.
	Fetch(rows shuffle.Rows) (*shuffle.Store, error)
	// HasLost reports whether rows that outlived their job are gone.
	HasLost(rows shuffle.Rows) bool
}

// Wave is tasks of one stage that may run at once.
type Wave struct {
	Name string
	// Work is what every task is sent.
	Work []byte
	// Reads has, for each task, the pieces that it reads of each of Inputs.
	Inputs []shuffle.Rows
	Reads  []map[int][]shuffle.Piece
	// Into, if set, gets the rows that the tasks give, after those of earlier waves.
	Into shuffle.Rows
}

// Executor is a task's end of a [Cluster].
type Executor interface {
	// Receive returns a store with the given pieces of an input, and where each lies in it. The order of a piece's rows
	// is the same in every task that gets it.
	Receive(input int, columnTypes []types.Type, partitions int, pieces []shuffle.Piece) (
		*shuffle.Store, map[shuffle.Piece]shuffle.Slice, error)
	// Send hands on the task's rows. The hot partitions are likely to be cut into pieces.
	Send(rows *shuffle.Store, hot map[int]bool) error
}

// work is a wave as its tasks get it.
type work struct {
	Stage *stage
	Tasks []task
	// FirstTask counts the tasks of earlier waves, and Marks has what those found.
	FirstTask int
	Marks     map[int]join.Marks
}

// clusterRunner runs stages on a cluster.
type clusterRunner struct {
	Cluster
	job *exec.Job
}

func (c clusterRunner) fetch(rows shuffle.Rows) (*shuffle.Store, error) { return c.Fetch(rows) }
func (c clusterRunner) hasLost(rows shuffle.Rows) bool                  { return c.HasLost(rows) }

func (c clusterRunner) run(s *stage) (_ *outcome, err error) {
	result := newOutcome()
	if to, ok := s.Sink.(exchangeSink); ok {
		if result.rows, err = c.NewRows(to.types(s.Columns), to.Partitions, to.ForClient); err != nil {
			return nil, err
		}
	}
	first := 0
	for _, tasks := range s.cut(c.Capacity()) {
		if err := c.runWave(work{Stage: s, Tasks: tasks, FirstTask: first, Marks: result.Marks}, result); err != nil {
			return nil, err
		}
		first += len(tasks)
	}
	return result, nil
}

func (c clusterRunner) runWave(w work, result *outcome) error {
	encoded, err := encode(w)
	if err != nil {
		return errNotShipped(w.Stage.culprit(), err)
	}
	wave := Wave{Name: w.Stage.Name, Work: encoded, Into: result.rows,
		Inputs: list.Map(w.Stage.inputs(), func(in *input) shuffle.Rows { return in.rows }),
		Reads:  list.Map(w.Tasks, func(t task) map[int][]shuffle.Piece { return t.Reads })}
	capacity, listed := c.Capacity(), listSteps(wave.Name, w.Stage.Root, true)
	logged := exec.RemoteStage{Name: wave.Name, Tasks: len(w.Tasks), Joins: listed.joins, Steps: listed.steps,
		Grant: eventlog.Grant{Threads: capacity.Cores, MemoryLimitBytes: int64(capacity.Cores) * capacity.Process.Budget}}
	return c.job.RunRemote(logged, func() ([]eventlog.Event, error) {
		return c.Run(wave, func(encoded []byte) error {
			var found outcome
			if err := decode(encoded, &found); err != nil {
				return err
			}
			result.add(&found)
			return nil
		})
	})
}

// taskRun is a task in the process that runs it.
type taskRun struct {
	task
	// siblings counts the tasks of its wave.
	siblings int
	marks    map[int]join.Marks
}

// RunTask runs the task of a wave that has the number, and returns its result for the client.
func (r Runner) RunTask(job *exec.Job, wave []byte, number int, executor Executor) (_ []byte, err error) {
	var w work
	if err := decode(wave, &w); err != nil {
		return nil, err
	}
	t := &taskRun{task: w.Tasks[number], siblings: len(w.Tasks), marks: w.Marks}
	job.Task = w.FirstTask + number
	for i, in := range w.Stage.inputs() {
		if in.rows, in.pieces, err = executor.Receive(i, in.Types, in.Partitions, t.Reads[i]); err != nil {
			return nil, err
		}
	}
	found, err := localRunner{r, job}.runPart(w.Stage, t)
	if err != nil {
		return nil, err
	}
	for _, in := range w.Stage.inputs() {
		in.rows.Close()
	}
	if found.rows != nil {
		if err := executor.Send(found.rows.(*shuffle.Store), found.Heavy.HotPartitions()); err != nil {
			return nil, err
		}
	}
	return encode(found)
}

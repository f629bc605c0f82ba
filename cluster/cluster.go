// Package cluster runs an engine's jobs on the executors of an Apache Spark cluster, through Spark Connect.
//
// Use it when a job outgrows one machine; a job that fits one is faster there. A program changes two lines:
//
//	cluster.Serve(options...) // first in main
//	engine, err := frame.NewEngine(append(options, frame.WithCluster(cluster.Spark("sc://host:15002")))...)
//
// Plans are the same as on one machine, and this package makes none. It ships the program's own binary and each stage's
// tasks, turns rows into blocks, and has Spark schedule the tasks, move the blocks and retry.
package cluster

import (
	"context"
	"maps"
	"os"
	"strconv"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/physical/host"
	"github.com/keel/keel/types"
)

// Spark returns the cluster behind a Spark Connect server, for [frame.WithCluster]. The address is as for Spark's own
// clients: sc://HOST:PORT/;use_ssl=true;token=TOKEN. The first job connects.
func Spark(address string) frame.Cluster {
	return host.NewCluster(func(host.Engine) (host.Connect, func() error, error) {
		if !serving.Load() {
			return nil, nil, fault.New("CLUSTER_NOT_SERVED",
				"a program that uses a cluster must start its main with cluster.Serve, or each executor would run all of it")
		}
		client, err := connect.Open(address)
		if err != nil {
			return nil, nil, err
		}
		s := &server{client: client}
		return func(job *exec.Job) (physical.Cluster, error) {
			current, err := s.session(job)
			if err != nil {
				return nil, err
			}
			// A task costs about a quarter of a second.
			const leastTaskBytes = 4 << 20
			return newDispatcher(job, current, current.cores, leastTaskBytes), nil
		}, s.close, nil
	})
}

// executors is what runs tasks and keeps their blocks: a session of Spark's, or this process.
type executors interface {
	// run runs the tasks of a wave, and gives use their reports. If the wave is kept, it returns the name under which the
	// executors have its other blocks, even with an error. Otherwise use gets those too.
	run(ctx context.Context, w wave, use func(block) error) (kept string, err error)
	// read gives use the blocks that a wave left.
	read(ctx context.Context, kept string, use func(block) error) error
	drop(kept []string)
}

// wave is a [physical.Wave] as blocks and routes.
type wave struct {
	// envelope is what each task gets beside its blocks.
	envelope []byte
	tasks    int
	// routes has one for each port that any task reads.
	routes []route
	isKept bool
	// dropAtEnd has something else that the executors keep dropped when the job ends.
	dropAtEnd func(kept string)
}

// dispatcher implements [physical.Cluster], for one job.
type dispatcher struct {
	job       *exec.Job
	executors executors
	capacity  physical.Capacity
	exchanges []*exchange
	scratch   []string
	warned    []string
}

func newDispatcher(job *exec.Job, e executors, cores int, leastTaskBytes int64) *dispatcher {
	eachTask := exec.Resources{Budget: job.Settings.ClusterTaskMemory, Threads: 1}
	d := &dispatcher{job: job, executors: e,
		capacity: physical.Capacity{Process: eachTask, Cores: cores, LeastTaskBytes: leastTaskBytes}}
	// Spark computes lost blocks again from those that they were made of, so none is dropped before the job ends.
	job.Defer(func() {
		kept := d.scratch
		for _, e := range d.exchanges {
			if !e.outlives {
				kept = append(kept, e.kept...)
			}
		}
		e.drop(kept)
	})
	return d
}

func (d *dispatcher) Capacity() physical.Capacity { return d.capacity }

func (d *dispatcher) HasLost(rows shuffle.Rows) bool {
	return rows.(*exchange).executors != d.executors
}

func (d *dispatcher) NewRows(columnTypes []types.Type, partitions int, forClient bool) (shuffle.Rows, error) {
	if err := checkDepth(columnTypes); err != nil {
		return nil, err
	}
	e := &exchange{executors: d.executors, columnTypes: columnTypes, sizes: make([]shuffle.Size, partitions)}
	if forClient {
		e.arrived = newInbox(d.job)
	}
	d.exchanges = append(d.exchanges, e)
	return e, nil
}

func (d *dispatcher) Fetch(rows shuffle.Rows) (*shuffle.Store, error) {
	e := rows.(*exchange)
	arrived := e.arrived
	if arrived == nil {
		arrived = newInbox(d.job)
		for _, kept := range e.kept {
			if err := d.executors.read(d.job.Context(), kept, arrived.add); err != nil {
				return nil, err
			}
		}
	}
	defer arrived.close()
	if err := arrived.seal(); err != nil {
		return nil, err
	}
	store, _, err := arrived.unpack(rowsPort, e.columnTypes, len(e.sizes), []shuffle.Piece{physical.Everything})
	return store, err
}

func (d *dispatcher) Run(w physical.Wave, done func(result []byte) error) ([]eventlog.Event, error) {
	into, _ := w.Into.(*exchange)
	sent, err := d.waveOf(w, into)
	if err != nil {
		return nil, err
	}
	var reports []report
	kept, err := d.executors.run(d.job.Context(), sent, func(b block) error {
		if b.port != controlPort {
			return into.arrived.add(b)
		}
		var r report
		if err := decode(b.data, &r); err != nil {
			return err
		}
		if into != nil {
			into.count(r)
		}
		result := r.Result
		r.Sizes, r.Result = nil, nil // they would take memory for tasks times partitions
		reports = append(reports, r)
		return done(result)
	})
	if kept != "" {
		into.kept = append(into.kept, kept)
	}
	if err == nil && len(reports) != sent.tasks {
		err = fault.New("CLUSTER_FAILED", "%d of a stage's %d tasks reported", len(reports), sent.tasks)
	}
	return d.eventsOf(reports), taskFailure(err)
}

func (d *dispatcher) waveOf(w physical.Wave, into *exchange) (sent wave, err error) {
	sent = wave{tasks: len(w.Reads), isKept: into != nil && into.arrived == nil}
	sent.dropAtEnd = func(kept string) { d.scratch = append(d.scratch, kept) }
	for port, rows := range w.Inputs {
		reads := list.Map(w.Reads, func(reads map[int][]shuffle.Piece) []shuffle.Piece { return reads[port] })
		if r, isRead := newRoute(port, rows.(*exchange), reads); isRead {
			sent.routes = append(sent.routes, r)
		}
	}
	e := envelope{Name: w.Name, Work: w.Work, Settings: d.taskSettings()}
	if into != nil {
		e.FirstProducer = into.producers
	}
	if e.Folder, err = os.Getwd(); err != nil {
		return sent, err
	}
	sent.envelope, err = encode(e)
	return sent, err
}

// taskSettings are the job's, but for the resources.
func (d *dispatcher) taskSettings() map[string]string {
	all := d.job.Settings.All()
	maps.DeleteFunc(all, func(key, _ string) bool {
		return key == "keel.spill.folder" || key == "keel.cluster.binary"
	})
	all[settings.ThreadsKey] = "1"
	all[settings.MemoryKey] = strconv.FormatInt(d.capacity.Process.Budget, 10)
	return all
}

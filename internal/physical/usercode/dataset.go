package usercode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Scan returns the node that reads a user's dataset.
func Scan(own exec.Dataset) plan.Node {
	return algebra.Deferred(func(*exec.Job) (plan.Node, error) {
		d, err := Dataset(own)
		return plan.Scan{Dataset: d}, err
	})
}

// Dataset puts a user's dataset under guard.
func Dataset(own exec.Dataset) (exec.Dataset, error) {
	d := &dataset{own: own, name: "the source " + portable.Box{Value: own}.Name()}
	return d, Guard(d.name, func() error {
		d.schema = own.Schema()
		return nil
	})
}

type dataset struct {
	own    exec.Dataset
	name   string
	schema types.Schema
}

func (d *dataset) Schema() types.Schema { return d.schema }
func (d *dataset) String() string       { return d.name }

// A source that does not tell its size is taken to be this large for each partition, so that it is not broadcast.
const assumedRows, assumedRowBytes = 1 << 20, 64

func (d *dataset) Scan(job *exec.Job, request plan.ScanRequest) (scan exec.Scan, err error) {
	err = Guard(d.name, func() (err error) {
		scan, err = d.own.Scan(job, request)
		if err == nil && (scan.Partitions < 0 || scan.Partitions > settings.MaxPartitions) {
			err = fmt.Errorf("it has %d partitions, and may have up to %d", scan.Partitions, settings.MaxPartitions)
		}
		return err
	})
	if err != nil {
		return scan, err
	}
	scan.Rule = cmp.Or(scan.Rule, "as the source says")
	scan.Rows = cmp.Or(scan.Rows, int64(scan.Partitions)*assumedRows)
	scan.Bytes = cmp.Or(scan.Bytes, scan.Rows*assumedRowBytes)
	scan.Source, err = guardSource(d.name, scan.Source, list.Pick(d.schema, request.Fields), scan.Partitions)
	return scan, err
}

var _ = portable.Declare(&guardedSource{})

// guardedSource is a user's source, as plain data.
type guardedSource struct {
	Name       string
	Source     portable.Box
	Schema     types.Schema
	Partitions []int
}

func guardSource(name string, source exec.Source, schema types.Schema, partitions int) (exec.Source, error) {
	g := &guardedSource{Name: name, Source: portable.Box{Value: source}, Schema: schema}
	return g, Guard(name, func() error {
		g.Partitions = source.Morsels()
		if at := slices.IndexFunc(g.Partitions, func(p int) bool { return p < 0 || p >= partitions }); at >= 0 {
			return fmt.Errorf("it has a morsel in partition %d, and there are %d", g.Partitions[at], partitions)
		}
		return nil
	})
}

// Ship implements [exec.Shipper].
func (g *guardedSource) Ship() (receiver string, data []byte, err error) { return portable.Ship(g) }

func (g *guardedSource) Morsels() []int { return g.Partitions }

func (g *guardedSource) Open(w *exec.Worker) (exec.Reader, error) {
	out := newOutput(w, g.Schema, nil)
	var reader exec.Reader
	err := Guard(g.Name, func() (err error) {
		reader, err = portable.As[exec.Source](g.Source).Open(w)
		return err
	})
	return exec.ReadFunc(func(morsel int, next exec.Consumer) error {
		out.next = next
		return out.call(g.Name, func() error { return reader.Read(morsel, out) })
	}), err
}

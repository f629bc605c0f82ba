package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// partitioned is the dataset of a table with partitions. It lists nothing until it knows a scan's filters, and then
// only the partitions that pass them, so that a day of a huge table costs no more than a small table.
type partitioned struct {
	c             command
	t             table
	withFileNames bool

	mu sync.Mutex
	// listed has the files of each set of partitions that was asked for, by their keys.
	listed map[string]*dataset.Dataset
}

func newPartitioned(c command, t table) *partitioned {
	return &partitioned{c: c, t: t, listed: map[string]*dataset.Dataset{}}
}

func (p *partitioned) String() string { return p.t.Format + " " + p.c.locate(p.t.Location) }

// Schema implements [exec.Dataset].
func (p *partitioned) Schema() types.Schema {
	if p.withFileNames {
		return append(p.t.schema(), dataset.FileNameField)
	}
	return p.t.schema()
}

// WithFileNames is like [dataset.Dataset.WithFileNames].
func (p *partitioned) WithFileNames() exec.Dataset {
	wider := newPartitioned(p.c, p.t)
	wider.withFileNames = true
	return wider
}

// Scan implements [exec.Dataset].
func (p *partitioned) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	files, err := p.list(job, request)
	if err != nil {
		return exec.Scan{}, err
	}
	return files.Scan(job, request)
}

func (p *partitioned) in(job *exec.Job) command {
	c := p.c
	c.job = job
	return c
}

// choose returns the partitions that pass a request's filters, and whether there were none to pass.
func (p *partitioned) choose(job *exec.Job, request plan.ScanRequest) (chosen []partition, isAll bool, _ error) {
	var fields []int
	for field := len(p.t.columns) - p.t.PartitionColumns; field < len(p.t.columns); field++ {
		fields = append(fields, field)
	}
	pruning := dataset.NewPruning(request, p.Schema(), fields)
	candidates, err := p.in(job).partitionsOf(p.t, pruning.Filters...)
	if err != nil {
		return nil, false, err
	}
	chosen, err = dataset.Prune(job, pruning, candidates, func(p partition) []types.Value { return p.values })
	return chosen, len(pruning.Filters) == 0, err
}

// list opens the partitions that pass a request's filters.
func (p *partitioned) list(job *exec.Job, request plan.ScanRequest) (*dataset.Dataset, error) {
	chosen, _, err := p.choose(job, request)
	if err != nil {
		return nil, err
	}
	return p.openSettled(job, request, chosen)
}

// openSettled opens the partitions that were chosen for a request. A write adds its partitions to the warehouse's
// catalog before it commits. So if the listing may have seen only part of a write, the catalog has changed, and it
// starts over.
func (p *partitioned) openSettled(
	job *exec.Job, request plan.ScanRequest, chosen []partition,
) (*dataset.Dataset, error) {
	const attempts = 20
	for range attempts {
		files, err := p.open(job, chosen)
		if err != nil || !p.c.announcesPartitions() {
			return files, err
		}
		now, _, err := p.choose(job, request)
		if err != nil || slices.Equal(keysOf(now), keysOf(chosen)) {
			return files, err
		}
		chosen = now
	}
	return nil, fault.New("CONCURRENT_WRITE",
		"the partitions of %s changed each of the %d times that it was listed", p.t, attempts)
}

func (p *partitioned) open(job *exec.Job, chosen []partition) (*dataset.Dataset, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	id := strings.Join(keysOf(chosen), "\x00")
	if files := p.listed[id]; files != nil {
		return files, nil
	}
	c := p.in(job)
	chosen, err := c.placed(p.t, chosen)
	if err == nil {
		err = refusalAmong(p.t, chosen)
	}
	if err != nil {
		return nil, err
	}
	if len(chosen) == 0 && p.t.External {
		c.warnIfUnrepaired(p.t)
	}
	spec := c.specOf(p.t)
	spec.Options = with(spec.Options, "basepath", cmp.Or(spec.Options["basepath"], c.locate(p.t.Location)))
	spec.Partitions = list.Map(chosen, func(part partition) dataset.Partition {
		return dataset.Partition{Folder: c.folderOf(p.t, part), Values: part.values}
	})
	files, err := c.openFiles(p.t, spec)
	if err != nil {
		return nil, err
	}
	if p.withFileNames {
		files = files.WithFileNames().(*dataset.Dataset)
	}
	p.listed[id] = files
	return files, nil
}

func (c command) warnIfUnrepaired(t table) {
	if known, err := c.partitionKeys(t); err != nil || len(known) > 0 {
		return
	}
	if entries, _ := c.list(c.locate(t.Location)); slices.ContainsFunc(entries, isPartitionFolder) {
		c.job.Warn(fmt.Sprintf("the table %s knows none of the partitions in its folder: run MSCK REPAIR TABLE %[1]s", t))
	}
}

// measuredPartitions is the most partitions that are listed only to be measured. A join may yet prune the others.
const measuredPartitions = 256

// Pruned implements [exec.Pruner].
func (p *partitioned) Pruned(job *exec.Job, request plan.ScanRequest) (plan.Dataset, error) {
	chosen, isAll, err := p.choose(job, request)
	if err != nil {
		return nil, err
	}
	statistics := p.t.Statistics
	isCounted := isAll && statistics != nil && statistics.Rows != nil
	needsAll := p.t.Buckets != nil && !p.t.Buckets.ByHive || isCounted && statistics.Fingerprint != ""
	if len(chosen) <= measuredPartitions || needsAll {
		files, err := p.openSettled(job, request, chosen)
		if err != nil || !isAll {
			return files, err
		}
		return p.in(job).withStatistics(p.t, files), nil
	}
	files, err := p.open(job, list.Spread(chosen, measuredPartitions))
	if err != nil {
		return nil, err
	}
	s := sample{files, p.t, chosen}
	if isCounted {
		return countedSample{s, p.in(job).countsOf(p.t)}, nil
	}
	return s, nil
}

// sample stands for many partitions by the files of a few. It cannot be scanned.
type sample struct {
	files *dataset.Dataset
	t     table
	all   []partition
}

func (s sample) Schema() types.Schema { return s.files.Schema() }
func (s sample) String() string       { return s.files.String() }

// Estimate implements [exec.Estimator].
func (s sample) Estimate(job *exec.Job, request plan.ScanRequest) (rows, bytes int64, err error) {
	scan, err := s.files.Scan(job, request)
	scale := float64(len(s.all)) / measuredPartitions
	return int64(float64(scan.Rows) * scale), int64(float64(scan.Bytes) * scale), err
}

// Profile implements [exec.Profiler].
func (s sample) Profile(job *exec.Job, fields []int) []plan.Profile {
	profiles := s.files.Profile(job, fields)
	for i, field := range fields {
		if position := field - len(s.t.columns) + s.t.PartitionColumns; position >= 0 && field < len(s.t.columns) {
			values := list.Map(s.all, func(p partition) types.Value { return p.values[position] })
			profiles[i] = dataset.ProfileOf(values, s.t.columns[field].Type)
		}
	}
	return profiles
}

// countedSample implements [logical.Measured].
type countedSample struct {
	sample
	statistics logical.Statistics
}

func (s countedSample) Statistics() logical.Statistics { return s.statistics }

// Annotations implements [lineage.Annotated]. All files must agree on one, so a few that have none spare the listing
// of the rest.
func (p *partitioned) Annotations(job *exec.Job) annotation.Tree {
	const firstLook = 4
	all, _, _ := p.choose(job, plan.ScanRequest{}) // the scan reports what fails here
	for _, some := range [][]partition{list.Spread(all, firstLook), all} {
		files, err := p.open(job, some)
		if err != nil {
			break
		}
		if tree := files.Annotations(job); tree.IsZero() || len(some) == len(all) {
			return tree
		}
	}
	return annotation.Tree{}
}

// WithOmitted implements [lineage.Omitting].
func (p *partitioned) WithOmitted(job *exec.Job) (exec.Dataset, string, error) {
	files, err := p.list(job, plan.ScanRequest{})
	if err != nil {
		return nil, "", err
	}
	return files.WithOmitted(job)
}

package physical

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/base/list"
)

// On a cluster no worker can take the next morsel from a common list, so a stage's work is dealt out before it runs.
// Each step cuts its work into shares: a scan has one for each partition, and a shuffled join one for each cell. A
// filter leaves the shares of its input as they are, and a broadcast join adds its build side to each. Neighbouring
// shares are then packed into tasks of about equal cost.

// Capacity is what runs a job's stages.
type Capacity struct {
	// Process is what each process has: all of this machine, or one task of a cluster.
	Process exec.Resources
	// Cores is those of a cluster, and 0 without one.
	Cores int
	// LeastTaskBytes is the least work that is worth starting a task for.
	LeastTaskBytes int64
}

// tasksFor returns how many tasks share some work: few for each core, unless those would be large.
func (c Capacity) tasksFor(bytes int64) int {
	const tasksPerCore, mostTaskBytes = 2, 1 << 30
	return int(max(min(bytes/c.LeastTaskBytes, int64(tasksPerCore*c.Cores)), bytes/mostTaskBytes, 1))
}

// spread raises the costs of shares, so that each core gets a task.
func (c Capacity) spread(shares []share) {
	for i := range shares {
		shares[i].cost += int64(c.Cores)*c.LeastTaskBytes/int64(len(shares)) + 1
	}
}

// share is a part of a stage's work that needs nothing from the others of its wave.
type share struct {
	// partition is the one that its rows are in.
	partition int
	// wave is 0, or one more than that of the shares whose matches it must know. See [join.Task].
	wave int
	// cost is in bytes.
	cost  int64
	units []unit
	reads []read
}

// unit is a part of one step's work, by a number that the step gives it.
type unit struct {
	node   *node
	number int
}

// read is a piece of an input, or [Everything].
type read struct {
	input *input
	piece shuffle.Piece
}

// Everything stands for all pieces of an input.
var Everything = shuffle.Piece{Partition: -1}

func (n *node) shares(c Capacity) []share { return n.Step.shares(n, c) }

// shareOf returns the share that reads some pieces of an input.
func shareOf(partition int, in *input, pieces ...shuffle.Piece) share {
	s := share{partition: partition}
	for _, piece := range pieces {
		size := piece.SizeIn(in.rows.Sizes())
		s.cost += size.Bytes + size.Rows
		s.reads = append(s.reads, read{in, piece})
	}
	return s
}

// absorb adds the work of another share.
func (s *share) absorb(other share) {
	s.wave = max(s.wave, other.wave)
	s.cost += other.cost
	s.units = append(s.units, other.units...)
	s.reads = append(s.reads, other.reads...)
}

// alsoReading gives each share all rows of some inputs.
func alsoReading(shares []share, inputs ...*input) []share {
	for i := range shares {
		for _, in := range inputs {
			shares[i].reads = append(shares[i].reads, read{in, Everything})
		}
	}
	return shares
}

func byPartition(a, b share) int { return cmp.Or(a.wave-b.wave, a.partition-b.partition) }

// renumber gives shares their new partitions, and leaves out those whose partitions are dropped.
func renumber(shares []share, by exec.Renumberer) (kept []share) {
	for _, s := range shares {
		var isWanted bool
		if s.partition, isWanted = by.Renumber(s.partition); isWanted {
			kept = append(kept, s)
		}
	}
	slices.SortStableFunc(kept, byPartition)
	return kept
}

// wholePartitions joins the shares of each partition.
func wholePartitions(shares []share) (whole []share) {
	slices.SortStableFunc(shares, byPartition)
	for _, s := range shares {
		if len(whole) == 0 || byPartition(whole[len(whole)-1], s) != 0 {
			whole = append(whole, share{partition: s.partition})
		}
		whole[len(whole)-1].absorb(s)
	}
	return whole
}

// task is what one process does of a stage, as plain data.
type task struct {
	// Units has those of each node, and Reads the pieces of each input, by their numbers.
	Units map[int][]int
	Reads map[int][]shuffle.Piece
	// Alone is set if the task does all of the stage.
	Alone bool
}

// cut returns the tasks of each wave of a stage, in the order of their rows.
func (s *stage) cut(c Capacity) (waves [][]task) {
	shares := s.Root.shares(c)
	slices.SortStableFunc(shares, byPartition)
	pack := s.newPacker()
	if len(shares) > 0 && c.tasksFor(costOf(shares)) == 1 {
		only := pack(shares)
		only.Alone = true
		return [][]task{{only}}
	}
	for len(shares) > 0 {
		end := slices.IndexFunc(shares, func(other share) bool { return other.wave != shares[0].wave })
		if end < 0 {
			end = len(shares)
		}
		waves = append(waves, list.Map(evenRuns(shares[:end], c.tasksFor(costOf(shares[:end]))), pack))
		shares = shares[end:]
	}
	return waves
}

func costOf(shares []share) (total int64) {
	for _, s := range shares {
		total += s.cost
	}
	return total
}

// evenRuns cuts shares into at most so many runs of about equal cost. A share goes to the run that holds its middle.
func evenRuns(shares []share, count int) (runs [][]share) {
	total, before, last := float64(costOf(shares)+1), int64(0), -1
	for _, s := range shares {
		if number := int(float64(before+s.cost/2) / total * float64(count)); number != last {
			runs, last = append(runs, nil), number
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], s)
		before += s.cost
	}
	return runs
}

// newPacker returns the function that makes a task of some of the stage's shares.
func (s *stage) newPacker() func([]share) task {
	nodes, inputs := placesOf(s.Root.all()), placesOf(s.inputs())
	return func(shares []share) task {
		t := task{Units: map[int][]int{}, Reads: map[int][]shuffle.Piece{}}
		seen := map[read]bool{}
		for _, s := range shares {
			for _, u := range s.units {
				t.Units[nodes[u.node]] = append(t.Units[nodes[u.node]], u.number)
			}
			for _, r := range s.reads {
				if !seen[r] {
					seen[r] = true
					t.Reads[inputs[r.input]] = append(t.Reads[inputs[r.input]], r.piece)
				}
			}
		}
		return t
	}
}

func placesOf[T comparable](items []T) map[T]int {
	places := make(map[T]int, len(items))
	for place, item := range items {
		places[item] = place
	}
	return places
}

// onlyUnits has a task read only those partitions of a source that are its units.
func (r *stageRun) onlyUnits(n *node, source exec.Source, partitions int) []exec.Pipeline {
	pipelines := []exec.Pipeline{{Source: source}}
	if r.task == nil {
		return pipelines
	}
	numbers := slices.Repeat([]int{shuffle.Dropped}, partitions)
	for _, partition := range r.task.Units[r.numbers[n]] {
		numbers[partition] = partition
	}
	return appendOperators(pipelines, &shuffle.Renumber{Numbers: numbers})
}

// joinTask returns this process's part in a join, or nil if it runs all of it.
func (r *stageRun) joinTask(n *node) *join.Task {
	if r.task == nil || r.task.Alone {
		return nil
	}
	number := r.numbers[n]
	r.outcome.Marks[number] = join.Marks{}
	return &join.Task{Units: r.task.Units[number], Earlier: r.task.marks[number], Found: r.outcome.Marks[number]}
}

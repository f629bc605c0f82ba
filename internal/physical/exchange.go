package physical

import (
	"cmp"
	"math/bits"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/partitioner"
)

func checkCount(partitions int) error {
	if partitions < 1 || partitions > shuffle.MaxPartitions {
		return fault.New("INVALID_PARTITION_COUNT", "the number of partitions must be from 1 to %d, not %d",
			shuffle.MaxPartitions, partitions)
	}
	return nil
}

// hashPartitions returns into how many partitions Keel's own hash cuts rows, at least. Each then fits the cache up to
// some millions of keys, and each core of a cluster has several.
func (p *planner) hashPartitions() int {
	const fewest, most, perCore = 256, 8192, 8
	wanted := fewest
	if p.isDistributed() {
		wanted = min(max(fewest, perCore*p.capacity.Cores, p.job.Settings.ShufflePartitions), most)
	}
	return 1 << bits.Len(uint(wanted-1))
}

// fill runs a stream into an exchange, and returns its rows for one step to read.
func (p *planner) fill(name string, s stream, to exchangeSink) (*input, error) {
	result, err := p.run(name, s, to)
	if err != nil {
		return nil, err
	}
	return result.asInput(), nil
}

func (o *outcome) asInput() *input {
	in := newInput(o.rows, true)
	in.filling = o.SinkCost
	return in
}

// exchange runs a stream into the partitions of a partitioner, as a [routingRule] takes it. If wanted is not nil, the
// other partitions stay empty.
func (p *planner) exchange(s stream, by partitioner.Partitioner, wanted []int) (_ *input, err error) {
	if err := cmp.Or(checkCount(by.Count), placement.Check(by, keyTypes(by))); err != nil {
		return nil, err
	}
	if placement.IsSequential(by) || anyHas(by.Exprs(), expr.Sequential) {
		if s, err = p.inSequence(s); err != nil {
			return nil, err
		}
	}
	rule := newRoutingRule(by, s.columns)
	rule.Only, rule.Wanted = wanted != nil, wanted
	return p.fill("shuffle by "+by.String(), s, exchangeSink{Partitions: by.Count, Rule: rule})
}

// without returns the stream free of the traits. If it has any of them, its stage ends here.
func (p *planner) without(s stream, unwanted traits) (stream, error) {
	if s.traits&unwanted == 0 {
		return s, nil
	}
	return p.stored(s)
}

// shallow ends a stage that has become very long and wide, and goes on from its rows. Hundreds of joins that each add a
// column would otherwise all be open at once.
func (p *planner) shallow(s stream, err error) (stream, error) {
	const most, fewestSteps = 8 << 10, 8
	if err != nil || p.exact || s.stepColumns <= max(most, fewestSteps*len(s.columns)) {
		return s, err
	}
	return p.stored(s)
}

// stored ends a stream's stage, and returns one that reads what it gave.
func (p *planner) stored(s stream) (stream, error) {
	rows, err := p.fill("hold rows", s, exchangeSink{Partitions: s.partitions, Purpose: "rows between stages"})
	if err != nil {
		return s, err
	}
	return reading("Hold", readStep{}, rows, s).partitionedLike(s), nil
}

// justExchanged returns the stream's only step, if that reads whole partitions which nothing else does.
func (s stream) justExchanged() (readStep, bool) {
	read, ok := s.root.Step.(readStep)
	return read, ok && s.root.Reads[0].Owned
}

// readStep reads all partitions of an exchange.
type readStep struct {
	// Numbers, if set, has the partition in which users see each.
	Numbers []int
	// Spread has all cores of a cluster share even a few rows, since the user who placed them may have much work for each.
	Spread bool
}

func (s readStep) numberOf(partition int) int {
	if s.Numbers == nil {
		return partition
	}
	return s.Numbers[partition]
}

func (s readStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	store := r.consume(n.Reads[0])
	return []exec.Pipeline{{Source: store.Source(store.Morsels(s.Numbers))}}, nil
}

func (s readStep) shares(n *node, c Capacity) (shares []share) {
	in := n.Reads[0]
	for partition, size := range in.rows.Sizes() {
		if size.Rows > 0 {
			shares = append(shares, shareOf(s.numberOf(partition), in, shuffle.AllOf(partition)))
		}
	}
	if s.Spread {
		c.spread(shares)
	}
	return shares
}

// piecesStep reads some pieces of an exchange. Each group is a partition.
type piecesStep struct{ Groups [][]shuffle.Piece }

func (s piecesStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	morsels := shuffle.MorselList{Store: r.consume(n.Reads[0])}
	for partition, group := range s.Groups {
		for _, piece := range group {
			morsels.Add(partition, n.Reads[0].sliceOf(piece))
		}
	}
	return []exec.Pipeline{{Source: morsels.Store.Source(morsels.Morsels)}}, nil
}

func (s piecesStep) shares(n *node, _ Capacity) (shares []share) {
	for partition, group := range s.Groups {
		shares = append(shares, shareOf(partition, n.Reads[0], group...))
	}
	return shares
}

func numbersFrom(first, n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}

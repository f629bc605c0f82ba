package physical

import (
	"math/bits"
	"slices"

	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// ownPartitions returns into how many partitions Keel's own hash cuts the sides: enough for each table to fit the
// cache, and few enough that a writer's blocks stay large.
func (j *joining) ownPartitions() int {
	const most, tableBytes, blockBytes = 4096, 1 << 20, 8 << 10
	if len(j.node.Keys) == 0 {
		return 1
	}
	process := j.capacity.Process
	wanted := min(j.tableBytes(j.small)/tableBytes, process.Budget/int64(16*process.Threads)/blockBytes, most)
	return 1 << (bits.Len(uint(max(int(wanted), j.hashPartitions()))) - 1)
}

// reopened returns a side as a stream, which reads its exchange if it has run.
func (j *joining) reopened(number int) stream {
	side := j.sides[number]
	if side.exchange == nil {
		return side.stream
	}
	numbers, count := j.merged(side.exchange.Sizes)
	s := reading("Exchange", readStep{Numbers: numbers}, side.exchange.input, side.stream)
	return j.countedBySize(s, count, byMerging)
}

// exchangeSide runs a side into an exchange, which gets one more partition for each salted key.
func (j *joining) exchangeSide(number int, to exchangeSink, salted []uint64) error {
	side, hashed := &j.sides[number], to.Partitions
	if err := checkCount(hashed); err != nil {
		return err
	}
	side.stream = j.reopened(number)
	to.Purpose, to.Join = "a side of a join", &joinRouting{Spec: j.spec, Side: number, Salted: salted}
	to.Partitions += len(salted)
	result, err := j.run("the "+sideName(number)+" side of a join", side.stream, to)
	if err != nil {
		return err
	}
	side.exchange = &sideExchange{input: result.asInput(), bySpark: to.Rule != nil,
		Exchanged: join.Exchanged{Sizes: result.rows.Sizes(), Hashed: hashed, Heavy: result.Heavy}}
	return nil
}

// sparkRule returns the rule by which Spark would shuffle a side, or nil if no user can tell whether Keel does too.
func (j *joining) sparkRule(side int) *partitioner.Partitioner {
	by := partitioner.Hash(j.job.Settings.ShufflePartitions, algebra.Refs(j.keyColumns(side))...)
	if j.merging() || j.asked == plan.Salted || placement.Check(by, keyTypes(by)) != nil {
		return nil
	}
	return &by
}

// exchangeByKey leaves a side in an exchange by Spark's rule, or else in so many partitions of Keel's own hash.
func (j *joining) exchangeByKey(side, ownPartitions int) error {
	to := exchangeSink{Partitions: ownPartitions}
	if by := j.sparkRule(side); by != nil {
		to.Partitions, to.Rule = by.Count, newRoutingRule(*by, j.sides[side].columns)
	}
	if done := j.sides[side].exchange; done != nil && done.bySpark == (to.Rule != nil) && done.Hashed == to.Partitions {
		return nil
	}
	return j.exchangeSide(side, to, nil)
}

// exchangeSmall runs the small side, and then plans the large one.
func (j *joining) exchangeSmall() error {
	if err := j.open(j.small); err != nil {
		return err
	}
	partitions := j.ownPartitions()
	if done := j.sides[j.small].exchange; done != nil && !done.bySpark {
		partitions = done.Hashed
	}
	if err := j.exchangeByKey(j.small, partitions); err != nil {
		return err
	}
	return j.openLarge()
}

// exchangeBoth leaves both sides in exchanges that are partitioned alike.
func (j *joining) exchangeBoth() error {
	if err := j.exchangeSmall(); err != nil {
		return err
	}
	return j.exchangeByKey(j.large, j.sides[j.small].exchange.Hashed)
}

func (j *joining) splitting() bool { return j.adaptive() && j.job.Settings.SkewJoin }

// shuffled joins the sides cell by cell.
func (j *joining) shuffled(strategy plan.JoinStrategy, reason string) (stream, error) {
	if err := j.open(j.small); err != nil {
		return stream{}, err
	}
	if j.isHashedByKey(j.small) && j.sides[j.large].exchange == nil {
		j.buildFrom(j.large)
	}
	if err := j.exchangeSmall(); err != nil {
		return stream{}, err
	}
	if j.canChain() {
		return j.chained(strategy, reason)
	}
	if err := j.exchangeBoth(); err != nil {
		return stream{}, err
	}
	sides := [2]join.Exchanged{j.sides[0].exchange.Exchanged, j.sides[1].exchange.Exchanged}
	sizes := slices.Clone(sides[0].Sizes)
	for p, size := range sides[1].Sizes {
		sizes[p] = sizes[p].Plus(size)
	}
	numbers, count := numbersFrom(0, len(sizes)), len(sizes)
	if j.sparkRule(0) == nil {
		numbers, count = j.merged(sizes)
	}
	division := j.spec.Divide(sides, join.Dividing{Settings: &j.job.Settings, Process: j.capacity.Process,
		Workers: max(j.capacity.Cores, j.capacity.Process.Threads), Numbers: numbers, Split: j.splitting()})
	var stores [2]*shuffle.Store
	var inputs [2]stream
	for side := range inputs {
		stores[side], _ = j.sides[side].exchange.rows.(*shuffle.Store)
		inputs[side] = j.readingParts(side, division.Parts[side])
	}
	report, err := j.spec.Report(j.job, sides, stores, division)
	if err != nil {
		return stream{}, err
	}
	report.Strategy, report.Reason = string(strategy), reason
	grid := gridStep{Spec: j.spec, Cells: division.Cells, Work: division.Work, Merge: strategy != plan.ShuffleHash}
	return j.finish(j.gridded(grid, inputs, count, j.hashingOf(division)), report), nil
}

// readingParts returns a side whose morsels are the given parts of its exchange.
func (j *joining) readingParts(number int, parts [][]shuffle.Piece) stream {
	side := j.sides[number]
	return reading("Exchange by "+list.Join(side.keys), partsStep{parts}, side.exchange.input, side.stream)
}

// gridded returns the stream of a grid's cells, which lie in so many partitions.
func (j *joining) gridded(grid gridStep, inputs [2]stream, partitions int, hashed *hashing) stream {
	s := paired(grid, inputs)
	if len(j.spec.LateParts(grid.Cells)) > 0 {
		s.traits |= interleaved | lateRows | stateful
	} else {
		s.hashed = hashed
	}
	by := j.sparkRule(0)
	if by == nil {
		return j.countedBySize(s, partitions, byMerging)
	}
	s = s.counted(partitions, byShuffleSetting)
	s.by = j.outputRule(by)
	return s
}

// paired starts a stream with a step that reads the morsels of two others as it likes.
func paired(first step, inputs [2]stream) stream {
	s := stream{root: &node{Step: first, Inputs: []*node{inputs[0].root, inputs[1].root}}}
	return s.absorb(inputs[0]).absorb(inputs[1])
}

// outputRule restates a rule over the left keys as one over the join's output, or returns nil.
func (j *joining) outputRule(by *partitioner.Partitioner) *partitioner.Partitioner {
	for side := range j.sides {
		if j.spec.Sides[1-side].Keep == join.KeepUnmatched {
			continue // this side's keys are null in rows of any partition
		}
		own := carryTo(by, j.keyColumns(side), list.Map(j.keyColumns(0), expr.Column.Ref))
		if own = carry(own, list.Map(j.spec.Output, expr.Column.Ref)); own != nil {
			return own
		}
	}
	return nil
}

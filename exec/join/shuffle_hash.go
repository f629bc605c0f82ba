package join

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel/hashtable"
)

// A shuffle-hash join sends both sides through an exchange by the key's hash, so that rows that can match land in the
// same partition. Each cell of the [Grid] then builds a table of its smaller part, which fits the cache, and probes it
// with the other. It wins when neither side fits in memory. A cell that is still too large is divided by a further
// hash, and one that no hash divides, such as a single key, is joined chunk by chunk.

// cellBytes returns the most that a worker's table holds. Its buffers grow by doubling, so it may take thrice that.
func cellBytes(config *settings.Settings, process exec.Resources) int64 {
	if config.ForceSpill {
		return 4 << 10
	}
	return min(process.Budget/int64(8*process.Threads), 1<<30)
}

// cellJoiner joins one cell after another, within one worker's share of memory however large they are.
type cellJoiner struct {
	*output
	limit   int64
	probers [2]*prober
	// chunk is the table at hand. If it holds all of a part, held is the part's number, and otherwise -1.
	chunk *chunk
	held  int
	// merger is nil unless the cells sort and merge.
	merger *merger
}

func (s *Spec) newCellJoiner(w *exec.Worker, merge bool, chained int) (_ *cellJoiner, err error) {
	limit := cellBytes(&w.Job.Settings, w.Job.Resources()) / int64(chained)
	j := &cellJoiner{output: s.newOutput(w), limit: limit, held: -1}
	if merge {
		j.limit /= 2
		j.merger = newMerger(w.Memory.Child("the join's sorted rows"), j.limit)
	}
	for side := range j.probers {
		if j.probers[side], err = s.newProber(j.output, side); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// join builds a hash table of the smaller input, and probes with the other. The round counts how often the rows were
// repartitioned, and is 0 if that is of no more use.
func (j *cellJoiner) join(inputs [2]input, round int) error {
	bytes := [2]int64{j.spec.TableBytes(0, inputs[0].size), j.spec.TableBytes(1, inputs[1].size)}
	side := vector.Bit(bytes[1] <= bytes[0])
	if bytes[side] > j.limit && round > 0 && inputs[0].shared == nil && inputs[1].shared == nil {
		return j.divide(inputs, round)
	}
	build, probing := inputs[side], inputs[other(side)]
	if j.chunk == nil || j.chunk.side != side {
		if j.chunk != nil {
			j.chunk.scope.Close()
		}
		j.chunk = j.spec.newChunk(j.worker, side)
		j.held = -1
	}
	m := cellRun{cellJoiner: j, build: build, probing: probing, seen: marks{scope: j.worker.Memory}}
	defer m.seen.free()
	if build.part >= 0 && build.part == j.held {
		return m.probe(true)
	}
	j.held = -1
	j.chunk.reset()
	err := build.read(exec.PushFunc(func(batch *vector.Batch) error {
		if j.chunk.rows > 0 && j.chunk.size() > j.limit {
			if err := m.joinChunk(false); err != nil {
				return err
			}
		}
		return j.chunk.add(batch)
	}))
	if err != nil {
		return err
	}
	if err := m.joinChunk(true); err != nil {
		return err
	}
	if m.first == 0 {
		j.held = build.part
	}
	return nil
}

// cellRun is the joining of one cell. If its build side does not fit, all of the probe side meets each chunk of it.
type cellRun struct {
	*cellJoiner
	build, probing input
	// first is the number of build-side rows in earlier chunks.
	first int64
	seen  marks
}

func (m *cellRun) joinChunk(isLast bool) error {
	if err := m.chunk.seal(m.merger); err != nil {
		return err
	}
	if err := m.probe(isLast); err != nil || isLast {
		return err
	}
	m.first += int64(m.chunk.rows)
	m.chunk.reset()
	return nil
}

func (m *cellRun) probe(isLast bool) (err error) {
	t := &m.chunk.table
	p := m.probers[other(m.chunk.side)]
	keep := m.spec.Sides[p.side].Keep
	seen, own := m.probing.shared, m.probing.shared == nil
	if own && keep != KeepNone && (m.first > 0 || !isLast) {
		seen = &m.seen
	}
	switch {
	case t.rows == 0 && keep != KeepUnmatched:
	case m.merger != nil:
		err = m.merger.probe(p, t, m.probing, seen, own, own && isLast)
	default:
		err = m.probing.read(p.inOrder(t, seen, own, own && isLast))
	}
	switch {
	case err != nil || m.spec.Sides[t.side].Keep == KeepNone:
		return err
	case m.build.shared == nil:
		return m.settleTable(t, 0, t.rows)
	}
	for row := range int64(t.rows) {
		if t.marks.has(row) {
			m.build.shared.set(m.first + row)
		}
	}
	return nil
}

const divisions = 32

// divide repartitions both inputs by a further hash of their keys, and joins the pieces, as a Grace hash join does.
// That keeps the work linear in the rows, where chunks would read the probe side again and again.
func (j *cellJoiner) divide(inputs [2]input, round int) error {
	scope := j.worker.Memory.Child("a join's partitions")
	defer scope.Close()
	var stores [2]*shuffle.Store
	var readers [2]*shuffle.Reader
	for side, in := range inputs {
		options := shuffle.Options{Purpose: "a join's partitions", Owner: scope}
		stores[side] = shuffle.New(j.worker.Job, j.spec.Sides[side].types(), divisions, options)
		defer stores[side].Close()
		if err := j.spread(in, j.probers[side].keys, stores[side], round); err != nil {
			return err
		}
		readers[side] = stores[side].NewReader(scope)
	}
	total := stores[0].Total().Plus(stores[1].Total())
	for piece := range divisions {
		for side, store := range stores {
			read := func(out exec.Consumer) error { return readers[side].Read(out, store.Whole(piece)) }
			inputs[side] = input{read: read, size: store.Sizes()[piece], part: -1}
		}
		rows := inputs[0].size.Rows + inputs[1].size.Rows
		next := round + 1
		if rows == 0 {
			continue
		}
		if rows == total.Rows {
			next = 0
		}
		if err := j.join(inputs, next); err != nil {
			return err
		}
	}
	return nil
}

func (j *cellJoiner) spread(in input, keys *keyReader, store *shuffle.Store, round int) error {
	writer := store.NewWriter(nil)
	var pieces []int32
	err := in.read(exec.PushFunc(func(batch *vector.Batch) error {
		hashes, _ := keys.read(batch)
		pieces = vector.Sized(pieces, batch.Len)
		for i, hash := range hashes {
			pieces[i] = int32(simd.Mix(hash+uint64(round)) % divisions)
		}
		if err := j.worker.Err(); err != nil {
			return err
		}
		return writer.Write(batch, pieces)
	}))
	if err == nil {
		err = writer.Finish()
	}
	store.Seal()
	return err
}

// chunk is a table that one worker fills, and fills again.
type chunk struct {
	table
	spec     *Spec
	scope    *memory.Scope
	keeps    bool
	reader   *keyReader
	stored   []int
	builders []*vector.Builder
	hashes   hashList
}

func (s *Spec) newChunk(w *exec.Worker, side int) *chunk {
	scope := w.Memory.Child("the join's hash table")
	columnTypes := s.Sides[side].types()
	c := &chunk{spec: s, scope: scope, keeps: s.Sides[side].Keep != KeepNone, reader: s.keyReader(w.Job, side),
		stored: s.stored(w.Job, side), hashes: hashList{scope: scope}}
	c.side = side
	c.columns = make([]*vector.Vector, len(columnTypes))
	c.marks.scope = scope
	for i, position := range c.stored {
		c.builders = append(c.builders, vector.NewBuilder(scope, columnTypes[position]))
		c.columns[position] = c.builders[i].Vector()
	}
	c.noteKeys(c.reader)
	return c
}

func (c *chunk) add(batch *vector.Batch) error {
	for i, position := range c.stored {
		c.noteWidth(batch.Columns[position])
		if err := c.builders[i].Append(batch.Columns[position]); err != nil {
			return err
		}
	}
	c.rows += batch.Len
	return c.hashes.add(c.reader.read(batch))
}

func (c *chunk) size() int64 {
	size := shuffle.Size{Rows: int64(c.rows)}
	for _, builder := range c.builders {
		size.Bytes += int64(builder.Size())
	}
	return size.Bytes + hashtable.IndexBytes(size.Rows) + c.spec.conditionBytes(c.side, size)
}

func (c *chunk) reset() {
	for _, builder := range c.builders {
		builder.Reset()
	}
	c.rows = 0
	c.hashes.reset()
	c.conditions.reset(c.spec, c.scope)
	c.colliding.Store(false)
	c.wide.Store(false)
	clear(c.marks.words)
}

// seal makes the rows ready to be probed: through an index or, given a merger, in sorted order.
func (c *chunk) seal(m *merger) error {
	if c.keeps {
		if err := c.marks.grow(int64(c.rows)); err != nil {
			return err
		}
	}
	if m != nil {
		return m.sortTable(c)
	}
	if err := c.index.Reset(c.scope, c.rows); err != nil {
		return err
	}
	c.findCollisions(c.index.Fill(0, c.hashes.hashes, c.hashes.unmatchable), c.hashes.hashes, 0)
	c.repeats, c.unique = c.index.Repeats, c.index.IsUnique()
	return nil
}

package join

import (
	"math"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/hashtable"
)

// prober looks up rows of the probe side in hash tables of the build side, for one worker.
type prober struct {
	*output
	side      int
	keys      *keyReader
	finder    hashtable.Finder
	condition *scalar.Predicate
	tested    *view
	// searcher is nil until a row meets a key whose rows are indexed by the condition.
	searcher *searcher

	// The current probe batch, and the table that it probes.
	table   *table
	batch   *vector.Batch
	matches []hashtable.Match
	// Candidate pairs: rows of the batch, and of the table.
	own, found []int32
	flags      []bool
	width      width
	passed     []int32
}

func (s *Spec) newProber(out *output, side int) (_ *prober, err error) {
	w := out.worker
	tested := s.tested()
	p := &prober{output: out, side: side, keys: s.keyReader(w.Job, side), tested: s.newView(tested)}
	if s.Condition != nil {
		p.condition, err = w.Env().CompilePredicate(*s.Condition, tested, &w.Position)
	}
	return p, err
}

// joinAll joins a probe batch with the only table that it will probe.
func (p *prober) joinAll(t *table, batch *vector.Batch) error {
	p.lookUp(t, batch)
	if p.spec.Pairs && p.spec.Sides[p.side].Keep == KeepUnmatched && t.unique && t.rows > 0 && !p.filters() {
		return p.pairOrPad()
	}
	matched := p.unmatched(batch.Len)
	if err := p.match(matched); err != nil {
		return err
	}
	return p.settle(p.side, batch, matched)
}

// joinSome joins a batch with one of several tables, and keeps in seen which of its rows have matched so far.
func (p *prober) joinSome(t *table, batch *vector.Batch, seen *marks, at place, isLast bool) error {
	if seen == nil {
		return p.joinAll(t, batch)
	}
	p.lookUp(t, batch)
	matched := p.unmatched(batch.Len)
	seen.load(matched, at)
	if err := p.match(matched); err != nil {
		return err
	}
	if isLast {
		return p.settle(p.side, batch, matched)
	}
	seen.store(matched, at)
	return nil
}

// filters reports whether some of the rows that lookUp finds may yet prove not to match.
func (p *prober) filters() bool { return p.condition != nil || p.table.colliding.Load() }

func (p *prober) marksTable() bool { return p.spec.Sides[p.table.side].Keep != KeepNone }

// lookUp finds, for each row of the batch, the rows of the table that have its key or, if keys collide, its hash.
func (p *prober) lookUp(t *table, batch *vector.Batch) {
	p.table = t
	p.batch = batch
	p.matches = vector.Sized(p.matches, batch.Len)
	p.makeRoom()
	hashes, unmatchable := p.keys.read(batch)
	if t.sorted != nil {
		merge(t, hashes, p.matches)
	} else {
		p.finder.Find(&t.index, hashes, p.matches)
	}
	for i, is := range unmatchable {
		p.matches[i].Count &= int32(vector.Bit(is)) - 1
	}
	if len(t.keys) == 0 || t.colliding.Load() {
		return
	}
	// All rows of a hash have one key, so it is enough to compare the first.
	n := p.firstCandidates()
	for i, different := range p.differing(n) {
		if different {
			p.matches[p.own[i]].Count = 0
		}
	}
}

// makeRoom sizes the buffers of candidate pairs for as many as the batch can have, up to a batch of them.
func (p *prober) makeRoom() {
	n := p.batch.Len
	if !p.table.unique {
		n = max(n, min(n*min(p.table.rows, vector.BatchRows), p.worker.Job.Settings.BatchRows))
	}
	p.own, p.found = vector.Sized(p.own, n), vector.Sized(p.found, n)
}

// firstCandidates makes a pair of each row and the first row that it found, and returns their number.
func (p *prober) firstCandidates() (n int) {
	own, found := p.own, p.found
	for i, match := range p.matches {
		own[n], found[n] = int32(i), match.Start
		n += vector.Bit(match.Count != 0)
	}
	if !p.table.unique {
		for i, row := range own[:n] {
			if p.matches[row].Count > 1 {
				found[i] = p.table.repeats[found[i]]
			}
		}
	}
	return n
}

func (p *prober) differing(n int) []bool {
	p.flags = vector.Sized(p.flags, n)
	clear(p.flags)
	for i, key := range p.table.keys {
		kernel.MarkDifferent(p.flags, p.keys.keys[i], p.own[:n], key, p.found[:n])
	}
	return p.flags
}

// pairOrPad is an outer join with unique keys. It gives each row of the batch once, so no row of it moves.
func (p *prober) pairOrPad() error {
	n := len(p.matches)
	p.flags = vector.Sized(p.flags, n)
	found, missing := p.found[:n], p.flags
	for i, match := range p.matches {
		found[i], missing[i] = match.Start&-match.Count, match.Count == 0
	}
	if p.marksTable() {
		for i, row := range found {
			if !missing[i] {
				p.table.marks.set(int64(row))
			}
		}
	}
	var picks [2]pick
	picks[p.side].columns = p.batch.Columns
	picks[p.table.side] = pick{columns: p.table.columns, rows: found, missing: missing, wide: p.table.wide.Load()}
	return p.push(picks, n)
}

// match gives the pairs if the join does, and marks the rows of the batch and of the table that are in one.
func (p *prober) match(matched []bool) error {
	p.width = unknownWidth
	varies := p.view.varies[p.side] || p.tested.varies[p.side]
	if p.table.unique || !varies || !slices.ContainsFunc(p.matches, func(m hashtable.Match) bool { return m.Count > 1 }) {
		p.width = harmless
	}
	switch {
	case !p.spec.Pairs && !p.filters():
		p.markByKey(matched)
		return nil
	case p.table.unique:
		n := p.firstCandidates()
		return p.accept(n, n == p.batch.Len, matched)
	case p.spec.Pairs || p.marksTable():
		if err := p.searchLargeKeys(0, matched); err != nil {
			return err
		}
		return p.expand(0, math.MaxInt32, matched)
	}
	// One match is enough for a row, so its candidates are tried in rounds of growing size.
	for from, to := int64(0), int64(2); ; from, to = to, 4*to {
		open := 0
		for i, match := range p.matches {
			if matched[i] || int64(match.Count) <= from {
				p.matches[i].Count = 0
			} else {
				open++
			}
		}
		if open == 0 {
			return nil
		}
		if from >= triedFirst {
			if err := p.searchLargeKeys(int32(from), matched); err != nil {
				return err
			}
		}
		if err := p.expand(int32(from), int32(min(to, math.MaxInt32)), matched); err != nil {
			return err
		}
	}
}

func (p *prober) markByKey(matched []bool) {
	for i, match := range p.matches {
		matched[i] = vector.Bit(matched[i])|vector.Bit(match.Count != 0) != 0
	}
	if !p.marksTable() {
		return
	}
	t := p.table
	for _, match := range p.matches {
		if match.Count == 1 {
			t.marks.set(int64(match.Start))
		} else if match.Count > 1 && t.marks.set(int64(t.repeats[match.Start])) {
			for _, row := range t.repeats[match.Start:][:match.Count] {
				t.marks.set(int64(row))
			}
		}
	}
}

// expand pairs each row with its candidates from the from-th up to the to-th, a batch of pairs at a time.
func (p *prober) expand(from, to int32, matched []bool) error {
	own, found, n := p.own, p.found, 0
	for i, match := range p.matches {
		if match.Count == 1 && n < len(own) {
			own[n], found[n] = int32(i), match.Start
			n++
			continue
		}
		if match.Count == 0 {
			continue
		}
		rows := []int32{match.Start}
		if match.Count > 1 {
			rows = p.table.repeats[match.Start+from : match.Start+min(to, match.Count)]
		}
		for len(rows) > 0 {
			if n == len(own) {
				if err := p.accept(n, false, matched); err != nil {
					return err
				}
				n = 0
			}
			taken := copy(found[n:], rows)
			vector.Fill(own[n:n+taken], int32(i))
			rows = rows[taken:]
			n += taken
		}
	}
	return p.accept(n, false, matched)
}

// accept tests the first n candidate pairs, and marks and gives those that match. If whole is set, they are one for
// each row of the batch.
func (p *prober) accept(n int, whole bool, matched []bool) error {
	if p.table.colliding.Load() {
		p.rows = vector.Where(p.rows, p.differing(n), false)
		n = p.keepPairs(p.rows)
		whole = false
	}
	if p.condition != nil && n > 0 {
		if err := p.worker.Err(); err != nil {
			return err
		}
		passed, err := p.test(p.condition, p.pairs(n, whole), n)
		if err != nil {
			return err
		}
		n, whole = p.keepPairs(passed), whole && len(passed) == n
	}
	if p.spec.Sides[p.side].Keep != KeepNone {
		for _, row := range p.own[:n] {
			matched[row] = true
		}
	}
	if p.marksTable() {
		for _, row := range p.found[:n] {
			p.table.marks.set(int64(row))
		}
	}
	if !p.spec.Pairs {
		return p.worker.Err()
	}
	return p.push(p.pairs(n, whole), n)
}

// test returns the pairs that pass a condition.
func (p *prober) test(condition *scalar.Predicate, picks [2]pick, n int) ([]int32, error) {
	batch := p.tested.of(picks, n)
	if !p.tested.mayBeLarge(picks, n) {
		return condition.Select(batch)
	}
	p.passed = p.passed[:0]
	first := int32(0)
	err := p.tested.cutter.Cut(batch, batch.Columns, func(piece *vector.Batch) error {
		passed, err := condition.Select(piece)
		for _, pair := range passed {
			p.passed = append(p.passed, first+pair)
		}
		first += int32(piece.Len)
		return err
	})
	return p.passed, err
}

func (p *prober) keepPairs(pairs []int32) int {
	for i, pair := range pairs {
		p.own[i], p.found[i] = p.own[pair], p.found[pair]
	}
	return len(pairs)
}

func (p *prober) pairs(n int, whole bool) (picks [2]pick) {
	picks[p.side].columns = p.batch.Columns
	if !whole {
		picks[p.side].rows, picks[p.side].wide = p.own[:n], p.mayRepeatLongValues(n)
	}
	picks[p.table.side] = pick{columns: p.table.columns, rows: p.found[:n], wide: p.table.wide.Load()}
	return picks
}

// width says whether pairs can be far larger than the probe batch, by repeating its rows.
type width uint8

const (
	unknownWidth width = iota
	harmless
	hasLongValues
)

// mayRepeatLongValues looks through the batch once, unless it is less work to measure n pairs.
func (p *prober) mayRepeatLongValues(n int) bool {
	if p.width == unknownWidth && n >= p.batch.Len {
		p.width = harmless
		if slices.ContainsFunc(p.batch.Columns, mayBeLong) {
			p.width = hasLongValues
		}
	}
	return p.width != harmless
}

// inOrder returns a consumer that calls joinSome for rows that are numbered from 0 as they come. It grows marks that
// are its own.
func (p *prober) inOrder(t *table, seen *marks, own, isLast bool) exec.Consumer {
	var next int64
	return exec.PushFunc(func(batch *vector.Batch) error {
		at := place{first: next}
		next += int64(batch.Len)
		if seen != nil && own {
			if err := seen.grow(next); err != nil {
				return err
			}
		}
		if err := p.worker.Err(); err != nil {
			return err
		}
		return p.joinSome(t, batch, seen, at, isLast)
	})
}

package join

import (
	"errors"
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel/sortkey"
)

// A probe row whose key has many build rows takes its candidates from the indexes of the condition. Each alternative
// gives it a few spans of rows, which the inequalities narrow. The spans of one row are read together, so that a pair
// that several of them hold is given once. A semi or anti join never lists all matches: a probe row stops at its first,
// and a build row that has matched is removed from the index.

// searcher finds the candidates of such rows, for one prober.
type searcher struct {
	*prober
	lookups []*lookup
	// large are the rows of the batch that it serves, and pending counts the candidate pairs that are yet to be tested.
	large   []int32
	pending int
	given   rowSet
	// indexed is the part of the condition that the indexes answer.
	indexed *scalar.Predicate
}

// lookup is the search for one alternative.
type lookup struct {
	*searcher
	number int
	reader *termReader
	// spans are in the order of their probe rows, and next is the first that is yet to be read in this round.
	spans  []span
	next   int
	limits []uint64

	hashes      bandHashes
	summarizers []*sortkey.Summarizer
	ordered     [][]uint64
	excluded    []bool
}

// span is the candidates that a probe row has yet to see among some places of an index.
type span struct {
	// index is nil for places in the table's repeats.
	index         *conditionIndex
	row, from, to int32
	// limits is where the row's limits start.
	limits int32
}

func (p *prober) newSearcher() (_ *searcher, err error) {
	s := &searcher{prober: p, given: rowSet{scope: p.worker.Memory}}
	indexed := Disjunction(list.Map(p.spec.Alternatives, Alternative.condition))
	if s.indexed, err = p.worker.Env().CompilePredicate(*indexed, p.spec.tested(), &p.worker.Position); err != nil {
		return nil, err
	}
	for number := range p.spec.Alternatives {
		a := &p.spec.Alternatives[number]
		reader, err := p.spec.newTermReader(p.worker, a, p.side)
		if err != nil {
			return nil, err
		}
		l := &lookup{searcher: s, number: number, reader: reader, ordered: make([][]uint64, len(a.Inequalities))}
		for range a.Inequalities {
			l.summarizers = append(l.summarizers, sortkey.NewSummarizer(sortkey.Order{}))
		}
		s.lookups = append(s.lookups, l)
	}
	return s, nil
}

// searchLargeKeys is [prober.match] for the rows whose keys have more than fewRows, if the indexes promise to be
// quicker than testing those from the from-th on. It leaves such rows no other candidates.
func (p *prober) searchLargeKeys(from int32, matched []bool) (err error) {
	if len(p.spec.Alternatives) == 0 || p.table.conditions.tooLarge.Load() || !slices.ContainsFunc(p.matches, isLarge) {
		return nil
	}
	if p.searcher == nil {
		if p.searcher, err = p.newSearcher(); err != nil {
			return err
		}
	}
	s := p.searcher
	s.large = s.large[:0]
	var pairs int64
	for row, match := range p.matches {
		if isLarge(match) {
			s.large, pairs = append(s.large, int32(row)), pairs+int64(match.Count-from)
		}
	}
	if !s.pays(pairs) {
		return nil
	}
	return s.search(matched)
}

func (p *prober) oneIsEnough() bool { return !p.spec.Pairs && !p.marksTable() }

func (s *searcher) search(matched []bool) error {
	for _, l := range s.lookups {
		l.spans, l.limits = l.spans[:0], l.limits[:0]
		if err := l.reader.read(s.batch.Columns, s.large, l.addSpans); errors.Is(err, errNoIndex) {
			return nil
		} else if err != nil {
			return err
		}
	}
	for _, row := range s.large {
		s.matches[row].Count = 0
	}
	if !s.oneIsEnough() {
		return s.round(math.MaxInt32, matched)
	}
	for quota := 1; s.dropFinished(matched) > 0; quota = min(4*quota, math.MaxInt32/4) {
		if err := s.round(quota, matched); err != nil {
			return err
		}
	}
	return nil
}

// addSpans looks some rows of the batch up.
func (l *lookup) addSpans(rows []int32, t *terms) (err error) {
	if t.failed {
		key := l.matches[rows[0]]
		l.spans = append(l.spans, span{row: rows[0], from: key.Start, to: key.Start + key.Count})
		return nil
	}
	l.excluded = l.reader.excluded(l.excluded, t, len(rows))
	l.hashes.read(l.reader, t, len(rows))
	for d, o := range t.inequalities {
		if !fitsWord(l.reader.Inequalities[d]) {
			continue
		}
		if l.ordered[d], err = l.summarizers[d].Words(o.value); err != nil {
			return err
		}
	}
	var x *conditionIndex
	for i, row := range rows {
		if l.excluded[i] {
			continue
		}
		if x == nil || x.waived != l.hashes.waived[i] {
			if x, err = l.table.conditionIndex(l.prober, l.number, l.hashes.waived[i]); err != nil {
				return err
			}
		}
		limits := l.addLimits(x, t, i)
		for _, pattern := range x.patterns {
			bucket := x.bucket(l.matches[row], l.hashes.without(i, pattern))
			if from, to := x.starts[bucket], x.starts[bucket+1]; from < to {
				l.spans = append(l.spans, span{x, row, from, to, limits})
			}
		}
	}
	return nil
}

// addLimits adds those of the i-th row of the terms, and returns where they start.
func (l *lookup) addLimits(x *conditionIndex, t *terms, i int) int32 {
	first := len(l.limits)
	for d, o := range t.inequalities {
		var limit uint64
		switch q := &x.inequalities[d]; {
		case isTrue(o.waived, i):
			limit = topWord
		case o.value.IsNull(i):
			// The limit 0 finds the rows that waive the inequality.
		case q.ranks != nil:
			limit = q.limit(q.ranks.of(o.value, i))
		default:
			limit = q.limit(l.ordered[d][i])
		}
		l.limits = append(l.limits, limit)
	}
	if len(t.inequalities) == 0 && x.tree != nil {
		l.limits = append(l.limits, topWord)
	}
	return int32(first)
}

// dropFinished drops the spans that are read or whose rows have matched, and returns how many are left.
func (s *searcher) dropFinished(matched []bool) (left int) {
	for _, l := range s.lookups {
		l.spans = slices.DeleteFunc(l.spans, func(sp span) bool { return sp.from == sp.to || matched[sp.row] })
		left += len(l.spans)
	}
	return left
}

// round tests up to quota more candidates of each span.
func (s *searcher) round(quota int, matched []bool) error {
	for _, l := range s.lookups {
		l.next = 0
	}
	for _, row := range s.large {
		mayRepeat := s.spec.Pairs && s.countSpans(row) > 1
		for _, l := range s.lookups {
			for ; l.next < len(l.spans) && l.spans[l.next].row == row; l.next++ {
				if err := l.read(&l.spans[l.next], quota, mayRepeat, matched); err != nil {
					return err
				}
			}
		}
		if mayRepeat {
			s.given.empty()
		}
	}
	return s.flush(matched)
}

// countSpans counts those of the row that is next to be read.
func (s *searcher) countSpans(row int32) (n int) {
	for _, l := range s.lookups {
		for i := l.next; i < len(l.spans) && l.spans[i].row == row; i++ {
			n++
		}
	}
	return n
}

func (s *searcher) flush(matched []bool) error {
	n := s.pending
	s.pending = 0
	return s.accept(n, false, matched)
}

// read makes pairs of a span's probe row and up to quota of its candidates.
func (l *lookup) read(sp *span, quota int, mayRepeat bool, matched []bool) (err error) {
	for sp.from < sp.to && quota > 0 {
		if l.pending == len(l.found) {
			if err := l.flush(matched); err != nil {
				return err
			}
		}
		rows := l.take(sp, l.found[l.pending:min(len(l.found), l.pending+min(quota, len(l.found)))])
		quota -= len(rows)
		if mayRepeat {
			if rows, err = l.given.addNew(rows, l.table.rows); err != nil {
				return err
			}
		}
		vector.Fill(l.own[l.pending:][:len(rows)], sp.row)
		l.pending += len(rows)
	}
	return nil
}

// take moves the next candidates of a span to the front of room, and returns those.
func (l *lookup) take(sp *span, room []int32) []int32 {
	x := sp.index
	if x == nil || x.tree == nil {
		rows := l.table.repeats
		if x != nil {
			rows = x.rows
		}
		n := copy(room, rows[sp.from:sp.to])
		sp.from += int32(n)
		return room[:n]
	}
	q := rangeQuery{from: int(sp.from), to: int(sp.to), limits: l.limits[sp.limits:], places: room}
	x.tree.search(&q)
	sp.from = int32(q.from)
	removes, rows := l.spec.marksOnly(l.table.side), room[:0]
	for _, place := range room[:q.n] {
		if row := x.rows[place]; removes && l.table.marks.has(int64(row)) {
			x.tree.remove(int(place))
		} else {
			rows = append(rows, row)
		}
	}
	return rows
}

// rowSet is a set of rows of a table, which takes no longer to empty than it took to fill.
type rowSet struct {
	scope *memory.Scope
	words []uint64
	// used lists the words that are not 0.
	used []int32
}

// addNew adds rows of a table of so many, and returns in their place those that the set lacked.
func (s *rowSet) addNew(rows []int32, tableRows int) (_ []int32, err error) {
	if words := tableRows/64 + 1; words > len(s.words) {
		if s.words, err = memory.Resize(s.scope, s.words, words); err != nil {
			return nil, err
		}
		if s.used, err = memory.Scratch(s.scope, s.used, words); err != nil {
			return nil, err
		}
		s.used = s.used[:0]
	}
	added := rows[:0]
	for _, row := range rows {
		word, bit := &s.words[row>>6], uint64(1)<<(row&63)
		if *word == 0 {
			s.used = append(s.used, row>>6)
		}
		if *word&bit == 0 {
			*word |= bit
			added = append(added, row)
		}
	}
	return added, nil
}

func (s *rowSet) empty() {
	for _, word := range s.used {
		s.words[word] = 0
	}
	s.used = s.used[:0]
}

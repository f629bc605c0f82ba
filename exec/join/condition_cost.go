package join

import "github.com/keel/keel/internal/base/simd"

// Testing pairs in bulk is quick, so an index of the condition pays only if it rules out many of them. That is decided
// for each probe batch, from the sizes of its keys and a sample of its pairs. Where all pairs are then tested, they are
// few for each probe row, or a good share of them match. The choice depends on nothing but the batch and the table, so
// a morsel gives its rows in the same order each time.

// Costs, where testing one pair costs 1.
const (
	searchCost = 48
	// buildCost is what a probe row pays toward the index, if there are no more build rows than probe rows.
	buildCost = 20
	// foundCost is for a pair that an index gives, whose build row may lie anywhere.
	foundCost = 3
)

// triedFirst is how many candidates a row tests before it searches, if one match is enough.
const triedFirst = 8

// alwaysSearch lets tests reach the indexes with few rows.
var alwaysSearch bool

// pays reports whether to search for the large rows, which have so many candidates.
func (s *searcher) pays(pairs int64) bool {
	saved, cost := float64(pairs), float64(len(s.large)*(searchCost+buildCost))
	switch {
	case alwaysSearch:
		return true
	case s.oneIsEnough():
		// The rows that have matched count toward the index too, and the others may match long before their last.
		const earlyExit = 4
		return saved/earlyExit > float64(len(s.large)*searchCost+s.batch.Len*buildCost)
	case saved <= cost || !s.spec.Pairs:
		return saved > cost
	}
	return saved*(1-foundCost*s.sampleShare(pairs)) > cost
}

// sampleShare estimates the share of the pairs that the indexes would give, from one pair of each equal stretch.
func (s *searcher) sampleShare(pairs int64) float64 {
	const mostSampled, leastStretch = 128, 32
	n := min(mostSampled, len(s.own), int(pairs/leastStretch))
	stretch := pairs / int64(n)
	rows, before := s.large, int64(0)
	for i := range n {
		pair := int64(i)*stretch + int64(simd.Mix(uint64(i+1))%uint64(stretch))
		for ; pair >= before+int64(s.matches[rows[0]].Count); rows = rows[1:] {
			before += int64(s.matches[rows[0]].Count)
		}
		s.own[i], s.found[i] = rows[0], s.table.repeats[int64(s.matches[rows[0]].Start)+pair-before]
	}
	passed, err := s.test(s.indexed, s.pairs(n, false), n)
	if err != nil {
		return 0 // the sample ran ahead of a guard, which the indexes can bear
	}
	return float64(len(passed)) / float64(n)
}

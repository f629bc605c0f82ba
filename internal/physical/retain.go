package physical

import (
	"slices"

	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/plan"
)

// Retain and Coalesce move no row. Both give partitions new numbers, and Retain gives some none. The scheduler then
// reads no morsel of those, so a retained scan opens only its own files. Right above a Repartition, Retain also has the
// exchange drop the rows of other partitions as it routes them.

func (p *planner) retain(n plan.Retain) (s stream, err error) {
	defer func(before bool) { p.exact = before }(p.exact)
	p.exact = true
	if exchange, ok := n.Input.(plan.Repartition); ok && n.Groups == nil {
		s, err = p.repartition(exchange, append([]int{}, n.Partitions...))
	} else {
		s, err = p.plan(n.Input)
	}
	if err == nil {
		s, err = p.without(s, lateRows)
	}
	if err != nil {
		return s, err
	}
	// Without a run, the number of partitions that measured sizes give is not known.
	numbers, count, err := n.Numbers(s.partitions)
	if err != nil && (!p.isDry() || !s.adaptive) {
		return s, err
	}
	s.adaptive = s.adaptive && n.Groups != nil
	return s.renumbered(n.String(), numbers).counted(count, "those retained"), nil
}

func (p *planner) coalesce(n plan.Coalesce) (stream, error) {
	if n.Count < 1 {
		return stream{}, checkCount(n.Count)
	}
	s, err := p.plan(n.Input)
	s.coalesced = true
	if err != nil || s.partitions <= n.Count {
		return s, err
	}
	return s.renumbered(n.String(), n.Numbers(s.partitions)).counted(n.Count, "as asked"), nil
}

// renumbered gives partition p the number numbers[p], or drops it for [shuffle.Dropped].
func (s stream) renumbered(label string, numbers []int) stream {
	next := s.then(label, &shuffle.Renumber{Numbers: numbers})
	if s.traits&stateful != 0 {
		next.traits |= interleaved // a new partition may hold old ones of several pipelines
	}
	if s.order.Reach == overall && slices.IsSorted(numbers) {
		next.order = ordering{Keys: s.order.Keys, Reach: overall}
	}
	return next
}

package function

// Running is a partial accumulator that can carry each group's state on to the next, as a running total needs.
type Running interface {
	Accumulator
	// Accumulate adds the state of group g-1 to that of group g wherever continues[g] is set, from left to right.
	// Sums of 1, 2, 3, 4 with continues false, true, true, false become 1, 3, 6, 4.
	Accumulate(continues []bool)
	// Restart moves the state of a group to group 0, and empties the others up to it.
	Restart(last int)
}

type carrier interface {
	Accumulate(continues []bool)
	Restart(last int)
}

// AsRunning returns a partial accumulator as a [Running], if it can be one.
func AsRunning(partial Accumulator) (Running, bool) {
	inner := partial
	if skipper, ok := partial.(*nullSkipper); ok {
		inner = skipper.Accumulator
	}
	c, ok := inner.(carrier)
	return struct {
		Accumulator
		carrier
	}{partial, c}, ok
}

func (c *perGroup[S]) Restart(last int) {
	c.states[0] = c.states[last]
	clear(c.states[1 : last+1])
}

func (c *counts) Accumulate(continues []bool) {
	for g, on := range continues {
		if on {
			c.states[g] += c.states[g-1]
		}
	}
}

func (s *floatSums) Accumulate(continues []bool) {
	for g, on := range continues {
		if on {
			s.states[g].sum += s.states[g-1].sum
			s.states[g].count += s.states[g-1].count
		}
	}
}

func (s *exactSums) Accumulate(continues []bool) {
	for g, on := range continues {
		if on {
			s.states[g].sum = s.states[g].sum.Add(s.states[g-1].sum)
			s.states[g].count += s.states[g-1].count
		}
	}
}

func (s *wideSums) Accumulate(continues []bool) {
	for g, on := range continues {
		if on {
			s.states[g].sum = s.states[g].sum.Add(s.states[g-1].sum)
			s.states[g].count += s.states[g-1].count
		}
	}
}

func (r *reduction[T]) Accumulate(continues []bool) {
	values := make([]T, 1)
	for g, on := range continues {
		if !on {
			continue
		}
		later := r.states[g]
		r.states[g] = r.states[g-1]
		values[0] = later.value
		if later.seen {
			r.reduce(r.states[g:], zeroGroups[:1], values)
		}
	}
}

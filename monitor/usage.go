package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
)

// timeSlices of the axis are as many as a picture has room for, so that its size does not grow with the tasks.
const timeSlices = 600

// series is an amount over time: its mean in each slice of an axis.
type series struct {
	axis  span
	means [timeSlices]float64
	// seconds is the amount's integral.
	seconds float64
}

// at returns where a time lies, in slices from the axis' start.
func (s span) at(micros int64) float64 {
	return min(max(float64(micros-s.start)/float64(max(s.micros(), 1)), 0), 1) * timeSlices
}

func (s *series) add(during span, amount float64) {
	from, to := s.axis.at(during.start), s.axis.at(during.end)
	for i := int(from); i < timeSlices && float64(i) < to; i++ {
		s.means[i] += amount * (min(to, float64(i+1)) - max(from, float64(i)))
	}
	s.seconds += amount * float64(during.micros()) / 1e6
}

// usage is what some logs used and were granted. Memory is in MB.
type usage struct {
	axis                        span
	busy, cores, memory, budget series
}

func measure(logs []*Log) *usage {
	u := &usage{axis: span{math.MaxInt64, math.MinInt64}}
	for _, l := range logs {
		for _, j := range l.jobs {
			u.axis = span{min(u.axis.start, j.start), max(u.axis.end, j.end)}
		}
	}
	if u.axis.start > u.axis.end {
		u.axis = span{}
	}
	u.busy.axis, u.cores.axis, u.memory.axis, u.budget.axis = u.axis, u.axis, u.axis, u.axis
	for _, l := range logs {
		u.addLog(l)
	}
	return u
}

const megabyte = 1e6

func (u *usage) addLog(l *Log) {
	// An engine's jobs share one grant, so time in which several run counts once.
	granted := u.axis.start
	// Each task tells how much of the whole budget was in use as it ended. That stands for the time since the last.
	type sample struct{ at, bytes int64 }
	var samples []sample
	for _, j := range l.jobs {
		during := span{max(j.start, granted), j.end}
		u.cores.add(during, float64(j.Threads))
		u.budget.add(during, float64(j.MemoryLimitBytes)/megabyte)
		if j.start > granted {
			samples = append(samples, sample{at: j.start})
		}
		granted = max(granted, j.end)
		for _, s := range j.stages {
			for _, t := range s.tasks {
				u.busy.add(t.span, 1)
				samples = append(samples, sample{t.end, t.MemoryBytes})
			}
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.at, b.at) })
	since := u.axis.start
	for _, s := range samples {
		u.memory.add(span{since, s.at}, float64(s.bytes)/megabyte)
		since = s.at
	}
}

// bar is some tasks of one stage that followed each other on a worker.
type bar struct {
	span
	stage int64
	// straggles marks a task that held up its stage.
	straggles bool
}

// lane is one worker's bars.
type lane struct {
	name string
	bars []bar
}

func lanesOf(logs []*Log, axis span) (lanes []lane) {
	for _, l := range logs {
		byWorker := map[int][]bar{}
		for _, j := range l.jobs {
			for _, s := range j.stages {
				straggler, straggles := s.straggler(j)
				for _, t := range s.tasks {
					byWorker[t.Worker] = append(byWorker[t.Worker], bar{t.span, s.Number, straggles && t.span == straggler.span})
				}
			}
		}
		for _, worker := range slices.Sorted(maps.Keys(byWorker)) {
			name := fmt.Sprint("worker ", worker)
			if len(logs) > 1 {
				name = fmt.Sprintf("%.24s %d", path.Base(l.name), worker)
			}
			lanes = append(lanes, lane{name, byWorker[worker]})
		}
	}
	const mostBars = 6000
	for i := range lanes {
		lanes[i].bars = joinBars(lanes[i].bars, axis.micros()/int64(min(max(mostBars/len(lanes), 1), timeSlices/2)))
	}
	return lanes
}

// joinBars makes one of the bars that start and end within a stretch that is too short to draw them apart.
func joinBars(bars []bar, shortest int64) (joined []bar) {
	slices.SortFunc(bars, func(a, b bar) int { return cmp.Compare(a.start, b.start) })
	for _, b := range bars {
		if last := len(joined) - 1; last >= 0 && b.end-joined[last].start <= shortest && !b.straggles {
			joined[last].end = max(joined[last].end, b.end)
		} else {
			joined = append(joined, b)
		}
	}
	return joined
}

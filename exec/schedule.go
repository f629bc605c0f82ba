package exec

import (
	"cmp"
	"slices"
)

// morsel is one piece of a source, on its way through a pipeline.
type morsel struct {
	pipeline, index int
	// These have an entry for the source, for each operator and for the sink. Continued is set where a later morsel
	// brings more rows of the partition.
	partitions, previous []int
	continued            []bool
	sequence             int
}

func (m *morsel) finalPartition() int { return m.partitions[len(m.partitions)-1] }

// task is the morsels, from first up to end, that a worker takes at once.
type task struct {
	first, end int
	// after is the number of tasks that must finish before this one starts.
	after int
}

// schedule lists a stage's morsels in the order in which they are taken, and groups them into tasks.
func schedule(stage Stage) (morsels []morsel, tasks []task) {
	waveStart := 0
	for p, pipeline := range stage.Pipelines {
		morsels = appendMorsels(morsels, p, pipeline)
		if p+1 < len(stage.Pipelines) && !stage.Pipelines[p+1].AfterEarlier {
			continue
		}
		after := len(tasks)
		slices.SortStableFunc(morsels[waveStart:], func(a, b morsel) int { return inOrder(stage.Pipelines, &a, &b) })
		for i := waveStart; i < len(morsels); i++ {
			if stage.WholePartitions && i > waveStart && morsels[i].finalPartition() == morsels[i-1].finalPartition() {
				tasks[len(tasks)-1].end++
			} else {
				tasks = append(tasks, task{first: i, end: i + 1, after: after})
			}
		}
		waveStart = len(morsels)
	}
	link(morsels, stage.Pipelines)
	return morsels, tasks
}

// inOrder compares morsels by partition and, where operators merged partitions, by the ones that they came from.
func inOrder(pipelines []Pipeline, a, b *morsel) int {
	aOperators, bOperators := pipelines[a.pipeline].Operators, pipelines[b.pipeline].Operators
	for i, j := len(aOperators), len(bOperators); ; i, j = i-1, j-1 {
		order := cmp.Compare(a.partitions[i+1], b.partitions[j+1])
		if order != 0 {
			return order
		}
		if i == 0 || j == 0 || aOperators[i-1] != bOperators[j-1] {
			return cmp.Compare(a.pipeline, b.pipeline)
		}
	}
}

func appendMorsels(morsels []morsel, number int, pipeline Pipeline) []morsel {
	sourcePartitions := pipeline.Source.Morsels()
	morsels = slices.Grow(morsels, len(sourcePartitions))
	for index, partition := range sourcePartitions {
		partitions := append(make([]int, 0, len(pipeline.Operators)+2), partition)
		wanted := true
		for _, operator := range pipeline.Operators {
			partitions = append(partitions, partition)
			if r, ok := operator.(Renumberer); ok && wanted {
				partition, wanted = r.Renumber(partition)
			}
		}
		if wanted {
			morsels = append(morsels, morsel{pipeline: number, index: index, partitions: append(partitions, partition)})
		}
	}
	return morsels
}

// link tells each morsel which one goes before it through each operator, and whether its partition goes on after it.
func link(morsels []morsel, pipelines []Pipeline) {
	passed := map[Operator]int{}
	last := map[int]int{}
	for i := range morsels {
		m := &morsels[i]
		m.previous = append(make([]int, 0, len(m.partitions)), -1)
		m.continued = make([]bool, len(m.partitions))
		for place, operator := range pipelines[m.pipeline].Operators {
			previous := passed[operator] - 1
			m.previous = append(m.previous, previous)
			passed[operator] = i + 1
			// Each pipeline has consumers of its own, which must end what they began.
			if previous >= 0 && morsels[previous].pipeline == m.pipeline {
				morsels[previous].continued[place+1] = morsels[previous].partitions[place+1] == m.partitions[place+1]
			}
		}
		m.previous = append(m.previous, i-1)
		if earlier, ok := last[m.finalPartition()]; ok {
			m.sequence = morsels[earlier].sequence + 1
			morsels[earlier].continued[len(morsels[earlier].continued)-1] = true
		}
		last[m.finalPartition()] = i
	}
}

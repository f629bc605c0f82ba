package join

import (
	"slices"

	"github.com/keel/keel/exec"
)

// Task is one process's part in a join that several run.
//
// Where tasks have copies of the same rows, none of them can tell that such a row has no match. So each reports which
// rows matched, the client merges those marks, and a later task gives the rows that the join keeps with no partner.
type Task struct {
	// Units says what the task does. In a [Grid] they number the cells, and after those the [Spec.LateParts]. In a
	// broadcast there is one if the task is the later one, and otherwise none.
	Units []int
	// Earlier has the marks of all earlier tasks, and Found gets this one's.
	Earlier, Found Marks
}

// Marks has a bit for each copied row that has matched, by the number of its chunk or its late part.
type Marks map[int][]uint32

// Merge sets the bits that are set in other.
func (m Marks) Merge(other Marks) {
	for number, words := range other {
		merged := m[number]
		merged = append(merged, make([]uint32, max(len(words)-len(merged), 0))...)
		for i, word := range words {
			merged[i] |= word
		}
		m[number] = merged
	}
}

func (t *Task) report(number int, from *marks) { t.Found[number] = slices.Clone(from.words) }
func (t *Task) recall(number int, into *marks) { copy(into.words, t.Earlier[number]) }

// afterwards returns a pipeline of no rows that calls do when those before it have finished.
func afterwards(partition int, do func()) exec.Pipeline {
	return exec.Pipeline{Source: &action{partition, do}, AfterEarlier: true}
}

type action struct {
	partition int
	do        func()
}

func (a *action) Morsels() []int { return []int{a.partition} }

func (a *action) Open(*exec.Worker) (exec.Reader, error) {
	return exec.ReadFunc(func(int, exec.Consumer) error {
		a.do()
		return nil
	}), nil
}

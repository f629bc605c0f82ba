package window

import (
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
)

// step is one batch of a buffer's rows. Positions count from the buffer's start, and an end is the row after the last.
type step struct {
	rows  *vector.Batch
	first int64
	// For each row, the bounds of its partition and, if some call asked for them, of its peers.
	starts, ends, peerStarts, peerEnds []int64
	// heldBytes is what the calls took for the step, as far as that follows the size of their frames.
	heldBytes int64
}

// stepper goes through a buffer in steps.
type stepper struct {
	step
	current, ahead *cursor
	findsPeers     bool
	// paced shortens the steps while they take much memory, for calls that gather all values of a frame.
	paced bool
	// rowBytes is what the calls take for each row of a step, beside copies of their arguments, which are listed if
	// their size varies. The bytes of the largest value of each such column of the buffer are in widest.
	rowBytes int
	varying  []argument
	widest   []int
	// The peers of the last row of the step before.
	peerStart, peerEnd int64
}

func newStepper(t *rowBuffer) *stepper {
	return &stepper{step: step{rows: vector.NewBatch(t.columnTypes)}, current: t.newCursor(), ahead: t.newCursor(),
		widest: make([]int, len(t.columnTypes))}
}

// measure notes the widest values among rows that are added to the buffer.
func (s *stepper) measure(rows *vector.Batch) {
	for _, arg := range s.varying {
		if arg.constant != nil {
			continue
		}
		values, widest := rows.Columns[arg.column].Flat(), s.widest[arg.column]
		if values.Layout() == vector.String {
			for _, text := range vector.Values[string](values) {
				widest = max(widest, len(text))
			}
		} else {
			for row := range rows.Len {
				widest = max(widest, values.Size(row, row+1, math.MaxInt))
			}
		}
		s.widest[arg.column] = widest
	}
}

func (s *stepper) widestOf(arg argument) int {
	if arg.constant != nil {
		return arg.constant.Base.Size(0, 1, math.MaxInt)
	}
	return s.widest[arg.column]
}

// pacedValues is how many values the frames of a buffer's first step may hold together.
const pacedValues = 64 << 10

// run visits each step. Bounds holds the first row of each partition, and then the length of the buffer.
func (s *stepper) run(bounds []int64, visit func(*step) error) error {
	job := s.current.buffer.worker.Job
	// Any row's result may be the widest value, wherever that lies.
	valueBytes := 0
	for _, arg := range s.varying {
		valueBytes += s.widestOf(arg)
	}
	most := int64(min(vector.BatchBytes/max(s.rowBytes+valueBytes, 1)+1, job.Settings.BatchRows))
	share := job.Budget() / int64(32*job.Threads())
	pace := most
	for i := 1; s.paced && i < len(bounds); i++ {
		pace = min(pace, 1+pacedValues/(bounds[i]-bounds[i-1])/int64(1+valueBytes/64))
	}
	for s.first, s.peerEnd = 0, 0; s.first < s.current.buffer.len; s.first += int64(s.rows.Len) {
		if err := s.current.seek(s.first); err != nil {
			return err
		}
		// Equal parts leave no small remainder.
		from, left := s.first-s.current.first, s.current.end()-s.first
		parts := (left + pace - 1) / pace
		s.rows.View(s.current.batch, int(from), int(from+(left+parts-1)/parts))
		bounds = s.findPartitions(bounds)
		s.heldBytes = 0
		if err := s.findPeers(); err != nil {
			return err
		}
		if err := visit(&s.step); err != nil {
			return err
		}
		if s.heldBytes > share {
			pace = (pace + 1) / 2
		} else if s.heldBytes < share/4 {
			pace = min(2*pace, most)
		}
	}
	return nil
}

// findPartitions returns the bounds from the last row's partition on.
func (s *stepper) findPartitions(bounds []int64) []int64 {
	s.starts, s.ends = vector.Sized(s.starts, s.rows.Len), vector.Sized(s.ends, s.rows.Len)
	for i := range s.starts {
		if s.first+int64(i) == bounds[1] {
			bounds = bounds[1:]
		}
		s.starts[i], s.ends[i] = bounds[0], bounds[1]
	}
	return bounds
}

func breaksOf(batch *vector.Batch) []bool {
	return vector.Values[bool](batch.Columns[len(batch.Columns)-1])
}

func (s *stepper) findPeers() error {
	if !s.findsPeers {
		return nil
	}
	for end := s.first + int64(s.rows.Len); s.peerEnd < end; end = s.ahead.end() {
		s.peerEnd = end
		if end == s.ahead.buffer.len {
			break
		}
		if err := s.ahead.seek(end); err != nil {
			return err
		}
		if i := slices.Index(breaksOf(s.ahead.batch)[end-s.ahead.first:], true); i >= 0 {
			s.peerEnd += int64(i)
			break
		}
	}
	breaks, start, end := breaksOf(s.rows), s.peerStart, s.peerEnd
	s.peerStarts, s.peerEnds = vector.Sized(s.peerStarts, len(breaks)), vector.Sized(s.peerEnds, len(breaks))
	for i, isBreak := range breaks {
		if isBreak {
			start = s.first + int64(i)
		}
		s.peerStarts[i] = start
	}
	for i, isBreak := range slices.Backward(breaks) {
		s.peerEnds[i] = end
		if isBreak {
			end = s.first + int64(i)
		}
	}
	s.peerStart = start
	return nil
}

package extend

import (
	"fmt"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// ValueWriter emits rows whose types are known only at run time, in batches that are bounded in rows and bytes.
type ValueWriter struct {
	task        *Task
	columns     [][]types.Value
	rows, bytes int
}

// NewValueWriter returns a writer of the task's declared columns. Those of a source are the request's.
func NewValueWriter(task *Task) *ValueWriter {
	return &ValueWriter{task: task, columns: make([][]types.Value, len(task.schema))}
}

// Write adds a row, whose values must be of the columns' types. It keeps the values, and not the slice. Its error is
// as that of [Task.Emit].
func (w *ValueWriter) Write(row []types.Value) error {
	const mostBytes = 1 << 20
	if len(row) != len(w.columns) {
		return fmt.Errorf("it gave a row of %d values for %d columns", len(row), len(w.columns))
	}
	for i, value := range row {
		w.columns[i] = append(w.columns[i], value)
		w.bytes += bytesOf(value)
	}
	w.rows++
	if w.rows < vector.BatchRows && w.bytes < mostBytes {
		return nil
	}
	return w.Flush()
}

// Flush emits the rows that are held. Call it after the last.
func (w *ValueWriter) Flush() error {
	t := w.task
	batch := &vector.Batch{Len: w.rows}
	for i, values := range w.columns {
		batch.Columns = append(batch.Columns, vector.FromValues(t.schema[i].Type, values...))
		clear(values)
		w.columns[i] = values[:0]
	}
	w.rows, w.bytes = 0, 0
	if t.stopped == nil && batch.Len > 0 {
		t.stopped = t.out.add(batch)
	}
	return t.stopped
}

func bytesOf(value types.Value) int {
	const ownBytes = 64
	bytes := ownBytes + len(value.Text)
	for _, item := range value.Items {
		bytes += bytesOf(item)
	}
	return bytes
}

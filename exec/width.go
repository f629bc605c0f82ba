package exec

import "github.com/keel/keel/exec/vector"

// Each step of a pipeline keeps a buffer for each of its columns, as long as the longest batch that it has seen. For
// 300 steps of 300 columns that is far more than any one batch. So a worker counts the columns of its steps as rows
// first reach them, and shortens the batches where their buffers would pass its share of the budget.

// narrowing bounds the rows of the batches that enter one step.
type narrowing struct {
	// rows is 0 until the first batch has come.
	rows   int
	cutter vector.Cutter
}

// push gives the batch to a step of the chain, in pieces if it has too many rows.
func (n *narrowing) push(c *chain, batch *vector.Batch, to Consumer) error {
	if n.rows == 0 {
		n.rows = c.rowsWith(len(batch.Columns))
	}
	for from := 0; from < batch.Len; from += n.rows {
		if err := to.Push(n.cutter.Piece(batch, from, min(from+n.rows, batch.Len))); err != nil {
			return err
		}
	}
	return nil
}

// rowsWith counts the columns of one more step, and returns how many rows its batches may have.
func (c *chain) rowsWith(columns int) int {
	const shareOfBudget, bytesPerValue, fewestRows = 16, 8, 16
	job := c.views[0].Job
	c.columns += columns
	values := max(job.Budget()/int64(shareOfBudget*job.Threads()), vector.BatchBytes) / bytesPerValue
	rows := vector.MaxRows/2 + 1
	for rows > fewestRows && int64(rows)*int64(c.columns) > values {
		rows /= 2 // so that few steps have to cut
	}
	return rows
}

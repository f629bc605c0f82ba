package shuffle

import "github.com/keel/keel/exec"

// Dropped is the new number of a partition that [Renumber] leaves out.
const Dropped = -1

// Renumber gives partition p the number Numbers[p], and moves no row. Coalesce(2) of four partitions is {0, 0, 1, 1},
// and Retain(3, 1) is {Dropped, 1, Dropped, 0}. The scheduler never reads the morsels of a dropped partition.
type Renumber struct{ Numbers []int }

// Open implements [exec.Operator].
func (*Renumber) Open(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) { return next, nil }

// Renumber implements [exec.Renumberer].
func (r *Renumber) Renumber(partition int) (int, bool) {
	return r.Numbers[partition], r.Numbers[partition] != Dropped
}

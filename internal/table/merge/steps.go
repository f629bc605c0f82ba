package merge

import (
	"fmt"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/table"
)

// InSteps repeats a step of an optimize until it rewrites nothing, or the most times unless that is 0. The result sums
// up the steps.
func InSteps(most int, step func() (table.Result, error)) (total table.Result, _ error) {
	if most < 0 {
		return total, fault.New("INVALID_PARAMETER_VALUE", "the number of steps cannot be negative")
	}
	for steps := 0; most == 0 || steps < most; steps++ {
		r, err := step()
		if err != nil && steps > 0 {
			return total, fmt.Errorf("the steps up to version %d are kept, and the next failed: %w", total.Version, err)
		} else if err != nil {
			return total, err
		}
		total.Version = r.Version
		total.FilesRewritten += r.FilesRewritten
		total.FilesWritten += r.FilesWritten
		total.RowGroupsCopied += r.RowGroupsCopied
		total.BytesWritten += r.BytesWritten
		total.FilesKept = max(r.FilesKept+r.FilesWritten-total.FilesWritten, 0)
		if r.FilesRewritten == 0 {
			break
		}
	}
	return total, nil
}

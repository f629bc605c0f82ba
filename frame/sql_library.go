package frame

import (
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
)

// library is the engine's [plan.Catalog].
type library struct{ engine *Engine }

func newLibrary(e *Engine) *library { return &library{engine: e} }

// Table implements [plan.Catalog].
func (l *library) Table(_ *exec.Job, name []string) (plan.Node, error) {
	return nil, fault.New("TABLE_OR_VIEW_NOT_FOUND", "there is no table or view %s", strings.Join(name, "."))
}

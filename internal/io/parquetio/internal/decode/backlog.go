package decode

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

// backlog is values of a leaf that were copied out of their pages. A batch takes fewer than there are if another
// column's values prove wide.
type backlog struct {
	*vector.Builder
	// text is the bytes of all strings, and given counts the values that were taken.
	text, given int
	view        *vector.Vector
}

func (b *backlog) reset(scope *memory.Scope, t types.Type) {
	if b.Builder == nil {
		b.Builder = vector.NewBuilder(scope, t)
	}
	b.Reset()
	b.text, b.given = 0, 0
}

func (b *backlog) add(part *vector.Vector) error {
	first := b.Len()
	if err := b.Append(part); err != nil || part.Layout() != vector.String {
		return err
	}
	b.text += simd.TextSize(vector.Values[string](b.Vector())[first:])
	return nil
}

func (b *backlog) left() int {
	if b.Builder == nil {
		return 0
	}
	return b.Len() - b.given
}

// take returns the next n values, which are valid until the next call.
func (b *backlog) take(n int) *vector.Vector {
	b.given += n
	if n == b.Len() {
		return b.Vector()
	}
	if b.view == nil {
		b.view = vector.New(b.Vector().Type)
	}
	b.view.View(b.Vector(), b.given-n, b.given)
	return b.view
}

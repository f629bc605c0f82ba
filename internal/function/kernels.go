package function

import (
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// The loops here make a kernel of a Go function on single values, at the cost of a call for each row. Operators and
// other hot functions have loops of their own.

type (
	vec     = *vector.Vector
	integer interface{ int8 | int16 | int32 | int64 }
	float   interface{ float32 | float64 }
	numeric interface{ integer | float }
)

// eachRow calls compute for the rows that are not null.
func (p policy) eachRow(out vec, args []vec, compute func(row int) error) error {
	for row := range out.Len {
		if out.IsNull(row) {
			continue
		}
		if err := compute(row); err != nil {
			if err = p.reject(out, args, row, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxText bounds one string, whatever the memory budget.
const maxText = 1 << 30

var errTooMuchText = fault.New("STRING_SIZE_LIMIT_EXCEEDED", "a function makes a string of at most 1 GiB")

// largeText is the size from which text is worth claiming at once, and not worth copying.
const largeText = 64 << 10

// eachText is eachRow for a function that appends a string to an empty buffer.
func (p policy) eachText(out vec, args []vec, spell func(text []byte, row int) ([]byte, error)) error {
	results := vector.Values[string](out)
	buffer := make([]byte, 0, 256)
	total, claimed := 0, 0
	return p.eachRow(out, args, func(row int) error {
		text, err := spell(buffer[:0], row)
		if err != nil {
			return err
		}
		total += len(text)
		if total > claimed+largeText {
			claimed = total
			if err := out.Claim.Raise(total); err != nil {
				return err
			}
		}
		if len(text) >= largeText && len(text) > cap(text)/2 {
			results[row], buffer = memory.View(text), nil
			return nil
		}
		results[row] = out.KeepText(text)
		buffer = text
		return nil
	})
}

// expecting is for a kernel whose strings may be far larger than its arguments. It claims what size says of each row,
// before any is made.
func (b Bound) expecting(size func(args []vec, row int) int) Bound {
	run := b.Kernel
	b.Kernel = func(out vec, args []vec) error {
		total := 0
		for row := range out.Len {
			if out.IsNull(row) {
				continue
			}
			n := size(args, row)
			if n > maxText {
				return errTooMuchText
			}
			total += max(n, 0)
		}
		if err := out.Claim.Raise(total); err != nil {
			return err
		}
		return run(out, args)
	}
	return b
}

// pure1 and its like are for functions that are quick and safe on any value, even that under a null.
func pure1[A, R any](f func(A) R) Bound {
	return Bound{Kernel: func(out vec, args []vec) error {
		results := vector.Values[R](out)
		for i, a := range vector.Values[A](args[0])[:len(results)] {
			results[i] = f(a)
		}
		return nil
	}}
}

func pure2[A, B, R any](f func(A, B) R) Bound {
	return Bound{Kernel: func(out vec, args []vec) error {
		results, a, b := operands[R, A, B](out, args)
		for i := range results {
			results[i] = f(a[i], b[i])
		}
		return nil
	}}
}

func pure3[A, B, C, R any](f func(A, B, C) R) Bound {
	return Bound{Kernel: func(out vec, args []vec) error {
		results, a, b := operands[R, A, B](out, args)
		for i, c := range vector.Values[C](args[2])[:len(results)] {
			results[i] = f(a[i], b[i], c)
		}
		return nil
	}}
}

func checked1[A, R any](p policy, f func(A) (R, error)) Bound {
	return p.bound(func(out vec, args []vec) error {
		results, a := vector.Values[R](out), vector.Values[A](args[0])
		return p.eachRow(out, args, func(i int) (err error) {
			results[i], err = f(a[i])
			return err
		})
	})
}

func checked2[A, B, R any](p policy, f func(A, B) (R, error)) Bound {
	return p.bound(func(out vec, args []vec) error {
		results, a, b := operands[R, A, B](out, args)
		return p.eachRow(out, args, func(i int) (err error) {
			results[i], err = f(a[i], b[i])
			return err
		})
	})
}

func checked3[A, B, C, R any](p policy, f func(A, B, C) (R, error)) Bound {
	return p.bound(func(out vec, args []vec) error {
		results, a, b := operands[R, A, B](out, args)
		c := vector.Values[C](args[2])
		return p.eachRow(out, args, func(i int) (err error) {
			results[i], err = f(a[i], b[i], c[i])
			return err
		})
	})
}

// spelling1 and its like are for functions that append a new string to a buffer.
func spelling1[A any](p policy, f func([]byte, A) ([]byte, error)) Bound {
	return p.bound(func(out vec, args []vec) error {
		a := vector.Values[A](args[0])
		return p.eachText(out, args, func(text []byte, i int) ([]byte, error) { return f(text, a[i]) })
	})
}

func spelling2[A, B any](p policy, f func([]byte, A, B) ([]byte, error)) Bound {
	return p.bound(func(out vec, args []vec) error {
		a, b := vector.Values[A](args[0]), vector.Values[B](args[1])
		return p.eachText(out, args, func(text []byte, i int) ([]byte, error) { return f(text, a[i], b[i]) })
	})
}

func spelling3[A, B, C any](p policy, f func([]byte, A, B, C) ([]byte, error)) Bound {
	return p.bound(func(out vec, args []vec) error {
		a, b, c := vector.Values[A](args[0]), vector.Values[B](args[1]), vector.Values[C](args[2])
		return p.eachText(out, args, func(text []byte, i int) ([]byte, error) { return f(text, a[i], b[i], c[i]) })
	})
}

// operands returns the values of a result and two arguments, all of one length.
func operands[R, A, B any](out vec, args []vec) ([]R, []A, []B) {
	return vector.Values[R](out), vector.Values[A](args[0]), vector.Values[B](args[1])
}

// unchanged is the kernel of a function whose result is held exactly as its first argument is.
var unchanged = Bound{Kernel: func(out vec, args []vec) error {
	nulls := out.Nulls
	out.View(args[0], 0, args[0].Len)
	out.Nulls = nulls
	return nil
}}

// byInteger picks the one of four things that goes with the width of an integer, date or interval type.
func byInteger[T any](t types.Type, of8, of16, of32, of64 T) T {
	return [...]T{of8, of16, of32, of64}[vector.LayoutOf(t)-vector.Int8]
}

func byFloat[T any](t types.Type, of32, of64 T) T {
	if t.Kind == types.KindFloat {
		return of32
	}
	return of64
}

// lastParsed remembers what was made of the latest text, as a pattern or a zone is mostly the same from row to row.
type lastParsed[T any] struct {
	parse func(string) (T, error)
	text  string
	value T
	known bool
}

func (l *lastParsed[T]) get(text string) (_ T, err error) {
	if !l.known || text != l.text {
		l.text = strings.Clone(text)
		l.value, err = l.parse(l.text)
		l.known = err == nil
	}
	return l.value, err
}

// perWorker gives each worker a kernel of its own, for state that kernels cannot share.
func perWorker(build func() Bound) Bound {
	bound := build()
	bound.Kernel = nil
	bound.NewKernel = func(*Position) Kernel { return build().Kernel }
	return bound
}

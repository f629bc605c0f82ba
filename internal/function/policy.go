package function

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// A kernel reports each row that it cannot compute, and a policy decides what becomes of it. So one kernel serves
// a + b in ANSI mode, a + b with ANSI off and try_add(a, b), and rows that compute never meet the difference.

// problem is why a row failed. In its message, $1, $2 and $3 stand for the row's arguments and $T for the result's
// type. It is made ahead of time, so that a try_ function pays nothing for the rows that it turns to null.
type problem struct{ class, message string }

func (p *problem) Error() string { return p.message }

// ansiProblem is a problem only in ANSI mode.
type ansiProblem struct {
	*problem
	// wraps keeps what the kernel has stored for the row when ANSI is off. Otherwise the row is null.
	wraps bool
}

func nullUnlessANSI(class, message string) *ansiProblem {
	return &ansiProblem{problem: &problem{class, message}}
}

func wrapsUnlessANSI(class, message string) *ansiProblem {
	return &ansiProblem{problem: &problem{class, message}, wraps: true}
}

func (p *ansiProblem) Unwrap() error { return p.problem }

// advice ends the message of the problem.
func (p *ansiProblem) advice() string {
	if p.wraps {
		return ". A query gives what is left after the overflow if " + settings.ANSIKey + " is false"
	}
	return ". A query gives null if " + settings.ANSIKey + " is false"
}

// errNull makes a row null under any policy.
var errNull = errors.New("the result is null")

// policy says what becomes of a row that a function cannot compute.
type policy uint8

const (
	orFail policy = iota
	orNull
	// ansiOff lets each ansiProblem pass, and fails for any other.
	ansiOff
)

// policy is orNull for the try_ form of a function, and otherwise that of the mode.
func (c Call) policy() policy {
	if strings.HasPrefix(c.Name, "try_") {
		return orNull
	}
	return c.modePolicy()
}

func (c Call) modePolicy() policy {
	if c.ANSIOff {
		return ansiOff
	}
	return orFail
}

// reject applies the policy to a row, unless that is null already.
func (p policy) reject(out vec, args []vec, row int, err error) error {
	if memory.IsShortage(err) {
		return err
	}
	if out.IsNull(row) {
		return nil
	}
	ofANSI, isOfANSI := err.(*ansiProblem) //nolint:errorlint // kernels do not wrap them, and a dirty column has many
	switch passes := p == ansiOff && isOfANSI; {
	case passes && ofANSI.wraps:
		return nil
	case passes || p == orNull || errors.Is(err, errNull):
		out.OwnNulls()[row] = true
		return nil
	case isOfANSI:
		return ofANSI.spell(out, args, row, ofANSI.advice())
	}
	if cause, ok := errors.AsType[*problem](err); ok {
		return cause.spell(out, args, row, "")
	}
	return err
}

func (p *problem) spell(out vec, args []vec, row int, advice string) error {
	replacements := []string{"$T", out.Type.String()}
	for i, arg := range args[:min(len(args), 3)] {
		replacements = append(replacements, "$"+strconv.Itoa(i+1), quoted(arg, row))
	}
	return fault.New(p.class, "%s%s", strings.NewReplacer(replacements...).Replace(p.message), advice)
}

func quoted(v vec, row int) string {
	text := textconv.Append(nil, v, row, time.UTC)
	if v.Type.Kind == types.KindString || v.Type.Kind == types.KindBinary {
		return fmt.Sprintf("%.200q", text)
	}
	return fmt.Sprintf("%.200s", text)
}

// bound marks a kernel as fallible if any problem can fail it. A binder that knows better says so.
func (p policy) bound(kernel Kernel) Bound { return Bound{Kernel: kernel, Fallible: p != orNull} }

// ansiOnly is for a kernel whose problems are all of ANSI mode.
func (p policy) ansiOnly(bound Bound) Bound {
	bound.Fallible = bound.Fallible && p == orFail
	return bound
}

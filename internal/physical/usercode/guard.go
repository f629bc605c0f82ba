package usercode

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
)

// ClassFailed is the class of an error in a user's code.
const ClassFailed = "EXTENSION_FAILED"

// Guard runs a user's code, and puts its name to an error or a panic.
func Guard(name string, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.New(ClassFailed, "%s panicked: %v\n%s", name, cause, debug.Stack())
		}
	}()
	err = run()
	if err == nil || errors.Is(err, context.Canceled) || fault.HasClass(err, memory.ClassOverBudget) ||
		fault.HasClass(err, ClassFailed) {
		return err
	}
	return fault.New(ClassFailed, "%s failed: %w", name, err)
}

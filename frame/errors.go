package frame

import (
	"errors"

	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/io/sqlio"
)

// Error is a failure caused by a query or its data. Its field Class is Spark's error class where Spark has one, such
// as "DIVIDE_BY_ZERO", and its field Message is for people. Find it with [errors.As].
type Error = fault.Error

// ErrClosed is the error of an action that its engine's Close refused or interrupted.
var ErrClosed = errors.New("the engine is closed")

var errNoEngine = errors.New("the zero DataFrame has no rows to act on: make frames with an Engine")

func badArgument(format string, args ...any) error {
	return fault.New("INVALID_PARAMETER_VALUE", format, args...)
}

// HidePasswords returns text without the passwords of any database URLs in it. The engine's own errors, plans and logs
// have none already; this is for a program's messages that quote what its user typed.
func HidePasswords(text string) string { return sqlio.HidePasswords(text) }

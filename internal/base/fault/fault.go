// Package fault holds the error type that carries Spark's error classes.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a failure caused by a query or its data, as opposed to a bug or a broken machine.
type Error struct {
	// Class is Spark's error class where Spark has one, such as "DIVIDE_BY_ZERO" or
	// "UNRESOLVED_COLUMN.WITH_SUGGESTION", and one of Keel's in the same style otherwise.
	Class string
	// Message says what went wrong and, where it can, what to do about it.
	Message string

	cause error
}

// New returns an Error of the class. As in fmt.Errorf, the verb %w records a cause.
func New(class, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Class: class, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Unsupported refuses a feature by name.
func Unsupported(format string, args ...any) error {
	return New("UNSUPPORTED_FEATURE", "Keel does not support %s", fmt.Sprintf(format, args...))
}

// Internal reports a broken invariant, which no input should be able to reach.
func Internal(format string, args ...any) error {
	return New("INTERNAL_ERROR", format, args...)
}

// HasClass reports whether err is of the class or of one of its subclasses.
func HasClass(err error, class string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Is(Class(class))
}

// Class is an error class as the target of [errors.Is].
type Class string

func (c Class) Error() string { return string(c) }

// Is reports whether the target is the error's [Class], or the part of it before a dot.
func (e *Error) Is(target error) bool {
	class, ok := target.(Class)
	return ok && strings.HasPrefix(e.Class+".", string(class)+".")
}

func (e *Error) Error() string { return "[" + e.Class + "] " + e.Message }

// Unwrap returns the underlying error, if there is one.
func (e *Error) Unwrap() error { return e.cause }

// At adds a place in SQL text to an error. Line 0 is no place.
func At(line, column int32, err error) error {
	if line == 0 {
		return err
	}
	return fmt.Errorf("%w (line %d, column %d)", err, line, column)
}

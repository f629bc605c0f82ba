package calendar

import "errors"

// ErrNanoseconds is a reader's error for a time that must be exact, and is not a whole number of microseconds.
var ErrNanoseconds = errors.New("it has nanoseconds, and Keel would store only the microseconds. " +
	"To accept that, give the input the option truncateNanoseconds=true")

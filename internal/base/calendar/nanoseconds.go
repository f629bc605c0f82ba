package calendar

import "errors"

// ErrNanoseconds is a reader's error for a time that must be exact, and is not a whole number of microseconds.
var ErrNanoseconds = errors.New("it has nanoseconds, and Keel would store only the microseconds. " +
	"To accept that, give the input the option truncateNanoseconds=true")

// JulianDayOfEpoch is the Julian day number of 1970-01-01. Parquet's INT96 counts the nanoseconds of such a day.
const JulianDayOfEpoch = 2440588

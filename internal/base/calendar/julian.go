package calendar

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Hive and Spark 2 count days as java.util does: by the Julian calendar up to 1582, and with each zone at today's
// standard offset up to 1900. Rebasing finds the count at which today's rules show the same date and time.
const (
	FirstGregorianDay = -141427 // 1582-10-15
	FirstZonedDay     = -25567  // 1900-01-01
)

// RebaseDate returns the date that has the year, month and day which java.util gives a count of days.
func RebaseDate(day int64) int64 {
	if day >= FirstGregorianDay {
		return day
	}
	// Years are counted from March, so that a leap day ends one. The Gregorian calendar lacks three in four centuries.
	const julianYearZero = -719470
	year := FloorDiv(4*(day-julianYearZero)+3, 1461)
	return day + 2 - FloorDiv(year, 100) + FloorDiv(year, 400)
}

// RebaseLocal is RebaseDate for a local time.
func RebaseLocal(local int64) int64 {
	day := FloorDiv(local, Day)
	return local + (RebaseDate(day)-day)*Day
}

// RebaseInstant returns when a zone's clocks show what java.util has them show at an instant.
func RebaseInstant(instant int64, zone *time.Location) int64 {
	if instant >= FirstZonedDay*Day {
		return instant
	}
	local := RebaseLocal(instant + StandardOffset(zone))
	// Of a time that the clocks showed twice, Spark takes the later.
	return ToInstantNear(local, local+2*Day, zone)
}

// StandardOffset returns how far a zone's clocks are ahead of UTC today, without daylight saving.
func StandardOffset(zone *time.Location) int64 {
	const year = 2037 // past the last change of any zone's rules
	_, january := time.Date(year, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, july := time.Date(year, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return int64(min(january, july)) * Second
}

// RebaseZone returns the zone in which Spark rebases the timestamps of a file that names the given one. If it names
// none, as before Spark 3.2, that is the machine's and not the session's.
func RebaseZone(name string) (*time.Location, error) {
	if name == "" {
		return time.Local, nil
	}
	// Spark hands the name to java.util.TimeZone, which takes an offset for GMT unless it starts with "GMT".
	if at := strings.IndexAny(name, "+-"); at >= 0 && slices.Contains([]string{"", "UT", "UTC"}, name[:at]) {
		return time.UTC, nil
	}
	zone, err := ParseZone(name)
	if err != nil {
		return nil, fmt.Errorf(
			"it has a timestamp before 1900 in the old calendar of the zone %q, which Keel does not know", name)
	}
	return zone, nil
}

package decode

import (
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/types"
)

// Spark 2 counted days as java.util does: by the Julian calendar up to 1582, and with each zone at today's standard
// offset up to 1900. Rebasing finds the count at which today's rules show the same date and time.
const (
	microsPerDay      = 24 * 3600 * 1_000_000
	firstGregorianDay = -141427 // 1582-10-15
	firstZonedDay     = -25567  // 1900-01-01
)

// mayBeRebased reports whether a value is old enough for the two calendars to differ, before or after rebasing.
func mayBeRebased(t types.Type, value int64) bool {
	if t.Kind == types.KindTimestamp {
		value /= microsPerDay
	}
	return value <= firstZonedDay+1
}

func rebase(v *vector.Vector, leaf *meta.Node) error {
	if v.Type.Kind == types.KindDate {
		days := vector.Values[int32](v)
		for i, day := range days {
			if day >= firstGregorianDay {
				continue
			}
			if leaf.Ambiguous != nil {
				return leaf.Ambiguous
			}
			days[i] = int32(rebaseDay(int64(day)))
		}
		return nil
	}
	times := vector.Values[int64](v)
	for i, micros := range times {
		if micros >= firstZonedDay*microsPerDay {
			continue
		}
		if leaf.Ambiguous != nil {
			return leaf.Ambiguous
		}
		times[i] = rebaseTime(micros, leaf.Zone)
	}
	return nil
}

func rebaseDay(day int64) int64 {
	if day >= firstGregorianDay {
		return day
	}
	// Years are counted from March, so that a leap day ends one. The Gregorian calendar lacks three in four centuries.
	const julianYearZero = -719470
	year := floorDiv(4*(day-julianYearZero)+3, 1461)
	return day + 2 - floorDiv(year, 100) + floorDiv(year, 400)
}

func rebaseTime(micros int64, zone *time.Location) int64 {
	local := micros + int64(standardOffset(zone))*1_000_000
	day := floorDiv(local, microsPerDay)
	local += (rebaseDay(day) - day) * microsPerDay
	// Of a time that the clocks showed twice, Spark takes the later.
	return calendar.ToInstantNear(local, local+2*microsPerDay, zone)
}

func standardOffset(zone *time.Location) int {
	const year = 2037 // past the last change of any zone's rules
	_, january := time.Date(year, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, july := time.Date(year, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return min(january, july)
}

func floorDiv(a, b int64) int64 { return a/b + a%b>>63 }

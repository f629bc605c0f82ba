package encode

import (
	"math"
	"os"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// Zone is the clock whose times a file holds. As in Spark it is the machine's, so that Spark finds the same instants
// there, and Hive the same times of day.
type Zone struct {
	local *time.Location
	// name is that of local. If none is known it is UTC, and the file then has the local times as if they were UTC's.
	name    string
	isNamed bool
	isUTC   bool
}

// LocalZone returns the machine's zone.
func LocalZone() *Zone {
	link, _ := os.Readlink("/etc/localtime")
	stated, _ := os.ReadFile("/etc/timezone")
	for _, name := range []string{"UTC", time.Local.String(), os.Getenv("TZ"), link, string(stated)} {
		name = strings.TrimPrefix(strings.TrimSpace(name), ":")
		if _, region, isPath := strings.Cut(name, "zoneinfo/"); isPath {
			name = strings.TrimPrefix(region, "posix/")
		}
		if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" && isLocal(zone) {
			return &Zone{local: time.Local, name: name, isNamed: true, isUTC: meta.IsUTC(zone)}
		}
	}
	return &Zone{local: time.Local, name: "UTC"}
}

// isLocal reports whether a zone has the machine's offsets, in winter and in summer of each year.
func isLocal(zone *time.Location) bool {
	for t := time.Date(1800, time.January, 15, 0, 0, 0, 0, time.UTC); t.Year() < 2040; t = t.AddDate(0, 6, 0) {
		if calendar.Offset(t.UnixMicro(), zone) != calendar.Offset(t.UnixMicro(), time.Local) {
			return false
		}
	}
	return true
}

// stored returns what a file has for an instant, and the time on the clock. It fails if a reader would find another.
func (z *Zone) stored(instant int64, clock *meta.Clock) (stored, local int64, ok bool) {
	const edge = math.MaxInt64 - 3000*calendar.Day
	if z.isUTC {
		return instant, instant, true
	}
	if instant < -edge || instant > edge {
		return 0, 0, false
	}
	stored, ok = instant, true
	if instant < meta.ZonedFrom {
		stored = calendar.ToLocal(instant, z.local) - clock.Offset(instant)
		ok = stored < meta.ZonedFrom && clock.FromJava(stored, false) == instant
	}
	local = stored + clock.Offset(stored)
	if z.isNamed {
		return stored, local, ok
	}
	return local, local, ok && local-clock.Offset(local-clock.Offset(local)) == stored
}

func (c *column) timestamps() {
	values, clock := vector.Values[int64](c.values), meta.Clock{Zone: c.zone.local}
	epoch := (&meta.Clock{Zone: time.UTC}).Epoch()
	if c.zone.isNamed {
		epoch = clock.Epoch()
	}
	c.integers(meta.Data, true, func(group int, seconds []int64) {
		least, most := int64(math.MaxInt64), int64(math.MinInt64)
		for i, row := range c.groups[group] {
			stored, local, ok := c.zone.stored(values[row], &clock)
			// Java divides milliseconds towards zero, and so takes the last second before 1970 for the first after.
			millis := calendar.FloorDiv(stored, calendar.Millisecond)
			if !ok || -1000 < millis && millis < 0 {
				c.err = fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "column `%s` has the timestamp %s UTC, which ORC's "+
					"readers would take for another. Cast the column to timestamp_ntz, or write Parquet",
					c.Path, calendar.AppendLocal(nil, values[row]))
				return
			}
			seconds[i], least, most = millis/1000-epoch, min(least, local), max(most, local)
		}
		c.bound(group, calendar.FloorDiv(least, calendar.Millisecond), calendar.FloorDiv(most, calendar.Millisecond))
	})
	c.integers(meta.Secondary, false, func(group int, fractions []int64) {
		for i, row := range c.groups[group] {
			fractions[i] = fraction(calendar.FloorMod(values[row], calendar.Second))
		}
	})
}

// fraction returns nanoseconds without the zeros at their end, above three bits that count those less one.
func fraction(micros int64) int64 {
	if micros == 0 {
		return 0
	}
	zeros := int64(3)
	for ; micros%10 == 0; zeros++ {
		micros /= 10
	}
	return micros<<3 | (zeros - 1)
}

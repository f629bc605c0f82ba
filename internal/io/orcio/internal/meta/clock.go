package meta

import (
	"math"
	"time"

	"github.com/keel/keel/internal/base/calendar"
)

// Clock gives the offsets of a zone as java.util does, which ORC's timestamps are defined by. It remembers the last
// period between two changes of the clocks, and is for one goroutine.
type Clock struct {
	Zone              *time.Location
	from, end, offset int64
}

// ZonedFrom is the instant before which java.util has each zone at today's standard offset.
const ZonedFrom = calendar.FirstZonedDay * calendar.Day

// Offset returns how far the clock is ahead of UTC at an instant.
func (c *Clock) Offset(instant int64) int64 {
	if instant < c.from || instant >= c.end {
		c.lookUp(instant)
	}
	return c.offset
}

func (c *Clock) lookUp(instant int64) {
	if instant < ZonedFrom {
		c.from, c.end, c.offset = math.MinInt64, ZonedFrom, calendar.StandardOffset(c.Zone)
		return
	}
	t := time.UnixMicro(instant).In(c.Zone)
	_, seconds := t.Zone()
	from, end := t.ZoneBounds()
	c.from, c.end, c.offset = max(from.UnixMicro(), ZonedFrom), end.UnixMicro(), int64(seconds)*calendar.Second
	if end.IsZero() {
		c.end = math.MaxInt64
	}
}

// IsUTC reports whether a zone's clocks have always shown UTC.
func IsUTC(zone *time.Location) bool {
	t := time.Unix(0, 0).In(zone)
	_, offset := t.Zone()
	from, end := t.ZoneBounds()
	return offset == 0 && from.IsZero() && end.IsZero()
}

// Epoch returns the second from which a writer counts: the start of 2015 on its clock.
func (c *Clock) Epoch() int64 { return time.Date(2015, time.January, 1, 0, 0, 0, 0, c.Zone).Unix() }

// FromJava returns the instant at which the clock truly showed what java.util has it show at one before [ZonedFrom].
func (c *Clock) FromJava(instant int64, isJulian bool) int64 {
	local := instant + c.Offset(instant)
	if isJulian {
		local = calendar.RebaseLocal(local)
	}
	// Of a time that the clocks showed twice, Spark takes the later.
	return calendar.ToInstantNear(local, local+2*calendar.Day, c.Zone)
}

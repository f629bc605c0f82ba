package calendar

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // one static binary gives the same answers on a machine without a zone database

	"github.com/keel/keel/internal/base/fault"
)

// abbreviations are the short zone names that Java, and so Spark, accepts.
var abbreviations = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "EST": "-05:00", "HST": "-10:00",
	"IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia",
	"MST": "-07:00", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles",
	"SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}

// regions remembers the zones that were found, of which there are some hundreds, as a column may name one in each row.
var regions sync.Map

// ParseZone reads a region such as "Europe/Paris", an offset such as "+05:30" or "GMT-8", or a name such as "PST".
func ParseZone(name string) (*time.Location, error) {
	if zone := findZone(name); zone != nil {
		return zone, nil
	}
	return nil, fault.New("INVALID_TIMEZONE",
		"%q is not a time zone: give a region such as 'America/Los_Angeles', or an offset such as '+01:00'", name)
}

func findZone(name string) *time.Location {
	if full, ok := abbreviations[name]; ok {
		name = full
	}
	return findZoneByID(name)
}

// findZoneByID reads a region or an offset.
func findZoneByID(name string) *time.Location {
	offset := name
	for _, prefix := range [...]string{"UTC", "GMT", "UT"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			offset = rest
			break
		}
	}
	switch seconds, ok := parseOffset(offset); {
	case name == "" || name == "Local" || strings.Contains(name, "//") || strings.Contains(name, "."):
		return nil
	case offset == "" || name == "Z":
		return time.UTC
	case ok:
		return time.FixedZone(strings.Clone(name), seconds)
	}
	if zone, ok := regions.Load(name); ok {
		return zone.(*time.Location)
	}
	name = strings.Clone(name)
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	regions.Store(name, zone)
	return zone
}

// parseOffset reads a sign and then h, h:m, h:mm:ss, hhmm or hhmmss.
func parseOffset(text string) (seconds int, ok bool) {
	s := scanner{text}
	if !strings.HasPrefix(text, "+") && !strings.HasPrefix(text, "-") {
		return 0, false
	}
	sign := s.sign()
	var minutes int
	hours, width := s.number()
	switch width {
	case 1, 2:
		if s.take(':') {
			if minutes, width = s.number(); width == 2 && s.take(':') {
				seconds, width = s.number()
			}
		}
		ok = width == 1 || width == 2
	case 4:
		hours, minutes, ok = hours/100, hours%100, true
	case 6:
		hours, minutes, seconds, ok = hours/10000, hours/100%100, hours%100, true
	}
	total := 3600*hours + 60*minutes + seconds
	return sign * total, ok && s.done() && minutes < 60 && seconds < 60 && total <= 18*3600
}

// Offset returns how far a zone's clocks are ahead of UTC at an instant.
func Offset(instant int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return 0
	}
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * Second
}

// ToLocal returns what a zone's clocks show at an instant.
func ToLocal(instant int64, zone *time.Location) int64 { return instant + Offset(instant, zone) }

// ToInstant returns when a zone's clocks show a local time. If they show it twice it is the earlier instant, and if
// they skip it, it is moved forward by the length of the gap.
func ToInstant(local int64, zone *time.Location) int64 {
	before, after := Offset(local-Day, zone), Offset(local+Day, zone)
	if before != after && Offset(local-before, zone) != before && Offset(local-after, zone) == after {
		return local - after
	}
	return local - before
}

// ToInstantNear is ToInstant, except that of two instants it takes the one with the same offset as near.
func ToInstantNear(local, near int64, zone *time.Location) int64 {
	if offset := Offset(near, zone); Offset(local-offset, zone) == offset {
		return local - offset
	}
	return ToInstant(local, zone)
}

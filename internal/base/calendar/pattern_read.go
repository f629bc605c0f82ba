package calendar

import (
	"cmp"
	"strings"
	"time"
)

// ReadInstant parses a text. The zone applies if that names none, and fields that it lacks are those of 1970-01-01.
func (p *Pattern) ReadInstant(text string, zone *time.Location) (instant int64, ok bool) {
	if p.dialect != Current {
		local, named, isRead := p.readLegacy(text)
		instant, ok = legacyInstant(local, cmp.Or(named, zone))
		return instant, ok && isRead
	}
	r := reading{scanner: scanner{text}, zone: zone}
	local, ok := r.readAll(p.items)
	if r.has(offsetField) {
		return local - int64(r.values[offsetField])*Second, ok
	}
	return ToInstant(local, r.zone), ok
}

// ReadLocal is ReadInstant for a local time, and ignores a zone in the text.
func (p *Pattern) ReadLocal(text string) (local int64, ok bool) {
	if p.dialect != Current {
		local, _, ok = p.readLegacy(text)
		return local, ok
	}
	r := reading{scanner: scanner{text}}
	return r.readAll(p.items)
}

type field uint8

const (
	eraField field = iota
	yearField
	monthField
	dayField
	dayOfYearField
	halfField
	hourField
	hourOfHalfField
	minuteField
	secondField
	microField
	offsetField
	weekYearField
	weekField
	weekdayField
	fieldCount
)

// reading is a text and the fields that have been found in it.
type reading struct {
	scanner
	values [fieldCount]int
	found  uint16
	zone   *time.Location
}

func (r *reading) has(f field) bool { return r.found>>f&1 != 0 }

func (r *reading) get(f field, otherwise int) int {
	if r.has(f) {
		return r.values[f]
	}
	return otherwise
}

// set reports whether the value agrees with what is known of the field.
func (r *reading) set(f field, value int) bool {
	agrees := r.get(f, value) == value
	r.values[f], r.found = value, r.found|1<<f
	return agrees
}

func (r *reading) readAll(items []item) (local int64, ok bool) {
	if !r.read(items) || !r.done() {
		return 0, false
	}
	date, isDate := r.date()
	clock, isClock := r.timeOfDay()
	local, ok = Join(date, clock)
	return local, ok && isDate && isClock
}

func (r *reading) read(items []item) bool {
	for i := 0; i < len(items); i++ {
		it := &items[i]
		if it.letter != '[' {
			if !r.readItem(it) {
				return false
			}
			continue
		}
		before := *r
		if !r.read(items[i+1:][:it.count]) {
			*r = before
		}
		i += it.count
	}
	return true
}

func (r *reading) takeText(text string) bool {
	if len(text) > len(r.rest) || r.rest[:len(text)] != text && !strings.EqualFold(r.rest[:len(text)], text) {
		return false
	}
	r.rest = r.rest[len(text):]
	return true
}

func (r *reading) readItem(it *item) bool {
	switch it.letter {
	case 0:
		return r.takeText(it.text)
	case 'S':
		before := len(r.rest)
		digits := scanner{r.rest[:min(it.count, before)]}
		micros, width := digits.fraction()
		r.rest = r.rest[width:]
		return width > 0 && r.set(microField, int(micros))
	case 'V':
		return r.readZone(findZoneByID)
	case 'z':
		return r.readZone(findZoneByName)
	case 'O', 'X', 'x', 'Z':
		return r.readOffset(it.offsetStyle())
	}
	if least, most := it.digits(); least > 0 {
		value, ok := r.readNumber(it, least, most)
		return ok && r.setLetter(it.letter, value)
	}
	names, first := it.names()
	for i, name := range names {
		if r.takeText(name) {
			return r.setLetter(it.letter, first+i)
		}
	}
	return false
}

func (r *reading) readNumber(it *item, least, most int) (value int, ok bool) {
	if least == most {
		value, width := r.digits(most)
		if it.letter == 'y' {
			value += 2000
		}
		return value, width == least
	}
	// A padded year has a plus sign exactly if it is too long for its place.
	isPadded := it.letter == 'y' && it.count >= 4
	negative := it.letter == 'y' && r.take('-')
	positive := isPadded && !negative && r.take('+')
	ahead := r.scanner
	_, available := ahead.number()
	value, width := r.digits(min(most, max(least, available-it.reserved)))
	if negative {
		return -value, width >= least && value != 0
	}
	return value, width >= least && (!isPadded || positive == (width > least))
}

func (r *reading) setLetter(letter byte, value int) bool {
	switch letter {
	case 'G':
		return r.set(eraField, value)
	case 'y':
		return max(value, -value) < 1e9 && r.set(yearField, value)
	case 'M', 'L':
		return r.set(monthField, value)
	case 'd':
		return r.set(dayField, value)
	case 'D':
		return r.set(dayOfYearField, value)
	case 'a':
		return r.set(halfField, value)
	case 'H':
		return value < 24 && r.set(hourField, value)
	case 'k':
		return 1 <= value && value <= 24 && r.set(hourField, value%24)
	case 'K':
		return value < 12 && r.set(hourOfHalfField, value)
	case 'h':
		return 1 <= value && value <= 12 && r.set(hourOfHalfField, value%12)
	case 'm':
		return value < 60 && r.set(minuteField, value)
	}
	return value < 60 && r.set(secondField, value)
}

// readZone takes the longest text that names a zone.
func (r *reading) readZone(find func(string) *time.Location) bool {
	const longestName = 40
	end := 0
	for end < min(len(r.rest), longestName) && (r.rest[end] > '*' && r.rest[end] != ',' && r.rest[end] != ']') {
		end++
	}
	for ; end > 0; end-- {
		if zone := find(r.rest[:end]); zone != nil {
			r.zone, r.rest = zone, r.rest[end:]
			return true
		}
	}
	return false
}

func (r *reading) readOffset(style offsetStyle) bool {
	hasPrefix := r.takeText(style.prefix)
	if !hasPrefix || !strings.HasPrefix(r.rest, "+") && !strings.HasPrefix(r.rest, "-") {
		return hasPrefix && (style.prefix != "" || style.zero != "" && r.takeText(style.zero)) && r.set(offsetField, 0)
	}
	sign, seconds := r.sign(), 0
	for i, unit := range []int{3600, 60, 1}[:style.most] {
		before := r.scanner
		separated := i == 0 || !style.colons || r.take(':')
		value, width := r.digits(2)
		if !separated || value > 59 || width != 2 && (i > 0 || width != style.least || style.prefix == "") {
			r.scanner = before
			if i < style.least {
				return false
			}
			break
		}
		seconds += value * unit
	}
	return seconds <= 18*3600 && r.set(offsetField, sign*seconds)
}

func (r *reading) date() (date int64, ok bool) {
	year := r.get(yearField, 1970)
	if r.get(eraField, 1) == 0 {
		year = 1 - year
	}
	if !r.has(dayOfYearField) {
		return ValidDate(year, r.get(monthField, 1), r.get(dayField, 1))
	}
	date = Date(year, 1, min(r.values[dayOfYearField], 367))
	sameYear, month, day := Civil(date)
	return date, sameYear == year && r.set(monthField, month) && r.set(dayField, day)
}

func (r *reading) timeOfDay() (clock int64, ok bool) {
	hour := r.get(hourField, 12*r.values[halfField]+r.values[hourOfHalfField])
	clock = int64(hour)*Hour + int64(r.values[minuteField])*Minute
	clock += int64(r.values[secondField])*Second + int64(r.values[microField])
	return clock, r.set(halfField, hour/12) && r.set(hourOfHalfField, hour%12)
}

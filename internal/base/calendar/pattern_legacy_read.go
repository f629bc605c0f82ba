package calendar

import (
	"strings"
	"time"
)

// legacyReading reads more loosely than a current pattern does: a number may have any width, spaces may come before a
// field, and whatever follows the last one is ignored. Each field must still be in its range.
type legacyReading struct {
	reading
	pattern *Pattern
}

// readLegacy also returns the zone or offset that the text names, if it does.
func (p *Pattern) readLegacy(text string) (local int64, _ *time.Location, ok bool) {
	r := legacyReading{reading{scanner: scanner{text}}, p}
	for i, it := range p.items {
		abuts := i+1 < len(p.items) && p.items[i+1].isLegacyNumber()
		if !r.readItem(it, abuts) {
			return 0, nil, false
		}
	}
	date, isDate := r.legacyDate()
	clock, isClock := r.timeOfDay()
	local, ok = Join(date, clock)
	if r.has(offsetField) {
		r.zone = time.FixedZone("", r.values[offsetField])
	}
	return local, r.zone, ok && isDate && isClock && len(r.rest) < len(text)
}

// legacyInstant refuses a time that the clocks skipped, and of one that they showed twice takes the later.
func legacyInstant(local int64, zone *time.Location) (instant int64, ok bool) {
	instant = ToInstantNear(local, local+2*Day, zone)
	return instant, ToLocal(instant, zone) == local || instant < FirstZonedDay*Day
}

// readItem reads only as many characters of a number as the pattern has letters, if another number abuts it.
func (r *legacyReading) readItem(it item, abuts bool) (ok bool) {
	if it.letter == 0 {
		r.rest, ok = strings.CutPrefix(r.rest, it.text)
		return ok
	}
	room := len(r.rest)
	if abuts && it.isLegacyNumber() {
		room = it.count
	}
	if room > len(r.rest) {
		return false
	}
	field := scanner{strings.TrimLeft(r.rest[:room], " \t")}
	if !it.isLegacyNumber() {
		r.rest = field.rest
		return r.readWord(it)
	}
	negative := field.take('-')
	value, width := field.number()
	r.rest = r.rest[room-len(field.rest):]
	return width > 0 && width <= 18 && !(negative && value > 0) && r.setNumber(it, value, width)
}

func (r *legacyReading) setNumber(it item, value, width int) bool {
	switch it.letter {
	case 'y', 'Y':
		if it.count <= 2 && width == 2 {
			value = nearYear(value)
		}
		if it.letter == 'Y' {
			return value < 1e9 && r.set(weekYearField, value)
		}
		return value > 0 && r.setLetter('y', value)
	case 'w':
		return 1 <= value && value <= 53 && r.set(weekField, value)
	case 'u':
		return 1 <= value && value <= 7 && r.set(weekdayField, value-1)
	case 'S':
		micros := float64(value) * r.pattern.fractionUnit(it)
		return micros < float64(Second) && r.set(microField, int(micros))
	}
	return r.setLetter(it.letter, value)
}

// nearYear places two digits within the 80 years before today, or the 20 after.
func nearYear(digits int) int {
	first := time.Now().Year() - 80
	return first + int(FloorMod(int64(digits-first), 100))
}

func (r *legacyReading) readWord(it item) bool {
	switch it.letter {
	case 'X':
		return r.readOffset(item{letter: 'X', count: it.count}.offsetStyle())
	case 'z', 'Z':
		return r.readAnyZone()
	}
	for _, it.count = range []int{4, 3} {
		names, first := it.names()
		for i, name := range names {
			switch {
			case !r.takeText(name):
			case it.letter == 'E':
				return r.set(weekdayField, i)
			default:
				return r.setLetter(it.letter, first+i)
			}
		}
	}
	return false
}

// readAnyZone reads +0800, GMT+8:00 or a name. Here a name stands for an offset, so PST in July is not summer time.
func (r *legacyReading) readAnyZone() bool {
	switch before := r.rest; {
	case strings.HasPrefix(r.rest, "+") || strings.HasPrefix(r.rest, "-"):
		return r.readOffset(offsetStyle{least: 2, most: 2})
	case strings.HasPrefix(strings.ToUpper(r.rest[:min(3, len(r.rest))]), "GMT"):
		return r.readOffset(offsetStyle{prefix: "GMT", least: 1, most: 2, colons: true})
	case !r.readZone(findAbbreviation):
		return false
	default:
		name := strings.ToUpper(before[:len(before)-len(r.rest)])
		offset := StandardOffset(r.zone)
		if isSummerTime(name) {
			offset += Hour
		}
		return r.set(offsetField, int(offset/Second))
	}
}

func findAbbreviation(name string) *time.Location {
	if _, ok := namedRegions[strings.ToUpper(name)]; !ok || len(name) < 3 {
		return nil
	}
	return findZoneByName(name)
}

// isSummerTime knows PDT by its ending, and CEST by its being CET with an S.
func isSummerTime(name string) bool {
	stem, endsInST := strings.CutSuffix(name, "ST")
	hasWinterTwin := endsInST && len(stem) > 1 && namedRegions[stem+"T"] == namedRegions[name] &&
		namedRegions[stem+"DT"] == ""
	return hasWinterTwin || name == "MSD" || strings.HasSuffix(name, "DT") && name != "BDT"
}

func (r *legacyReading) legacyDate() (date int64, ok bool) {
	if r.has(weekYearField) || r.has(weekField) && !r.has(dayField) {
		// As in Java, a year of weeks makes the month and the day count for nothing.
		year := r.get(weekYearField, r.get(yearField, 1970))
		date = firstWeekOf(year) + int64(7*(r.get(weekField, 1)-1)+(r.get(weekdayField, 6)+1)%7)
		return RebaseDate(date), date < firstWeekOf(year+1)
	}
	date, ok = r.date()
	year, month, day := Civil(date)
	counted := julianDay(year, month, day)
	if r.has(weekdayField) && !r.has(dayField) && !r.has(dayOfYearField) {
		return date + FloorMod(int64(r.values[weekdayField]-Weekday(counted)), 7), ok
	}
	wasSkipped := date < FirstGregorianDay && counted >= FirstGregorianDay
	return date, ok && !wasSkipped && r.set(weekdayField, Weekday(counted))
}

package calendar

import (
	"slices"
	"strings"
	"time"
)

// Append spells what the zone's clocks show at an instant.
func (p *Pattern) Append(text []byte, instant int64, zone *time.Location) []byte {
	if p.dialect != Current {
		return p.appendLegacy(text, instant, zone)
	}
	offset := Offset(instant, zone)
	var m moment
	m.date, m.clock = Split(instant + offset)
	m.year, m.month, m.day = Civil(m.date)
	for i := range p.items {
		switch it := &p.items[i]; it.letter {
		case 0, '[':
			text = append(text, it.text...)
		case 'y':
			text = p.appendYear(text, m.year, it.count)
		case 'S':
			end := len(text) + it.count
			text = appendPadded(text, m.clock%Second*1000, 9)[:end]
		case 'V':
			text = appendZoneID(text, zone, offset)
		case 'z':
			text = appendZoneName(text, instant, zone)
		case 'O', 'X', 'x', 'Z':
			text = it.appendOffset(text, offset)
		default:
			value := m.field(it.letter)
			if least, _ := it.digits(); least == 2 && value < 100 {
				text = append(text, '0'+byte(value/10), '0'+byte(value%10))
			} else if least > 0 {
				text = appendPadded(text, int64(value), least)
			} else {
				names, first := it.names()
				text = append(text, names[value-first]...)
			}
		}
	}
	return text
}

type moment struct {
	date, clock      int64
	year, month, day int
}

func (m *moment) field(letter byte) int {
	switch hour := int(m.clock / Hour); letter {
	case 'G':
		return min(max(m.year, 0), 1)
	case 'Q', 'q':
		return (m.month + 2) / 3
	case 'M', 'L':
		return m.month
	case 'd':
		return m.day
	case 'D':
		return DayOfYear(m.date)
	case 'E':
		return Weekday(m.date)
	case 'F':
		return (m.day-1)%7 + 1
	case 'a':
		return hour / 12
	case 'H':
		return hour
	case 'k':
		return (hour+23)%24 + 1
	case 'K':
		return hour % 12
	case 'h':
		return (hour+11)%12 + 1
	case 'm':
		return int(m.clock / Minute % 60)
	}
	return int(m.clock / Second % 60)
}

func (p *Pattern) appendYear(text []byte, year, count int) []byte {
	if year < 1 && slices.ContainsFunc(p.items, func(it item) bool { return it.letter == 'G' }) {
		year = 1 - year
	}
	switch {
	case count == 2:
		year = max(year, -year) % 100
	case year < 0:
		text, year = append(text, '-'), -year
	case count >= 4 && year >= [...]int{1e4, 1e5, 1e6}[count-4]:
		text = append(text, '+')
	}
	return appendPadded(text, int64(year), count)
}

func appendZoneID(text []byte, zone *time.Location, offset int64) []byte {
	name := zone.String()
	if sign := strings.IndexAny(name, "+-"); sign >= 0 && !strings.Contains(name, "/") {
		return item{letter: 'X', count: 5}.appendOffset(append(text, name[:sign]...), offset)
	}
	return append(text, name...)
}

func appendZoneName(text []byte, instant int64, zone *time.Location) []byte {
	name, seconds := time.UnixMicro(instant).In(zone).Zone()
	if name == zone.String() {
		return appendZoneID(text, zone, int64(seconds)*Second)
	}
	return append(text, name...)
}

// offsetStyle says how an offset from UTC is spelled.
type offsetStyle struct {
	prefix, zero string
	// least and most count the fields among hours, minutes and seconds.
	least, most int
	colons      bool
}

func (it item) offsetStyle() offsetStyle {
	switch {
	case it.letter == 'O' || it.letter == 'Z' && it.count == 4:
		return offsetStyle{prefix: "GMT", zero: "GMT", least: 1 + it.count/4, most: 3, colons: true}
	case it.letter == 'Z' && it.count < 4:
		return offsetStyle{least: 2, most: 2}
	}
	style := offsetStyle{least: min(it.count, 2), most: 2 + it.count/4, colons: it.count == 3 || it.count == 5}
	if it.letter != 'x' {
		style.zero = "Z"
	}
	return style
}

func (it item) appendOffset(text []byte, offset int64) []byte {
	style := it.offsetStyle()
	if offset == 0 && style.zero != "" {
		return append(text, style.zero...)
	}
	text = append(append(text, style.prefix...), '+')
	if offset < 0 {
		text[len(text)-1], offset = '-', -offset
	}
	for i, unit := range []int64{Hour, Minute, Second}[:style.most] {
		if i >= style.least && offset == 0 {
			break
		}
		width := 2
		if i == 0 && style.prefix != "" {
			width = style.least
		} else if i > 0 && style.colons {
			text = append(text, ':')
		}
		text, offset = appendPadded(text, offset/unit, width), offset%unit
	}
	return text
}

package calendar

import (
	"math"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
)

// A legacy pattern differs from a current one in its letters, of which Y, w, W and u count weeks as the USA does, and
// in its calendar, which is the Julian one up to 1582. Reading is in pattern_legacy_read.go.

const legacyLetters = "GyYMLwWDdFEuaHkKhmsSzZX"

func (d Dialect) compileLegacy(pattern, excluded string) (*Pattern, error) {
	p := &Pattern{dialect: d}
	for rest := pattern; rest != ""; {
		it, width := item{text: rest[:1]}, 1
		switch c := rest[0]; {
		case c == '\'':
			text, after, ok := cutQuoted(rest)
			if !ok {
				return nil, errOpenQuote(pattern)
			}
			it.text, width = text, len(rest)-len(after)
		case (c|0x20)-'a' < 26:
			width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if err := checkLegacyRun(pattern, rest[:width], excluded); err != nil {
				return nil, err
			}
			it = item{letter: c, count: width}
		}
		p.items, rest = append(p.items, it), rest[width:]
	}
	return p, nil
}

func checkLegacyRun(pattern, run, excluded string) error {
	switch letter := run[0]; {
	case strings.IndexByte(legacyLetters, letter) < 0 || letter == 'X' && len(run) > 3:
		return errNoSuchLetters(pattern, run)
	case letter == 'z' && len(run) > 3 && excluded == "":
		return errFullZoneName(pattern)
	case strings.IndexByte(excluded, letter) >= 0:
		return fault.Unsupported("reading %c, which the pattern %.200q has", letter, pattern)
	}
	return nil
}

// isLegacyNumber reports whether an item stands for digits.
func (it item) isLegacyNumber() bool {
	if it.letter == 'M' || it.letter == 'L' {
		return it.count <= 2
	}
	return it.letter != 0 && strings.IndexByte("GEazZX", it.letter) < 0
}

// fractionUnit returns how many microseconds the number that S stands for counts in.
func (p *Pattern) fractionUnit(it item) float64 {
	if p.dialect == LegacyOfRecords {
		return math.Pow10(6 - it.count)
	}
	return float64(Millisecond)
}

// julianDay returns the day that java.util gives a year, a month and a day of it.
func julianDay(year, month, day int) int64 {
	date := Date(year, month, day)
	if date >= FirstGregorianDay {
		return date
	}
	if month <= 2 {
		year--
	}
	return date - 2 + FloorDiv(int64(year), 100) - FloorDiv(int64(year), 400)
}

// sundayOf returns the day on which a day's week begins.
func sundayOf(day int64) int64 { return day - int64(Weekday(day)+1)%7 }

// firstWeekOf returns the day on which the week that holds the first of January begins.
func firstWeekOf(year int) int64 { return sundayOf(julianDay(year, 1, 1)) }

func (p *Pattern) appendLegacy(text []byte, instant int64, zone *time.Location) []byte {
	var m moment
	m.date, m.clock = Split(ToLocal(instant, zone))
	m.year, m.month, m.day = Civil(m.date)
	m.date = julianDay(m.year, m.month, m.day)
	if instant < FirstZonedDay*Day {
		instant = standardTimeIn(zone)
	}
	for _, it := range p.items {
		switch {
		case it.letter == 0:
			text = append(text, it.text...)
		case it.letter == 'z':
			text = appendZoneName(text, instant, zone)
		case it.letter == 'Z' || it.letter == 'X':
			text = it.appendLegacyOffset(text, Offset(instant, zone))
		case it.letter == 'S':
			text = appendPadded(text, int64(float64(m.clock%Second)/p.fractionUnit(it)), it.count)
		case it.isLegacyNumber():
			text = appendPadded(text, int64(m.legacyField(it)), it.count)
		default:
			it.count = min(it.count, 4)
			if it.letter == 'G' {
				it.count = 1
			}
			names, first := it.names()
			text = append(text, names[m.field(it.letter)-first]...)
		}
	}
	return text
}

// standardTimeIn returns an instant at which a zone has the offset that java.util gives it before 1900.
func standardTimeIn(zone *time.Location) int64 {
	winter := time.Date(2037, time.January, 1, 0, 0, 0, 0, zone).UnixMicro()
	if Offset(winter, zone) != StandardOffset(zone) {
		return winter + 182*Day
	}
	return winter
}

func (it item) appendLegacyOffset(text []byte, offset int64) []byte {
	switch {
	case it.letter == 'Z':
		it.count = 1
	case it.count == 1 && offset != 0:
		it.letter = 'x'
		offset -= offset % Hour
	}
	return it.appendOffset(text, offset)
}

func (m *moment) legacyField(it item) int {
	weekYear := m.year
	if m.date >= firstWeekOf(m.year+1) {
		weekYear++
	}
	year := m.year
	switch it.letter {
	case 'Y':
		year = weekYear
	case 'w':
		return int(m.date-firstWeekOf(weekYear))/7 + 1
	case 'W':
		return int(m.date-sundayOf(julianDay(m.year, m.month, 1)))/7 + 1
	case 'D':
		return int(m.date-julianDay(m.year, 1, 1)) + 1
	case 'F':
		return (m.day-1)/7 + 1
	case 'u':
		return Weekday(m.date) + 1
	case 'y':
	default:
		return m.field(it.letter)
	}
	if year < 1 {
		year = 1 - year
	}
	if it.count == 2 {
		return year % 100
	}
	return year
}

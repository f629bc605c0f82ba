package cells

import (
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
)

// Order says which of the day and the month comes first in a date such as 03/04/2024.
type Order uint8

// The orders. With NoOrder, such a date is not read.
const (
	NoOrder Order = iota
	DayFirst
	MonthFirst
	orderCount
)

// moment is a date, and perhaps a time of day and a zone, in ISO's spelling.
type moment struct {
	date  int64
	clock string
}

// momentOf reads the spellings of a date that people and spreadsheets use.
func momentOf(text string, order Order) (m moment, ok bool) {
	var parts [3]string
	var mark byte
	for i := range parts {
		if parts[i], text = digitsOf(text); parts[i] == "" {
			parts[i], text = lettersOf(text)
		}
		if i == len(parts)-1 {
			break
		}
		if text == "" || strings.IndexByte("-/. ,", text[0]) < 0 {
			return m, false
		}
		if i > 0 && text[0] != mark && text[0] != ',' {
			return m, false
		}
		mark, text = text[0], strings.TrimPrefix(text[1:], " ")
	}
	year, month, day := parts[2], parts[1], parts[0]
	switch {
	case monthNamed(day) > 0:
		month, day = day, month
	case len(day) == 4 && mark != ' ' && mark != ',':
		if mark == '.' && len(month)+len(year) < len("0304") { // a version, such as 2024.1.2
			return m, false
		}
		year, day = day, year
	case monthNamed(month) > 0 || mark == '.' && order != MonthFirst:
	case order == NoOrder || mark == ' ' || mark == ',':
		return m, false
	case order == MonthFirst:
		month, day = day, month
	}
	if len(year) != 4 || len(day) > 2 || numberOf(year) == 0 {
		return m, false
	}
	m.date, ok = calendar.ValidDate(numberOf(year), max(monthNamed(month), numberOf(month)), numberOf(day))
	if !ok || text == "" {
		return m, ok
	}
	text = strings.TrimPrefix(text, ",")
	if text == "" || text[0] != ' ' && text[0] != 'T' {
		return m, false
	}
	m.clock, ok = clockOf(strings.TrimLeft(text[1:], " "))
	return m, ok
}

func numberOf(digits string) (n int) {
	if len(digits) > 4 || digits == "" || digits[0] > '9' {
		return 0
	}
	for i := range len(digits) {
		n = 10*n + int(digits[i]-'0')
	}
	return n
}

func lettersOf(text string) (letters, rest string) {
	n := 0
	for n < len(text) && (text[n]|0x20)-'a' < 26 {
		n++
	}
	return text[:n], text[n:]
}

// monthNamed takes an English name, or its first three or more letters.
func monthNamed(name string) int {
	for month := time.January; month <= time.December && len(name) >= 3 && name[0] > '9'; month++ {
		if whole := month.String(); len(name) <= len(whole) && strings.EqualFold(name, whole[:len(name)]) {
			return int(month)
		}
	}
	return 0
}

// clockOf respells a time of day with 24 hours and seconds, and leaves its checking to the calendar.
func clockOf(text string) (string, bool) {
	hour, rest := digitsOf(text)
	if hour == "" || len(rest) < 3 || rest[0] != ':' {
		return "", false
	}
	if half := strings.ToUpper(rest[len(rest)-2:]); half == "AM" || half == "PM" {
		n := numberOf(hour)
		if n < 1 || n > 12 {
			return "", false
		}
		n %= 12
		if half == "PM" {
			n += 12
		}
		hour, rest = strconv.Itoa(n), strings.TrimSpace(rest[:len(rest)-2])
	}
	if len(rest) > 3 && rest[3] != ':' {
		rest = rest[:3] + ":00" + rest[3:]
	}
	return hour + rest, true
}

func (m moment) iso() string {
	text := calendar.AppendDate(make([]byte, 0, 48), m.date)
	if m.clock != "" {
		text = append(append(text, ' '), m.clock...)
	}
	return string(text)
}

// isISO reports whether a text starts as 2024-03-04 does.
func isISO(text string) bool { return len(text) >= 10 && text[4] == '-' && text[7] == '-' }

// hasShortYear reports whether a text starts with a date such as 3/4/24, 14-Mar-24 or 14.03.24, but not a version such
// as 1.2.10.
func hasShortYear(text string) bool {
	date, _, _ := strings.Cut(text, " ")
	at := strings.LastIndexAny(date, "/-.")
	if at < 3 || len(date)-at != 3 {
		return false
	}
	if date[at] == '-' && date[at-1] <= '9' || date[at] == '.' && len(date) != len("14.03.24") {
		return false
	}
	whole := date[:at+1] + "20" + date[at+1:]
	_, dayFirst := momentOf(whole, DayFirst)
	_, monthFirst := momentOf(whole, MonthFirst)
	return dayFirst || monthFirst
}

package calendar

import (
	"strings"

	"github.com/keel/keel/internal/base/fault"
)

// Pattern is a format such as "yyyy-MM-dd HH:mm:ss", in the letters of a [Dialect]. Names are in English. It may be
// shared between goroutines.
type Pattern struct {
	items   []item
	dialect Dialect
}

// item is a run of one letter, a literal text if the letter is 0, or the start of an optional section if it is '['.
type item struct {
	letter byte
	// count is the length of the run, or the number of items in the section.
	count int
	text  string
	// reserved is how many digits a number leaves for the numbers of fixed width that follow it directly.
	reserved int
}

// longestRun has the letters, each with how often it may repeat.
var longestRun = map[byte]int{
	'G': 4, 'y': 6, 'Q': 4, 'q': 4, 'M': 4, 'L': 4, 'd': 2, 'D': 3, 'E': 4, 'F': 1, 'a': 1,
	'H': 2, 'h': 2, 'K': 2, 'k': 2, 'm': 2, 's': 2, 'S': 9, 'V': 2, 'z': 3, 'O': 4, 'X': 5, 'x': 5, 'Z': 5,
}

const (
	unknownPattern = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
	invalidPattern = "INVALID_DATETIME_PATTERN.WITH_SUGGESTION"
	maxSections    = 100
)

func compile(pattern, excluded string) (*Pattern, error) {
	p := &Pattern{}
	var open []int
	closeSection := func() {
		start := open[len(open)-1]
		p.items[start].count = len(p.items) - start - 1
		open = open[:len(open)-1]
		p.items = append(p.items, item{}) // an empty text keeps the numbers on its two sides apart
	}
	for rest := pattern; rest != ""; {
		c, width := rest[0], 1
		switch {
		case c == '\'':
			text, after, ok := cutQuoted(rest)
			if !ok {
				return nil, errOpenQuote(pattern)
			}
			p.items = append(p.items, item{text: text})
			width = len(rest) - len(after)
		case c == '[' && len(open) < maxSections:
			open = append(open, len(p.items))
			p.items = append(p.items, item{letter: c})
		case c == ']' && len(open) > 0:
			closeSection()
		case strings.IndexByte("[]{}#", c) >= 0:
			return nil, fault.New(unknownPattern, "in the pattern %.200q, %c must be in single quotes", pattern, c)
		case (c|0x20)-'a' < 26:
			width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if err := checkRun(pattern, rest[:width], excluded); err != nil {
				return nil, err
			}
			p.items = append(p.items, item{letter: c, count: width})
		default:
			p.items = append(p.items, item{text: rest[:1]})
		}
		rest = rest[width:]
	}
	for len(open) > 0 {
		closeSection()
	}
	for i := len(p.items) - 2; i >= 0; i-- {
		if least, most := p.items[i+1].digits(); least > 0 && least == most {
			p.items[i].reserved = least + p.items[i+1].reserved
		}
	}
	return p, nil
}

// cutQuoted reads a text in single quotes, in which two stand for one. Two on their own do as well.
func cutQuoted(s string) (text, rest string, ok bool) {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] != '\'':
		case strings.HasPrefix(s[i:], "''"):
			i++
		case i == 1:
			return "'", s[2:], true
		default:
			return strings.ReplaceAll(s[1:i], "''", "'"), s[i+1:], true
		}
	}
	return "", "", false
}

func checkRun(pattern, run, excluded string) error {
	letter, count := run[0], len(run)
	switch longest := longestRun[letter]; {
	case strings.IndexByte("YWwuec", letter) >= 0:
		return fault.New("INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN",
			"the pattern %.200q has the week-based letter %c; the year is y, and extract gives the week. "+
				"With spark.sql.legacy.timeParserPolicy=LEGACY, it means what it did in Spark 2", pattern, letter)
	case longest == 0 || letter == 'V' && count != 2 || letter == 'O' && count != 1 && count != 4:
		return errNoSuchLetters(pattern, run)
	case letter == 'z' && count == 4:
		return errFullZoneName(pattern)
	case count > longest:
		return fault.New(unknownPattern, "the pattern %.200q has %c more than %d times in a row", pattern, letter, longest)
	case strings.IndexByte(excluded, letter) >= 0:
		return fault.New(unknownPattern, "%c in the pattern %.200q only serves for writing", letter, pattern)
	}
	return nil
}

func errOpenQuote(pattern string) error {
	return fault.New(invalidPattern, "the pattern %.200q has a quote that is not closed", pattern)
}

func errNoSuchLetters(pattern, run string) error {
	return fault.New(invalidPattern, "%s means nothing in the pattern %.200q; put text in single quotes", run, pattern)
}

func errFullZoneName(pattern string) error {
	return fault.Unsupported("the full name of a time zone, which the pattern %.200q asks for; use z or XXX", pattern)
}

// digits returns how many digits an item is read from, or zeros if it is not a whole number.
func (it item) digits() (least, most int) {
	const unbounded = 18
	switch it.letter {
	case 'y':
		if it.count != 2 {
			return it.count, unbounded
		}
	case 'M', 'L', 'Q', 'q':
		if it.count > 2 {
			return 0, 0
		}
	case 'D':
		if it.count > 1 {
			return it.count, 3
		}
	case 'd', 'F', 'H', 'h', 'K', 'k', 'm', 's':
	default:
		return 0, 0
	}
	if it.count == 1 {
		return 1, unbounded
	}
	return 2, 2
}

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June",
		"July", "August", "September", "October", "November", "December",
	}
	dayNames     = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
	shortMonths  = strings.Fields("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
	shortDays    = strings.Fields("Mon Tue Wed Thu Fri Sat Sun")
	eras         = [2][]string{{"BC", "AD"}, {"Before Christ", "Anno Domini"}}
	quarterNames = [2][]string{{"Q1", "Q2", "Q3", "Q4"}, {"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}}
	halvesOfDay  = []string{"AM", "PM"}
)

// names returns the words of an item that is spelled out, and the value for which the first stands.
func (it item) names() (names []string, first int) {
	full := it.count / 4
	switch it.letter {
	case 'G':
		return eras[full], 0
	case 'M', 'L':
		return [2][]string{shortMonths, monthNames}[full], 1
	case 'Q', 'q':
		return quarterNames[full], 1
	case 'E':
		return [2][]string{shortDays, dayNames}[full], 0
	}
	return halvesOfDay, 0
}

// ShortMonth returns the first three letters of the name of a date's month.
func ShortMonth(date int64) string {
	_, month, _ := Civil(date)
	return shortMonths[month-1]
}

// ShortWeekday returns the first three letters of the name of a date's day.
func ShortWeekday(date int64) string { return shortDays[Weekday(date)] }

// ParseWeekday reads a day's name, or its first two or three letters, as [Weekday] numbers it.
func ParseWeekday(name string) (weekday int, ok bool) {
	for weekday, full := range dayNames {
		if strings.EqualFold(name, full) || strings.EqualFold(name, full[:2]) || strings.EqualFold(name, full[:3]) {
			return weekday, true
		}
	}
	return 0, false
}

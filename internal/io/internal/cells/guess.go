package cells

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/types"
)

// Sighting is a value, and where it was seen.
type Sighting struct {
	Text   string
	Offset int64
	// Place is set by [Guess.Locate].
	Place string
}

func (s Sighting) String() string { return textfile.Quote(s.Text) + " (" + s.Place + ")" }

// Guess infers the type of a column. For each way to read its values, it counts those that can be read so.
type Guess struct {
	values, booleans, shortYears int
	numbers                      [marksCount]int
	shapes                       [marksCount]shape
	dates                        [orderCount]int
	clocks, locals               int
	// marked is the first number with a mark, ordered the first date that needs an order, fine the first time that a
	// timestamp would cut, and other the first value that is neither a number nor a date.
	marked, ordered, fine, other Sighting
	// pointed and both count the numbers that have several points and no comma, and those that have both marks.
	pointed, both int
	// addresses counts the numbers that are IP addresses too, as 10.200.100.100 is.
	addresses int
}

// Add takes in a value that is not null.
func (g *Guess) Add(text string, offset int64, rules *Rules) {
	if text = trim(text); text == "" {
		return
	}
	g.values++
	// A column of words need not be tried as anything else for long.
	if g.values > 64 && g.typed() < g.values/4 {
		return
	}
	isDate := g.addDate(text, offset, rules)
	if isDate && isBelowMicros(text) {
		g.fine.note(text, offset)
	}
	if isNumber := g.addNumber(rules.usualWord(text), offset); isNumber || isDate {
		return
	}
	if _, ok := parseBoolean(text); ok {
		g.booleans++
	} else {
		g.other.note(text, offset)
	}
}

func (s *Sighting) note(text string, offset int64) {
	if s.Text == "" {
		s.Text, s.Offset = strings.Clone(text[:min(len(text), 80)]), offset
	}
}

func (g *Guess) typed() int {
	numbers := max(g.numbers[DecimalPoint], g.numbers[DecimalComma])
	dates := max(g.dates[DayFirst], g.dates[MonthFirst])
	return max(g.booleans, g.shortYears, numbers, dates)
}

func (g *Guess) addNumber(text string, offset int64) (found bool) {
	s, isPlain := cellShapeOf(text)
	isBare := isPlain && !strings.Contains(text, ".")
	for marks := range marksCount {
		read, ok := s, isPlain
		if !isBare && (marks == DecimalComma || marks == DecimalPoint && !isPlain) {
			plain, _ := marks.plain(text)
			read, ok = cellShapeOf(plain)
		}
		if !ok {
			continue
		}
		g.numbers[marks]++
		g.shapes[marks] = g.shapes[marks].with(read)
		found = true
	}
	if found && strings.ContainsAny(text, ".,") {
		g.marked.note(text, offset)
	}
	switch {
	case !found || isPlain || !strings.Contains(text, "."):
	case strings.Contains(text, ","):
		g.both++
	default:
		g.pointed++
		if _, err := netip.ParseAddr(text); err == nil {
			g.addresses++
		}
	}
	return found
}

func (g *Guess) addDate(text string, offset int64, rules *Rules) (found bool) {
	all := func(counts ...*int) bool {
		for _, count := range append(counts, &g.dates[NoOrder], &g.dates[DayFirst], &g.dates[MonthFirst]) {
			*count++
		}
		return true
	}
	switch {
	case matches(rules.Date, text):
		return all()
	case matches(rules.Local, text):
		return all(&g.clocks, &g.locals)
	case matches(rules.Timestamp, text):
		return all(&g.clocks)
	case len(text) < len("1/1/24"):
		return false
	}
	var m moment
	for order := range orderCount {
		read, ok := momentOf(text, order)
		if ok && read.clock != "" {
			_, ok = calendar.ParseTimestamp(read.iso(), time.UTC)
		}
		if !ok {
			continue
		}
		if order != NoOrder && !found {
			g.ordered.note(text, offset)
		}
		g.dates[order]++
		m, found = read, true
	}
	if m.clock != "" {
		g.clocks++
	}
	if !found && hasShortYear(text) {
		g.shortYears++
		g.ordered.note(text, offset)
		return true
	}
	return found
}

func matches(pattern *calendar.Pattern, text string) (ok bool) {
	if pattern != nil {
		_, ok = pattern.ReadLocal(text)
	}
	return ok
}

// Locate has place say where the values are that a message may name.
func (g *Guess) Locate(place func(offset int64) string) {
	sightings := []*Sighting{&g.ordered, &g.fine}
	if g.numbers[DecimalComma] >= g.numbers[DecimalPoint] {
		sightings = append(sightings, &g.marked)
	}
	if 2*g.typed() >= g.values || g.values < 64 {
		sightings = append(sightings, &g.other)
	}
	for _, s := range sightings {
		if s.Text != "" {
			s.Place = place(s.Offset)
		}
	}
}

// Merge takes in the values of another file.
func (g *Guess) Merge(other *Guess) {
	g.values += other.values
	g.booleans += other.booleans
	g.shortYears += other.shortYears
	g.clocks += other.clocks
	g.locals += other.locals
	g.addresses += other.addresses
	g.pointed += other.pointed
	g.both += other.both
	for marks := range marksCount {
		g.numbers[marks] += other.numbers[marks]
		g.shapes[marks] = g.shapes[marks].with(other.shapes[marks])
	}
	for order := range orderCount {
		g.dates[order] += other.dates[order]
	}
	g.marked = cmp.Or(g.marked, other.marked)
	g.ordered = cmp.Or(g.ordered, other.ordered)
	g.fine = cmp.Or(g.fine, other.fine)
	g.other = cmp.Or(g.other, other.other)
}

// IsEmpty reports whether no value was seen.
func (g *Guess) IsEmpty() bool { return g.values == 0 }

// Custom is what a dataset as a whole suggests of its numbers.
type Custom struct {
	// Separator is that of all its files. Spreadsheets use the semicolon where the comma is the decimal mark.
	Separator string
	// point and comma are set if some column is numbers only with that decimal mark.
	point, comma bool
}

// Add takes in what a column shows.
func (c *Custom) Add(g *Guess) {
	point, comma := g.numbers[DecimalPoint] == g.values, g.numbers[DecimalComma] == g.values
	c.point = c.point || point && !comma
	// Among commas, "1,2" is as likely to be a list.
	c.comma = c.comma || comma && !point && g.shapes[DecimalComma].Point && (c.Separator != "," || g.both > 0)
}

var withUnit = lazy.Regexp(`^-?(\p{Sc} ?-?\d[\d.,]*|\d[\d.,]* ?[\p{Sc}%])$`)

// Decide returns the type that changes none of the values. The remark explains a column that narrowly misses another
// type and stays text, as one of numbers with an "n/a" among them does.
func (g *Guess) Decide(rules *Rules, custom Custom) (t types.Type, style Style, remark string) {
	style.Inferred = true
	switch g.values {
	case 0:
		return types.String, style, ""
	case g.booleans:
		return types.Boolean, style, ""
	case g.dates[DayFirst], g.dates[MonthFirst]:
		if g.fine.Text != "" {
			return types.String, style, fmt.Sprintf("%s has digits below a microsecond. A cast to timestamp cuts them", g.fine)
		}
		t, style = g.decideDate(rules)
		return t, style, ""
	case g.addresses:
		return types.String, style, ""
	case g.numbers[DecimalPoint], g.numbers[DecimalComma]:
		return g.decideNumber(rules, custom)
	case g.shortYears:
		style.Doubt = fmt.Sprintf("%s is a date with a year of two digits. "+
			"Give its pattern with the option dateFormat, such as M/d/yy, or timestampFormat", g.ordered)
	}
	switch {
	case g.typed() == 0 && withUnit().MatchString(g.other.Text):
		remark = fmt.Sprintf("%s has a unit. Take that away with replace, and cast the rest", textfile.Quote(g.other.Text))
	case style.Doubt != "" || 2*g.typed() < g.values:
	case g.other.Text == "":
		remark = "its values are spelled in ways that contradict each other"
	case g.other.Text[0] != '0' && g.other.Text[0] != '+':
		remark = fmt.Sprintf("%s is unlike most of its values. "+
			"If that stands for null, give it as the option nullValue", g.other)
	}
	return types.String, style, remark
}

// StyleFor returns how the values are spelled, in a column whose type was given. Those of another kind have no say.
func (g *Guess) StyleFor(t types.Type, rules *Rules, custom Custom) (style Style) {
	typed := *g
	numbers, dates := max(g.numbers[DecimalPoint], g.numbers[DecimalComma]), max(g.dates[DayFirst], g.dates[MonthFirst])
	switch {
	case t.IsNumeric() && numbers > 0:
		typed.values = numbers
		_, style, _ = typed.decideNumber(rules, custom)
	case t.IsDatetime() && dates > 0:
		typed.values = dates
		_, style = typed.decideDate(rules)
	}
	style.Inferred = false
	return style
}

func (g *Guess) decideDate(rules *Rules) (t types.Type, style Style) {
	dayFirst, monthFirst := g.dates[DayFirst] == g.values, g.dates[MonthFirst] == g.values
	style = Style{Inferred: true, Order: rules.Order}
	switch {
	case rules.Order != NoOrder || g.dates[NoOrder] == g.values:
	case dayFirst && monthFirst:
		style.Doubt = fmt.Sprintf("%s is a date with either the day or the month first. "+
			"Say which with the option dateOrder, dmy or mdy, or give a dateFormat", g.ordered)
		return types.String, style
	case dayFirst:
		style.Order = DayFirst
	default:
		style.Order = MonthFirst
	}
	switch {
	case g.clocks == 0:
		return types.Date, style
	case g.locals > 0:
		return types.TimestampNTZ, style
	}
	return types.Timestamp, style
}

func (g *Guess) decideNumber(rules *Rules, custom Custom) (t types.Type, style Style, remark string) {
	point, comma := g.numbers[DecimalPoint] == g.values, g.numbers[DecimalComma] == g.values
	isPlain, isContinental := g.numbers[Plain] == g.values, custom.Separator == ";"
	// With either decimal mark the column is numbers, and not the same ones: 1,200 is 1200 or 1.2.
	isTwofold := point && comma && g.marked.Text != ""
	showsComma := custom.comma && !custom.point
	style = Style{Inferred: true, Marks: rules.Marks}
	switch {
	case rules.Marks != Plain:
		if g.numbers[rules.Marks] != g.values {
			return types.String, style, "its numbers do not agree with the option decimal"
		}
	case comma && isContinental && showsComma:
		style.Marks = DecimalComma
	case isPlain && !(isTwofold && (custom.comma || isContinental && !custom.point)):
	case point && !isTwofold:
		style.Marks = DecimalPoint
	case !point && !g.shapes[DecimalComma].Point && g.pointed > 0: // such as a telephone number
		return types.String, style, ""
	case !point && (isContinental || showsComma || g.both > 0):
		style.Marks = DecimalComma
	default:
		style.Doubt = fmt.Sprintf("the punctuation of %s can be read in more than one way. "+
			"Give the decimal mark with the option decimal, which is . or ,", g.marked)
		return types.String, style, ""
	}
	return g.shapes[style.Marks].numberType(), style, ""
}

// Kind is roughly what a value is, to tell a header from data.
type Kind uint8

// The kinds.
const (
	Blank Kind = iota
	Words
	Number
	Moment
	Truth
)

// KindOf looks at one value.
func KindOf(text string) Kind {
	var g Guess
	g.Add(text, 0, &Rules{})
	switch {
	case g.values == 0:
		return Blank
	case g.booleans > 0:
		return Truth
	case g.numbers[DecimalPoint]+g.numbers[DecimalComma] > 0 && !isNotFinite(trim(text)):
		return Number
	case g.dates[DayFirst]+g.dates[MonthFirst]+g.shortYears > 0:
		return Moment
	case strings.Trim(text, "0123456789") == "": // such as 007
		return Number
	}
	return Words
}

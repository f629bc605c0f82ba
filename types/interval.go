package types

// Unit is a field of an interval.
type Unit uint8

// The units, largest first. An interval holds either years and months, or the rest.
const (
	Year Unit = iota + 1
	Month
	Day
	Hour
	Minute
	Second
)

var unitNames = [...]string{"", "year", "month", "day", "hour", "minute", "second"}

// String returns the unit's name in SQL.
func (u Unit) String() string { return unitNames[min(u, Second)] }

// Interval returns a type such as INTERVAL DAY TO HOUR. For a single unit, as in INTERVAL DAY, give it twice.
func Interval(first, last Unit) Type {
	if first <= Month {
		return Type{Kind: KindYearMonthInterval, Precision: int(first) - int(Year), Scale: int(Month) - int(last)}
	}
	return Type{Kind: KindDayTimeInterval, Precision: int(first) - int(Day), Scale: int(Second) - int(last)}
}

// IsInterval reports whether t is an interval of either kind.
func (t Type) IsInterval() bool {
	return t.Kind == KindYearMonthInterval || t.Kind == KindDayTimeInterval
}

// Units returns the largest and the smallest unit of an interval type.
func (t Type) Units() (first, last Unit) {
	if t.Kind == KindYearMonthInterval {
		return Year + Unit(t.Precision), Month - Unit(t.Scale)
	}
	return Day + Unit(t.Precision), Second - Unit(t.Scale)
}

func (t Type) intervalName() string {
	first, last := t.Units()
	if first == last {
		return "interval " + first.String()
	}
	return "interval " + first.String() + " to " + last.String()
}

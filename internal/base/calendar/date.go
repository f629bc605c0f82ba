// Package calendar reads, writes and computes with dates, timestamps, time zones and intervals.
//
// A date is days since 1970 in the proleptic Gregorian calendar. An instant is microseconds since 1970 in UTC, and a
// local time is the same count on a wall clock, which is how a timestamp_ntz is held.
package calendar

// The lengths of the fixed units, in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// The calendar repeats every era of 400 years. Counting from a 1 March many eras ago keeps all numbers positive, and
// puts each leap day at the end of its year.
const (
	daysPerEra = 146097
	erasAgo    = 1 << 22
	epochDay   = 719468 + erasAgo*daysPerEra
)

// Civil returns the year, month and day of a date.
func Civil(date int64) (year, month, day int) {
	quarters := 4*uint64(date+epochDay) + 3
	century := quarters / daysPerEra
	quartersInCentury := uint32(quarters%daysPerEra) | 3
	sinceMarch := quartersInCentury % 1461 / 4
	months := (5*sinceMarch + 2) / 153
	year = int(100*century) + int(quartersInCentury/1461) - 400*erasAgo
	month, day = int(months)+3, int(sinceMarch-(153*months+2)/5)+1
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, day
}

// Date is the inverse of Civil. The month is from 1 to 12, and the day may lie outside it.
func Date(year, month, day int) int64 {
	if month < 3 {
		year, month = year-1, month+12
	}
	years := int64(year) + 400*erasAgo
	return 365*years + years/4 - years/100 + years/400 + int64((153*(month-3)+2)/5+day-1) - epochDay
}

// ValidDate is Date for fields that may name no day, or one that the date type cannot hold.
func ValidDate(year, month, day int) (date int64, ok bool) {
	if month < 1 || month > 12 || day < 1 || day > DaysIn(year, month) {
		return 0, false
	}
	date = Date(year, month, day)
	return date, date == int64(int32(date))
}

// DaysIn returns the length of a month.
func DaysIn(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// Weekday numbers the days of the week from Monday, which is 0.
func Weekday(date int64) int { return int(FloorMod(date+3, 7)) }

// DayOfYear numbers the days of a year from 1.
func DayOfYear(date int64) int {
	year, _, _ := Civil(date)
	return int(date - Date(year, 1, 0))
}

// Week returns the ISO 8601 week of a date, and the year to which that belongs.
func Week(date int64) (year, week int) {
	thursday := date + 3 - int64(Weekday(date))
	year, _, _ = Civil(thursday)
	return year, int(thursday-Date(year, 1, 1))/7 + 1
}

// AddMonths keeps the day of the month, or takes the last day of a month that is too short.
func AddMonths(date, months int64) int64 {
	year, month, day := Civil(date)
	months += int64(12*year + month - 1)
	year, month = int(FloorDiv(months, 12)), int(FloorMod(months, 12))+1
	return Date(year, month, min(day, DaysIn(year, month)))
}

// Split returns the date and the time of day of a local time.
func Split(local int64) (date, clock int64) { return FloorDiv(local, Day), FloorMod(local, Day) }

// Join is the inverse of Split, and reports whether the result fits. The clock may be of any size.
func Join(date, clock int64) (local int64, ok bool) {
	const lastDate = (1<<63 - 1) / Day
	date, clock = date+FloorDiv(clock, Day), FloorMod(clock, Day)
	local = date*Day + clock
	return local, -lastDate-1 <= date && date <= lastDate && (local < 0) == (date < 0)
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// FloorMod is the remainder of FloorDiv.
func FloorMod(a, b int64) int64 { return a%b + a%b>>63&b }

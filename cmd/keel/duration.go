package main

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"sync"
	"time"
)

const day = 24 * time.Hour

// durationFlag is a duration as Go spells it, which may start with days: 7d, 1d12h or 90m.
type durationFlag time.Duration

var leadingDays = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`) })

func (d *durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *durationFlag) Set(text string) error {
	days := 0.0
	if parts := leadingDays().FindStringSubmatch(text); parts != nil {
		days, _ = strconv.ParseFloat(parts[1], 64) // too many digits give infinity, which is refused below
		text = "0s" + parts[2]
	}
	rest, err := time.ParseDuration(text)
	switch {
	case err != nil || rest < 0:
		return errors.New("it is a duration such as 7d, 1d12h or 90m")
	case days*float64(day)+float64(rest) >= math.MaxInt64:
		return errors.New("it is longer than 292 years")
	}
	*d = durationFlag(time.Duration(days*float64(day)) + rest)
	return nil
}

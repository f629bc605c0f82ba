package main

import (
	"testing"
	"time"
)

func TestDurationsTakeDays(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "1.5d30m": 36*time.Hour + 30*time.Minute, "0d": 0, "0": 0,
		"48h": 48 * time.Hour, "1h30m": 90 * time.Minute,
	} {
		var got durationFlag
		if err := got.Set(text); err != nil || time.Duration(got) != want {
			t.Errorf("%s gives %s and %v, want %s", text, time.Duration(got), err, want)
		}
	}
	for _, text := range []string{"", "7", "d", "-1d", "-1h", "1d-1h", "1d0", "1d1d", "12h1d", "7days", "1w", "106752d"} {
		if got := durationFlag(0); got.Set(text) == nil {
			t.Errorf("%q is taken for %s", text, time.Duration(got))
		}
	}
}

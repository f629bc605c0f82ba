package parquetio_test

import (
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
)

// Two instants an hour either side of the calendars' switch in UTC, and one in 1811. They are in seconds.
var oldTimes = []int64{-12219292800 - 3600, -12219292800 + 3600, -5000000000}

// withOldTimes returns a file with the keys and values in its footer.
func withOldTimes(properties ...string) []byte {
	type row struct {
		At int64 `parquet:",timestamp(microsecond)"`
	}
	var options []parquet.WriterOption
	for i := 0; i < len(properties); i += 2 {
		options = append(options, parquet.KeyValueMetadata("org.apache.spark."+properties[i], properties[i+1]))
	}
	return writeWithParquetGo([]row{{oldTimes[0] * 1e6}, {oldTimes[1] * 1e6}, {oldTimes[2] * 1e6}}, options...)
}

func checkSeconds(t *testing.T, r *reading, want []int64) {
	t.Helper()
	checkRows(t, r.rows(t), [][]any{{int(want[0] * 1e6)}, {int(want[1] * 1e6)}, {int(want[2] * 1e6)}})
}

// rebased has what Spark 4.1.2's RebaseDateTime makes of oldTimes, by zone.
var rebased = map[string][]int64{
	"UTC":        {-12220160400, -12219289200, -5000000000},
	"+08:00":     {-12220160400, -12219289200, -5000000000},
	"UTC+8":      {-12220160400, -12219289200, -5000000000},
	"Z":          {-12220160400, -12219289200, -5000000000},
	"GMT+8":      {-12219296400, -12219289200, -5000000000},
	"Etc/GMT-8":  {-12219296400, -12219289200, -5000000000},
	"GMT-0330":   {-12220160400, -12220153200, -5000000000},
	"PST":        {-12220160822, -12220153622, -5000000422},
	"EST":        {-12220160400, -12220153200, -5000000000},
	"IST":        {-12219297808, -12219290608, -5000001408},
	"Asia/Tokyo": {-12219297539, -12219290339, -5000001139},
}

func TestOldTimestampsAreRebasedInTheWritersZone(t *testing.T) {
	legacyIn := func(zone string) []byte {
		return withOldTimes("version", "3.5.1", "legacyDateTime", "", "timeZone", zone)
	}
	for zone, want := range rebased {
		t.Run(zone, func(t *testing.T) {
			checkSeconds(t, &reading{content: legacyIn(zone), zone: "America/Denver"}, want)
		})
	}
	_, err := (&reading{content: legacyIn("Mars/Olympus")}).run(t, false)
	if err == nil || !strings.Contains(err.Error(), "Mars/Olympus") {
		t.Errorf("an unknown zone gave %v", err)
	}
}

func TestAFileThatNamesNoZoneIsRebasedInTheMachines(t *testing.T) {
	defer func(usual *time.Location) { time.Local = usual }(time.Local)
	time.Local = must(time.LoadLocation("Asia/Tokyo"))
	checkSeconds(t, &reading{content: withOldTimes("version", "2.4.8"), zone: "America/Denver"}, rebased["Asia/Tokyo"])
}

func TestRebaseModesServeFilesThatStateNoCalendar(t *testing.T) {
	unstated, stated := withOldTimes("timeZone", "PST"), withOldTimes("version", "3.5.1")
	mode := func(name, value string) map[string]string { return map[string]string{name + "rebasemode": value} }
	checkSeconds(t, &reading{content: unstated}, oldTimes)
	checkSeconds(t, &reading{content: unstated, options: mode("datetime", "legacy")}, rebased["PST"])
	checkSeconds(t, &reading{content: unstated, options: mode("int96", "LEGACY")}, oldTimes)
	checkSeconds(t, &reading{content: stated, options: mode("datetime", "LEGACY")}, oldTimes)
	checkSeconds(t, &reading{content: stated, options: mode("datetime", "EXCEPTION")}, oldTimes)
	for _, value := range []string{"EXCEPTION", "sometimes"} {
		_, err := (&reading{content: unstated, options: mode("datetime", value)}).run(t, false)
		if err == nil || !strings.Contains(err.Error(), "datetimeRebaseMode") {
			t.Errorf("%s gave %v", value, err)
		}
	}

	// The rebased value lies outside the file's bounds, which must not rule it out.
	skipping := &reading{content: unstated, options: mode("datetime", "LEGACY")}
	skipping.filter = "at < timestamp_seconds(-12220160000)"
	checkRows(t, must(skipping.run(t, true)).passed, [][]any{{-12220160822_000_000}})

	const lastJulianDay = 2299160 // 1582-10-04, which is ten days earlier in today's calendar
	type row struct{ At deprecated.Int96 }
	inUTC := parquet.KeyValueMetadata("org.apache.spark.timeZone", "UTC")
	int96 := writeWithParquetGo([]row{{deprecated.Int96{0, 0, lastJulianDay}}}, inUTC)
	want := time.Date(1582, time.October, 4, 0, 0, 0, 0, time.UTC).UnixMicro()
	checkRows(t, (&reading{content: int96, options: mode("int96", "LEGACY")}).rows(t), [][]any{{int(want)}})
}

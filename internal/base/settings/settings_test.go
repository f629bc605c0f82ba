package settings

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/fault"
)

func TestSetReadsWhatUsersType(t *testing.T) {
	for _, c := range []struct{ key, typed, want string }{
		{"keel.memory", "512MiB", "512MiB"},
		{"keel.memory", " 512m ", "512MiB"},
		{"keel.memory", "1.5 GB", "1536MiB"},
		{"keel.memory", "1048577", "1048577"},
		{" KEEL.Threads", "3", "3"},
		{"keel.join.strategy", "Sort-Merge", "sort-merge"},
		{"spark.sql.autoBroadcastJoinThreshold", "-1", "-1"},
		{"spark.sql.autoBroadcastJoinThreshold", "-1b", "-1"},
		{"spark.sql.autoBroadcastJoinThreshold", "10485760b", "10MiB"},
		{"spark.sql.autoBroadcastJoinThreshold", "AUTO", "auto"},
		{"spark.sql.adaptive.enabled", "False", "false"},
		{"spark.sql.adaptive.skewJoin.skewedPartitionFactor", "2.50", "2.5"},
		{"spark.sql.sources.partitionOverwriteMode", "DYNAMIC", "dynamic"},
		{"spark.sql.session.timeZone", "Europe/Paris", "Europe/Paris"},
		{"spark.sql.ansi.enabled", "TRUE", "true"},
	} {
		s := Default()
		if err := s.Set(c.key, c.typed); err != nil {
			t.Error(err)
		}
		if got, _ := s.Get(c.key); got != c.want {
			t.Errorf("%s=%q reads back as %q, want %q", c.key, c.typed, got, c.want)
		}
	}
}

func TestBadValuesChangeNothing(t *testing.T) {
	for _, c := range []struct{ key, typed, advice string }{
		{"keel.memory", "512", "without a unit counts bytes"},
		{"keel.memory", "lots", "such as"},
		{"keel.memory", "1,5GiB", "such as"},
		{"keel.memory", "-1g", "such as"},
		{"keel.memory", "99999p", "below 8192PiB"},
		{"keel.spill.limit", "1.5", "whole number"},
		{"keel.threads", "0", "from 1"},
		{"spark.sql.shuffle.partitions", "1048577", "to 1048576"},
		{"keel.join.strategy", "hash", "shuffle-hash"},
		{"spark.sql.adaptive.enabled", "yes", "true or false"},
		{"spark.sql.adaptive.skewJoin.skewedPartitionFactor", "NaN", "a number"},
		{"spark.sql.session.timeZone", "Mars/Olympus", "Europe/Paris"},
		{"spark.sql.legacy.interval.enabled", "true", "nothing else"},
		{"spark.sql.legacy.parquet.datetimeRebaseModeInWrite", "LEGACY", "nothing else"},
		{"spark.sql.legacy.timeParserPolicy", "old", "corrected, legacy or exception"},
	} {
		s := Default()
		before := s.All()
		err := s.Set(c.key, c.typed)
		if !fault.HasClass(err, "INVALID_CONF_VALUE") || !strings.Contains(err.Error(), c.advice) {
			t.Errorf("%s=%q gave %v, want the advice %q", c.key, c.typed, err, c.advice)
		}
		if !maps.Equal(s.All(), before) {
			t.Errorf("%s=%q failed and changed a setting", c.key, c.typed)
		}
	}
}

func TestUnknownKeyNamesTheNearest(t *testing.T) {
	s := Default()
	if err := s.Set("keel.join.stratgy", "auto"); !fault.HasClass(err, ClassUnknownKey) ||
		!strings.Contains(err.Error(), "keel.join.strategy") {
		t.Errorf("got %v", err)
	}
}

func TestEveryDefaultCanBeSetAgain(t *testing.T) {
	s, want := Default(), Default()
	for key, value := range want.All() {
		if err := s.Set(key, value); err != nil {
			t.Error(err)
		}
	}
	if !maps.Equal(s.All(), want.All()) {
		t.Errorf("got %v, want %v", s.All(), want.All())
	}
}

func TestManualListsEverySettingWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	s := Default()
	for key, value := range s.All() {
		row := "| `" + key + "` | "
		if key != MemoryKey && key != ThreadsKey && value != "" {
			row += "`" + value + "` |"
		}
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/settings.md has no row that starts %q", row)
		}
	}
}

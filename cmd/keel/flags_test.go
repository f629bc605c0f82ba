package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/keel/keel/frame"
)

var record = flag.Bool("record", false, "add new flags and settings to the baseline")

const baselinePath = "../../testdata/api/flags.txt"

// surface lists each flag with its type and default, and each setting.
func surface(t *testing.T) (lines []string) {
	for _, command := range newRootCommand().Commands() {
		lines = append(lines, "keel "+command.Name())
		command.Flags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("keel %s --%s -%s %s %q", command.Name(), f.Name, f.Shorthand, f.Value.Type(), f.DefValue)
			lines = append(lines, line)
		})
	}
	engine, err := frame.NewEngine()
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	for key := range engine.Settings() {
		if !strings.HasPrefix(key, "keel.test.") {
			lines = append(lines, "setting "+key)
		}
	}
	return slices.Sorted(slices.Values(lines))
}

func TestNoFlagOrSettingIsLost(t *testing.T) {
	text, err := os.ReadFile(baselinePath)
	if err != nil {
		t.Fatal(err)
	}
	baseline, now := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), surface(t)
	for _, line := range baseline {
		if !slices.Contains(now, line) {
			t.Fatalf("scripts rely on this, and it is gone or changed: %s", line)
		}
	}
	if *record {
		if err := os.WriteFile(baselinePath, []byte(strings.Join(now, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if len(now) > len(baseline) {
		t.Error("there are new flags or settings: record them with go test ./cmd/keel -run Lost -record")
	}
}

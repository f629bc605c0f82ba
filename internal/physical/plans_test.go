package physical_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var rewrite = flag.Bool("rewrite", false, "put the plans that come out in testdata, to be read and checked by eye")

const views = `
	CREATE TEMP VIEW f AS SELECT id, id % 1000 k FROM range(100000);
	CREATE TEMP VIEW a AS SELECT id k, id * 2 x FROM range(1000);
	CREATE TEMP VIEW b AS SELECT id k, id * 3 y FROM range(1000);`

// noise is what a plan says beside its shape: the IDs of columns, and the counts of partitions.
var noise = regexp.MustCompile(`#-?\d+|; (\d+ partitions?|partitions decided when it runs) \(.*\)`)

// A case is a script that ends in EXPLAIN, a line "----" and the plan. One that starts with "-- on a cluster" runs
// there.
func TestPlans(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var rewritten []string
		for text := range strings.SplitSeq(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n\n") {
			script, want, _ := strings.Cut(text, "\n----")
			got := planOf(t, script)
			rewritten = append(rewritten, script+"\n----\n"+got)
			if got != strings.TrimSpace(want) && !*rewrite {
				t.Errorf("%s:\n%s\ngot\n%s\nwant%s", path, script, got, want)
			}
		}
		if *rewrite {
			if err := os.WriteFile(path, []byte(strings.Join(rewritten, "\n\n")+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func planOf(t *testing.T, script string) string {
	var settings []string
	if strings.HasPrefix(script, "-- "+onCluster) {
		settings = []string{onCluster}
	}
	folder := filepath.ToSlash(t.TempDir())
	text := explain(t, start(t, settings...), views+strings.ReplaceAll(script, "$DIR", folder))
	if _, err := os.Stat(folder + "/out"); err == nil {
		t.Errorf("%s made its target", script)
	}
	return strings.TrimSpace(noise.ReplaceAllString(strings.ReplaceAll(text, folder, "$DIR"), ""))
}

func TestExplainAnalyzeGivesEachStepItsFigures(t *testing.T) {
	const query = views + `EXPLAIN ANALYZE SELECT k % 7, max(x), max(repeat('a very long name ', 20) || id)
		FROM f JOIN a USING (k) WHERE id % 10 < 3 GROUP BY 1`
	spilling := []string{"keel.join.strategy=shuffle-hash", "keel.test.forceSpill=true"}
	for _, settings := range [][]string{nil, {onCluster}, spilling} {
		text := explain(t, start(t, settings...), query)
		for _, want := range []string{
			`Aggregate .*\(7 rows, estimated 7; [\d.]+ ms, [\d.]+ .?i?B`,
			`Join inner.*\(30000 rows, estimated \d+; [\d.]+ ms`,
			`Range 0 to 100000 by 1  \(100000 rows, estimated 100000; [\d.]+ ms`,
		} {
			if !regexp.MustCompile(want).MatchString(text) {
				t.Errorf("%v: no line matches %s in\n%s", settings, want, text)
			}
		}
		if spills := slices.Equal(settings, spilling); strings.Contains(text, ", spilled ") != spills {
			t.Errorf("%v: the spill is wrong in\n%s", settings, text)
		}
		for line := range strings.Lines(text) {
			if utf8.RuneCountInString(line) > 121 {
				t.Errorf("%v: this line is too long: %s", settings, line)
			}
		}
	}
}

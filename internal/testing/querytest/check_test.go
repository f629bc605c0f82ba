package querytest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each file's statements that succeed make a script, which a check must pass without leaving a file.
func TestCheckPassesWhatRuns(t *testing.T) {
	for name := range strings.FieldsSeq(`aggregates ansi_off clauses collections datetimes grouping joins legacy_patterns
		settings subqueries variables views windows organized.keel`) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var script strings.Builder
			statements := map[int]string{}
			for _, c := range readCases(t, filepath.Join(casesFolder, name+".txt")) {
				if _, fails := c.wantedError(); !fails {
					statements[strings.Count(script.String(), "\n")+1] = c.sql
					script.WriteString(c.sql + "\n;\n")
				}
			}
			engine := startEngine(t)
			refusals, err := engine.Check(t.Context(), script.String())
			if err != nil {
				t.Fatal(err)
			}
			for _, refusal := range refusals {
				t.Errorf("%s\n%v", statements[refusal.Line], refusal.Err)
			}
			scratch, _ := engine.Get("scratch")
			if left, err := os.ReadDir(scratch); len(left) > 0 || err != nil {
				t.Errorf("the check left %v (%v)", left, err)
			}
		})
	}
}

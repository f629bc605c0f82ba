package querytest

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const casesFolder = "../../../testdata/queries"

// queryCase is a statement, and the lines of its answer.
type queryCase struct {
	line   int
	sql    string
	answer []string
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func readCases(t *testing.T, path string) (cases []queryCase) {
	for i, line := range strings.Split(readFile(t, path), "\n") {
		switch {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "> ") && !strings.HasPrefix(line, ">  "):
			cases = append(cases, queryCase{line: i + 1, sql: line[2:]})
		case len(cases) == 0:
			t.Fatalf("%s:%d: an answer with no statement", path, i+1)
		case line[0] == '>':
			cases[len(cases)-1].sql += "\n" + line[1:]
		default:
			cases[len(cases)-1].answer = append(cases[len(cases)-1].answer, line)
		}
	}
	return cases
}

var innermostParens = regexp.MustCompile(`\([^()]*\)`)

// isOrdered follows the function of that name in tools/record_spark.py.
func (c queryCase) isOrdered() bool {
	outer := strings.ToUpper(c.sql)
	for innermostParens.MatchString(outer) {
		outer = innermostParens.ReplaceAllString(outer, "")
	}
	return strings.Contains(outer, "ORDER BY") || strings.HasPrefix(outer, "SHOW") || strings.HasPrefix(outer, "DESC")
}

// wantedError returns the class without its subclass. It is empty for an error that has none in Spark.
func (c queryCase) wantedError() (class string, ok bool) {
	if len(c.answer) != 1 || c.answer[0][0] != '!' {
		return "", false
	}
	class, _, _ = strings.Cut(strings.TrimSpace(c.answer[0][1:]), ".")
	return class, true
}

// wantedRows spells each row as spellRow does.
func (c queryCase) wantedRows(t *testing.T) (rows []string) {
	for _, line := range c.answer[min(1, len(c.answer)):] {
		var row []any
		for cell := range strings.SplitSeq(line, " | ") {
			if cell == "NULL" {
				row = append(row, nil)
				continue
			}
			if strings.HasPrefix(cell, `"`) {
				if err := json.Unmarshal([]byte(cell), &cell); err != nil {
					t.Fatalf("line %d: %v", c.line, err)
				}
			}
			row = append(row, cell)
		}
		rows = append(rows, spellRow(row))
	}
	return c.inOrder(rows)
}

func (c queryCase) inOrder(rows []string) []string {
	if !c.isOrdered() {
		slices.Sort(rows)
	}
	return rows
}

func spellRow(row []any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(row) // strings and nulls always encode
	return strings.TrimSpace(text.String())
}

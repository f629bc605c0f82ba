// Package docs runs the snippets of the manual, each page in a folder of its own that starts with the sample data.
// It also checks that the names which the manual and the examples show are unchanged.
//
// A block marked sh is a script, with keel on its path. One marked sql is given to keel sql, with the samples as
// tables. One marked go is declarations or, with ctx, eng and check in scope, statements. Other blocks are not run.
package docs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/keel/keel/internal/testing/testkit"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	link        = regexp.MustCompile(`\]\(([^):# ]*)(#[^)]*)?\)`)
	declaration = regexp.MustCompile(`^(//.*\n)*(type|func) `)
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	manual, _ := filepath.Glob("*.md")
	top, _ := filepath.Glob("../*.md")
	texts := map[string]string{}
	for _, name := range append(manual, top...) {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(text)
	}
	return texts
}

func TestLinksLeadSomewhere(t *testing.T) {
	texts := pages(t)
	notInAnchor := regexp.MustCompile("[^a-z0-9 \n#_-]")
	for name, text := range texts {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := name
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(name), match[1])
			}
			content, _ := os.ReadFile(target) // a folder has no headings
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			headings := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(content)), ""), " ", "-")
			if anchor := match[2]; anchor != "" && !strings.Contains(headings, "#-"+anchor[1:]+"\n") {
				t.Errorf("%s: %s has no heading %s", name, target, anchor)
			}
		}
	}
}

func run(t *testing.T, folder, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = folder
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %s: %v\n%s", filepath.Base(program), args, err, output)
	}
}

// snippetProgram joins the Go blocks of the pages into one program, which runs the block that its argument names.
func snippetProgram(t *testing.T, texts map[string]string) []byte {
	t.Helper()
	source, err := os.ReadFile("testdata/snippets.go.txt")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for name, text := range texts {
		for i, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] == "go" && declaration.MatchString(block[2]) {
				source = append(source, block[2]...)
			} else if block[1] == "go" {
				fmt.Fprintf(&table, "%q: func() {\n%s},\n", fmt.Sprint(name, i), block[2])
			}
		}
	}
	return fmt.Appendf(source, "var snippets = map[string]func(){\n%s}\n", &table)
}

func buildSnippets(t *testing.T, to string, texts map[string]string) {
	t.Helper()
	source := snippetProgram(t, texts)
	// An overlay puts the program inside the module without writing there.
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{"snippets/main.go": to + ".go"}})
	for name, content := range map[string][]byte{to + ".go": source, to + ".json": overlay} {
		if err := os.WriteFile(name, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	run(t, ".", "go", "build", "-overlay", to+".json", "-o", to, "./snippets")
}

func TestSnippetsRun(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("the snippets need two builds and a POSIX shell")
	}
	bin, texts := t.TempDir(), pages(t)
	samples, _ := filepath.Abs("testdata/samples.sql")
	run(t, ".", "go", "build", "-o", bin, "../cmd/keel")
	buildSnippets(t, filepath.Join(bin, "snippets"), texts)
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	for name, text := range texts {
		t.Run(filepath.Base(name), func(t *testing.T) {
			folder := t.TempDir()
			run(t, folder, "keel", "sql", "-f", samples)
			if filepath.Base(name) == "iceberg.md" { // Keel cannot make its samples
				testkit.Unpack(t, "../testdata/iceberg/tables.tar.xz", folder)
			}
			for i, block := range fenced.FindAllStringSubmatch(text, -1) {
				switch code := block[2]; {
				case block[1] == "sh":
					run(t, folder, "sh", "-ec", code)
				case block[1] == "sql":
					run(t, folder, "keel", "sql", "--table=payments=payments", "--table=accounts=accounts", "--table=events=events",
						"--table=changes=changes", code)
				case block[1] == "go" && !declaration.MatchString(code):
					run(t, folder, "snippets", fmt.Sprint(name, i))
				}
			}
		})
	}
}

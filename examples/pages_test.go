// Package examples keeps each example's README.md current. After a change, run
//
//	go test ./examples -update
package examples

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/keel/keel/examples/internal/notebook"
)

var update = flag.Bool("update", false, "write the pages and their pictures")

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestPagesAreCurrent(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds and runs six programs")
	}
	names := []string{"first-steps", "partitions", "skewed-joins", "splitting", "change-feed", "geofence"}
	bin := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "./...").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			pictures, program := t.TempDir(), exec.CommandContext(t.Context(), filepath.Join(bin, name))
			if *update {
				pictures = must(filepath.Abs(name))(t)
			}
			program.Env = append(os.Environ(), notebook.PicturesVariable+"="+pictures)
			program.Stderr = t.Output()
			outputs := strings.Split(string(must(program.Output())(t)), "\f")
			page := render(t, name, outputs)
			path := filepath.Join(name, "README.md")
			if *update {
				must(0, os.WriteFile(path, []byte(page), 0o666))(t)
			} else if string(must(os.ReadFile(path))(t)) != page {
				t.Errorf("%s is not current, and should be:\n%s", path, page)
			}
		})
	}
}

var picture = regexp.MustCompile(`(?m)^!\[.*\n`)

// render lays out the program's declarations that have comments. A cell shows as its body, and then its output.
func render(t *testing.T, name string, outputs []string) string {
	source, positions := string(must(os.ReadFile(filepath.Join(name, "main.go")))(t)), token.NewFileSet()
	file := must(parser.ParseFile(positions, "", source, parser.ParseComments))(t)
	text := func(from, to token.Pos) string {
		return source[positions.Position(from).Offset:positions.Position(to).Offset]
	}
	var page strings.Builder
	fmt.Fprintf(&page, "# %s\nRun it with `go run ./examples/%s`.\n", file.Doc.Text(), name)
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.GenDecl:
			if d.Doc != nil {
				fmt.Fprintf(&page, "\n%s\n```go\n%s\n```\n", d.Doc.Text(), text(d.Pos(), d.End()))
			}
		case *ast.FuncDecl:
			if d.Doc == nil {
				continue
			} else if !strings.HasSuffix(text(d.Type.Pos(), d.Type.End()), "*frame.Engine)") {
				fmt.Fprintf(&page, "\n%s\n```go\n%s\n```\n", d.Doc.Text(), text(d.Pos(), d.End()))
				continue
			}
			code := strings.ReplaceAll(text(d.Body.Lbrace+1, d.Body.Rbrace), "\n\t", "\n")
			fmt.Fprintf(&page, "\n%s\n```go%s```\n", d.Doc.Text(), code)
			if printed := picture.ReplaceAllString(outputs[0], ""); printed != "" {
				fmt.Fprintf(&page, "\n```text\n%s\n```\n", strings.TrimRight(printed, "\n"))
			}
			for _, line := range picture.FindAllString(outputs[0], -1) {
				fmt.Fprint(&page, "\n", line)
			}
			outputs = outputs[1:]
		}
	}
	return page.String()
}

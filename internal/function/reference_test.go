package function

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/list"
)

var update = flag.Bool("update", false, "rewrite the function reference and the constructors of package expr")

const (
	referencePath = "../../docs/functions.md"
	referenceHead = `# Functions

Each has Spark's name, types and errors: see the [differences](spark-differences.md). Most give null if an argument is
null. Every aggregate also works over a window.

In Go, the common ones have a [typed constructor](go-api.md#expressions) in package ` + "`expr`" + `, which their rows
name after "In Go". Operators, casts and tests such as ` + "`LIKE`" + ` are methods of an expression.
` + "`expr.Call(name, args...)`" + ` calls any function. A column among its arguments needs ` + "`expr.Col`" + `, since
a string is text. One that is also a column's name is an error: ` + "`expr.Lit`" + ` says that text is meant.

This page is made from the registry by ` + "`go test ./internal/function -update`.\n"
)

func referenceRow(names []string, doc string) string {
	if doc == "" {
		return ""
	}
	call, meaning, _ := strings.Cut(doc, ": ")
	meaning = strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`, `\`, `\\`).Replace(meaning)
	if len(names) > 1 {
		quoted := func(name string) string { return "`" + strings.TrimSuffix(name, withinGroup) + "`" }
		meaning += " Also " + list.Join(list.Map(names[1:], quoted)) + "."
	}
	if builders := buildersOf(names); len(builders) > 0 {
		meaning += " In Go, `" + strings.Join(builders, "` or `") + "`."
	}
	return "| " + strings.ReplaceAll("`"+call+"`", "|", `\|`) + " | " + strings.ReplaceAll(meaning, "|", `\|`) + " |\n"
}

// buildersOf returns the functions of package expr that call a function by any of its names.
func buildersOf(names []string) (builders []string) {
	for _, name := range names {
		if builder, ok := handWritten[name]; ok {
			builders = append(builders, "expr."+builder)
		}
		for _, c := range constructorsOf(name) {
			builders = append(builders, "expr."+c.name)
		}
	}
	return builders
}

func TestReferenceIsCurrent(t *testing.T) {
	page := referenceHead
	section := func(title string, rows []string) {
		page += fmt.Sprintf("\n## %s\n\n| Call | Result |\n|---|---|\n%s", title, strings.Join(rows, ""))
	}
	for _, f := range families() {
		section(f.title, list.Map(f.scalars, func(s Scalar) string { return referenceRow(s.Names, s.Doc) }))
	}
	section("Aggregates", list.Map(builtinAggregates(), func(a Aggregate) string { return referenceRow(a.Names, a.Doc) }))
	checkCurrent(t, referencePath, page)
}

// checkCurrent fails unless a file holds the text, which -update writes there first.
func checkCurrent(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(stored), "\r\n", "\n") != text {
		t.Errorf("%s is out of date (%v); run this test with -update", path, err)
	}
}

func TestNoNameIsDefinedTwice(t *testing.T) {
	count := 0
	for _, f := range builtinScalars() {
		count += len(f.Names)
	}
	for _, f := range builtinAggregates() {
		count += len(f.Names)
	}
	if names := NewRegistry().Names(); len(names) != count {
		t.Errorf("%d definitions have only %d names", count, len(names))
	}
}

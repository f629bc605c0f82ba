package parser

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/plan"
)

// recordedStatements returns the first line of each statement among the query cases.
func recordedStatements(tb testing.TB) (statements []string) {
	paths, _ := filepath.Glob("../../../testdata/queries/*.txt")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			if statement, ok := strings.CutPrefix(line, "> "); ok {
				statements = append(statements, strings.TrimSpace(statement))
			}
		}
	}
	if len(statements) == 0 {
		tb.Fatal("found no query cases")
	}
	return statements
}

// checkScript requires of any text that it parses to something that prints, or fails with a class and a place.
func checkScript(t *testing.T, script string) {
	env := Env{Named: map[string]expr.Expr{"a": expr.Lit("t"), "n": expr.Lit(nil)}, Positional: []expr.Expr{expr.Lit(1)}}
	for _, source := range Split(script) {
		source, _ = Substitute(source, func(key string) (string, bool) { return key, true })
		statement, err := Parse(source, env)
		_, hasClass := errors.AsType[*fault.Error](err)
		if err != nil && (!hasClass || !strings.Contains(err.Error(), "(line ")) {
			t.Errorf("%q: the error lacks a class or a place: %v", source.Text, err)
		}
		if (statement == nil) == (err == nil) {
			t.Errorf("%q: got both or neither of %v and %v", source.Text, statement, err)
		}
		if query, ok := statement.(Query); ok && plan.Format(query.Plan) == "" {
			t.Errorf("%q: the plan is empty", source.Text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, statement := range recordedStatements(f) {
		f.Add(statement)
	}
	f.Fuzz(checkScript)
}

func TestDamagedStatementsFailCleanly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	statements := recordedStatements(t)
	words := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ").Replace(strings.Join(statements, " ")))
	for _, statement := range statements {
		for end := range statement {
			checkScript(t, statement[:end])
		}
		for range 20 {
			damaged := strings.Fields(statement)
			at := random.IntN(len(damaged))
			damaged = slices.Replace(damaged, at, at+random.IntN(2), words[random.IntN(len(words))])
			checkScript(t, strings.Join(damaged, " "))
		}
	}
}

func FuzzQuoting(f *testing.F) {
	for _, text := range []string{"", "a", "1a", "a`b", `'\`, "a.b", "é", "'; DROP TABLE t --", "\n", `\u0041`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		if name, err := ParseName(QuoteName("db", text)); err != nil || !slices.Equal(name, []string{"db", text}) {
			t.Errorf("the name %q came back as %q, %v", text, name, err)
		}
		if literal, err := ParseExpr(QuoteString(text), Env{}); err != nil || literal.Value.Text != text {
			t.Errorf("the string %q came back as %q, %v", text, literal.Value.Text, err)
		}
	})
}

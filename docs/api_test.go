package docs

import (
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/keel/keel/"
	// promisedFile has a line for each promised name: the name, a space and its signature.
	promisedFile = "../testdata/api/names.txt"
)

var record = flag.Bool("record", false, "rewrite "+promisedFile+", adding the names that the docs now show")

func TestPromisedNamesAreUnchanged(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles each public package")
	}
	api := loadAPI(t)
	kept := api.shown(t)
	for line := range strings.Lines(string(must(os.ReadFile(promisedFile))(t))) {
		name, promised, _ := strings.Cut(strings.TrimSpace(line), " ")
		report := t.Errorf
		if *record {
			report = t.Logf
		}
		now, exists := api.names[name]
		if !exists {
			report("%s is gone", name)
			continue
		}
		if now.signature != promised {
			report("%s has changed\nfrom %s\n  to %s", name, promised, now.signature)
		}
		kept[name] = true
	}
	if !*record {
		return
	}
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		lines = fmt.Appendln(lines, name, api.names[name].signature)
	}
	if err := os.WriteFile(promisedFile, lines, 0o666); err != nil {
		t.Fatal(err)
	}
}

// must returns a function that gives the value, or ends the test with the error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// api is all that the public packages export, by names such as "frame.NewEngine" and "frame.DataFrame.Join".
type api struct {
	names    map[string]declared
	files    *token.FileSet
	importer types.Importer
}

type declared struct {
	object    types.Object
	signature string
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = "..", os.Stderr
	return strings.Split(strings.TrimSpace(string(must(cmd.Output())(t))), "\n")
}

func loadAPI(t *testing.T) api {
	compiled := map[string]string{}
	for _, line := range goList(t, "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "testing", "./...") {
		path, file, _ := strings.Cut(line, " ")
		compiled[path] = file
	}
	a := api{names: map[string]declared{}, files: token.NewFileSet()}
	a.importer = importer.ForCompiler(a.files, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	for _, path := range goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...") {
		if folder, ok := strings.CutPrefix(path, module); ok && !isInternal(path) {
			a.addPackage(folder, must(a.importer.Import(path))(t))
		}
	}
	return a
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

func (a api) addPackage(folder string, pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		name = folder + "." + name
		switch object.(type) {
		case *types.Const:
			a.add(name, object, "const ")
		case *types.Var:
			a.add(name, object, "var ")
		case *types.Func:
			a.add(name, object, "")
		case *types.TypeName:
			if object.Exported() {
				a.addType(name, object)
			}
		}
	}
}

func (a api) add(name string, object types.Object, prefix string) {
	if object.Exported() {
		a.names[name] = declared{origin(object), prefix + spell(object.Type())}
	}
}

// addType lists all methods of an interface, since a new one breaks those who implement it. A struct may gain fields.
func (a api) addType(name string, object types.Object) {
	t := object.Type()
	signature := spell(t.Underlying())
	switch underlying := t.Underlying().(type) {
	case *types.Interface:
		signature = spell(types.NewInterfaceType(slices.Collect(underlying.Methods()), nil))
	case *types.Struct:
		signature = "struct"
		for field := range underlying.Fields() {
			a.add(name+"."+field.Name(), field, "field ")
		}
	}
	a.names[name] = declared{object, "type " + signature}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		a.add(name+"."+method.Obj().Name(), method.Obj(), "on a pointer ")
	}
	for method := range types.NewMethodSet(t).Methods() {
		a.add(name+"."+method.Obj().Name(), method.Obj(), "")
	}
}

var (
	parameterName = regexp.MustCompile(`(\(|, )[a-z_]\w* `)
	opaqueType    = regexp.MustCompile(`\bopaque\.\w+`)
)

// spell writes a type without what may change freely: the names of parameters, and of internal types.
func spell(t types.Type) string {
	text := types.TypeString(t, func(pkg *types.Package) string {
		folder := strings.TrimPrefix(pkg.Path(), module)
		if isInternal(pkg.Path()) {
			return "opaque"
		}
		return folder
	})
	return opaqueType.ReplaceAllString(parameterName.ReplaceAllString(text, "$1"), "opaque")
}

// shown returns the names that the manual, the packages' Examples and the programs in examples/ use.
func (a api) shown(t *testing.T) map[string]bool {
	manual := pages(t)
	maps.DeleteFunc(manual, func(page, _ string) bool {
		return slices.Contains([]string{"architecture.md", "CHANGELOG.md", "CONTRIBUTING.md"}, filepath.Base(page))
	})
	used, mentioned := a.usedByPrograms(t, snippetProgram(t, manual)), mentionedInProse(manual)
	shown := map[string]bool{}
	for name, d := range a.names {
		if used[d.object] || isMentioned(name, mentioned) {
			shown[name] = true
		}
	}
	return shown
}

// usedByPrograms returns the objects that the snippets and the examples use.
func (a api) usedByPrograms(t *testing.T, snippets []byte) map[types.Object]bool {
	parse := func(path string, source any) *ast.File { return must(parser.ParseFile(a.files, path, source, 0))(t) }
	programs := map[string][]*ast.File{"snippets": {parse("snippets.go", snippets)}}
	for _, pattern := range []string{"../examples/*/*.go", "../*/example*_test.go", "../*/*/example*_test.go"} {
		for _, path := range must(filepath.Glob(pattern))(t) {
			file := parse(path, nil)
			program := filepath.Join(filepath.Dir(path), file.Name.Name)
			programs[program] = append(programs[program], file)
		}
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	for program, files := range programs {
		config := types.Config{Importer: a.importer, Error: func(err error) {
			// These are modules of their own, with imports that this one lacks.
			if !strings.Contains(program, "arrowv18") && !strings.HasSuffix(program, "asof_test") {
				t.Error(err)
			}
		}}
		_, _ = config.Check(program, a.files, files, info) // config.Error has each error
	}
	used := map[types.Object]bool{}
	for _, object := range info.Uses {
		used[origin(object)] = true
	}
	return used
}

// origin returns the object as it was declared, where each instance of a generic type has a copy.
func origin(object types.Object) types.Object {
	switch member := object.(type) {
	case *types.Func:
		return member.Origin()
	case *types.Var:
		return member.Origin()
	}
	return object
}

var (
	codeSpan = regexp.MustCompile("`[^`]+`")
	goName   = regexp.MustCompile(`(\w+\.)?\b([A-Z]\w*)`)
)

// mentionedInProse returns the capitalized words between backquotes, both alone and with what qualifies them.
func mentionedInProse(manual map[string]string) map[string]bool {
	mentioned := map[string]bool{}
	for _, text := range manual {
		for line := range strings.Lines(fenced.ReplaceAllString(text, "")) {
			for _, span := range codeSpan.FindAllString(line, -1) {
				mentioned[strings.Trim(span, "`")] = true
				for _, match := range goName.FindAllStringSubmatch(span, -1) {
					mentioned[match[0]], mentioned[match[2]] = true, true
				}
			}
		}
	}
	return mentioned
}

// isMentioned takes a bare word, such as `Retain`, for each function, type, method and field of that name. The names
// of plan and exec/… count only with their package, since the engine's nodes and operators share many such words.
func isMentioned(name string, mentioned map[string]bool) bool {
	if strings.HasPrefix(name, "plan.") || strings.HasPrefix(name, "exec.") || strings.HasPrefix(name, "exec/") {
		return mentioned[name[strings.LastIndex(name, "/")+1:]]
	}
	return mentioned[name[strings.LastIndex(name, ".")+1:]]
}

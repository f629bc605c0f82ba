package exec_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// An outside module cannot write the name of an internal type, so each one that it meets needs an alias.
func TestAnotherModuleCanNameEachTypeInASignature(t *testing.T) {
	if testing.Short() {
		t.Skip("it lists compiled packages")
	}
	const tree = "github.com/keel/keel/exec"
	public := []string{tree, tree + "/custom", tree + "/vector", tree + "/shuffle", tree + "/join", tree + "/sort"}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	aliased := map[string]bool{}
	var signatures []string
	for _, path := range public {
		p, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range p.Scope().Names() {
			object := p.Scope().Lookup(name)
			if alias, ok := object.Type().(*types.Alias); ok && object.Exported() {
				aliased[types.Unalias(alias).String()] = true
			} else if object.Exported() {
				signatures = append(signatures, signaturesOf(object)...)
			}
		}
	}
	internalType := regexp.MustCompile(`[\w./-]+/internal/[\w/]+\.\w+`)
	for _, signature := range signatures {
		for _, name := range internalType.FindAllString(signature, -1) {
			if !aliased[name] {
				t.Errorf("%s has no public name, in %s", name, signature)
			}
		}
	}
}

// signaturesOf spells an object, or else a type's exported fields and methods.
func signaturesOf(object types.Object) (all []string) {
	if _, isType := object.(*types.TypeName); !isType {
		return []string{object.String()}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			all = append(all, method.Obj().String())
		}
	}
	fields, isStruct := object.Type().Underlying().(*types.Struct)
	if !isStruct {
		return append(all, object.String())
	}
	for field := range fields.Fields() {
		if field.Exported() {
			all = append(all, field.String())
		}
	}
	return all
}

package keel_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/keel/keel/"

// layers lists folders from the top down, as docs/architecture.md does. A package belongs to the longest that holds it,
// and may depend only on its own layer and those below.
var layers = [][]string{
	{"cmd", "examples", "bench", "docs"},
	{"internal/testing"},
	{"cluster", "monitor", "sqldriver", "keeltest", "io"},
	{"frame"},
	{"extend"},
	{"internal/sql"},
	{"internal/table"},
	{"internal/physical"},
	{"internal/io"},
	{"internal/logical"},
	{"exec/custom"},
	{"exec/join"},
	{"exec/aggregate", "exec/sort", "exec/window", "exec/operator"},
	{"exec/shuffle"},
	{"exec"},
	{"plan"},
	{"partitioner", "table", "internal/table/clause", "eventlog", "io/storage", "io/catalog"},
	{"internal/function"},
	{"expr"},
	{"internal/kernel"},
	{"exec/vector"},
	{"internal/base"},
	{"types"},
	{"internal/base/decimal"},
}

type goPackage struct {
	ImportPath              string
	Imports, Deps, CgoFiles []string
}

var listPackages = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-json=ImportPath,Imports,Deps,CgoFiles", "./...").Output()
})

func packages(t *testing.T) (all []goPackage) {
	t.Helper()
	listing, err := listPackages()
	if err != nil {
		t.Fatal(err)
	}
	for stream := json.NewDecoder(bytes.NewReader(listing)); stream.More(); {
		var p goPackage
		if err := stream.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", module+folder+"/") }

// layerOf returns -1 for a package that is in no layer.
func layerOf(path string) int {
	layer, longest := -1, 0
	for i, folders := range layers {
		for _, folder := range folders {
			if within(path, folder) && len(folder) > longest {
				layer, longest = i, len(folder)
			}
		}
	}
	return layer
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range packages(t) {
		layer := layerOf(p.ImportPath)
		if layer < 0 && strings.HasPrefix(p.ImportPath, module) {
			t.Errorf("%s is in no layer", p.ImportPath)
		}
		for _, dep := range p.Deps {
			if below := layerOf(dep); 0 <= below && below < layer {
				t.Errorf("%s depends on %s, which is above it", p.ImportPath, dep)
			}
		}
	}
}

func TestInternalHasFewChildren(t *testing.T) {
	const most = 12
	if children, err := os.ReadDir("internal"); err != nil || len(children) > most {
		t.Errorf("internal has %d children, and may have %d: %v", len(children), most, err)
	}
}

func TestProgramsUseOnlyThePublicAPI(t *testing.T) {
	for _, p := range packages(t) {
		for _, imported := range p.Imports {
			if layerOf(p.ImportPath) == 0 && within(imported, "internal") {
				t.Errorf("%s imports %s, which users cannot", p.ImportPath, imported)
			}
		}
	}
}

func TestFrameLinksNothingHeavy(t *testing.T) {
	all := packages(t)
	frame := all[slices.IndexFunc(all, func(p goPackage) bool { return p.ImportPath == module+"frame" })]
	heavy := []string{
		"google.golang.org/grpc", "github.com/aws", "github.com/jackc", "gonum.org/v1/plot", "/pqarrow", "/flight",
		"github.com/colinmarc", "github.com/jcmturner", "franz-go", "gocql",
	}
	for _, dep := range frame.Deps {
		if slices.ContainsFunc(heavy, func(name string) bool { return strings.Contains(dep, name) }) {
			t.Errorf("frame links %s", dep)
		}
	}
}

func TestNoCgo(t *testing.T) {
	for _, p := range packages(t) {
		if len(p.CgoFiles) > 0 {
			t.Errorf("%s uses cgo, in %v", p.ImportPath, p.CgoFiles)
		}
	}
}

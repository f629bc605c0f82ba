package extend_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestASeparateModuleNeedsNothingInternal(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a module")
	}
	const keel = "github.com/keel/keel"
	folder := t.TempDir()
	for _, name := range []string{"../go.mod", "../go.sum", "outside_test.go", "steps_test.go"} {
		must(0, os.WriteFile(filepath.Join(folder, filepath.Base(name)), must(os.ReadFile(name))(t), 0o666))(t)
	}
	root := must(filepath.Abs(".."))(t)
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/outside", "-require=" + keel + "@v0.0.0", "-replace=" + keel + "=" + root},
		{"test", "-count=1", "."},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = folder
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
}

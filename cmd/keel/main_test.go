package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"keel": main}) }

// TestScripts runs the files in testdata, each in an empty folder. Besides testscript's commands, they have
//
//	fails STATUS ARGS...   keel must exit with the status, and print nothing on standard output
//	only GLOB FILE         copy the one file that matches
//	cut FILE BYTES         keep only the first bytes of a file
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"fails": func(ts *testscript.TestScript, _ bool, args []string) {
			err := ts.Exec("keel", args[1:]...)
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
				ts.Fatalf("keel ended with %v, want status %s", err, args[0])
			}
			if out := ts.ReadFile("stdout"); out != "" {
				ts.Fatalf("keel printed %q", out)
			}
		},
		"only": func(ts *testscript.TestScript, _ bool, args []string) {
			matches, err := filepath.Glob(ts.MkAbs(args[0]))
			if err != nil || len(matches) != 1 {
				ts.Fatalf("%s matches %q", args[0], matches)
			}
			ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(ts.ReadFile(matches[0])), 0o666))
		},
		"cut": func(ts *testscript.TestScript, _ bool, args []string) {
			size, err := strconv.ParseInt(args[1], 10, 64)
			ts.Check(err)
			ts.Check(os.Truncate(ts.MkAbs(args[0]), size))
		},
	}})
}

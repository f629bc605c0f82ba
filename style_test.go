package keel_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"testing"
)

// An initializer that the condition does not test hides a step from the reader.
func TestInitializersAreWhatTheirConditionTests(t *testing.T) {
	files := token.NewFileSet()
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments)
		if err != nil || ast.IsGenerated(file) {
			return err
		}
		for node := range ast.Preorder(file) {
			if s, ok := node.(*ast.IfStmt); ok && s.Init != nil && !tests(s.Cond, s.Init) {
				t.Errorf("%s: move the initializer to a line of its own", files.Position(s.Pos()))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// tests reports whether a condition reads what an initializer assigns: one result of a call, or else all of it.
func tests(condition ast.Expr, initializer ast.Stmt) bool {
	assignment, ok := initializer.(*ast.AssignStmt)
	if !ok {
		return false
	}
	read := map[string]bool{}
	for node := range ast.Preorder(condition) {
		if e, ok := node.(ast.Expr); ok {
			read[types.ExprString(e)] = true
		}
	}
	tested := 0
	for _, target := range assignment.Lhs {
		if read[types.ExprString(target)] {
			tested++
		}
	}
	return tested >= len(assignment.Rhs)
}

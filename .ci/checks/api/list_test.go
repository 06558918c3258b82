package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"
)

func listSource(t *testing.T, source string) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p;"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return list(pkg)
}

func TestOnlyBreakingChangesLoseALine(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"func F(f func(a int)) {}", "func F(f func(b int)) {}", false},
		{"type S struct{ A, b int }", "type S struct{ C, A, d int }", false},
		{"type S int; func (*S) M() {}", "type S int; func (S) M() {}", false},
		{"func F() {}", "func f() {}", true},
		{"func F() {}", "func F(...int) {}", true},
		{"func F([]int) {}", "func F(...int) {}", true},
		{"func F[T any]() {}", "func F[T int]() {}", true},
		{"const A = 1", "const A = 2", true},
		{"type S struct{ A int }", "type S struct{ A, B int }", true},
		{"type S struct{ a int }", "type S struct{ a []int }", true},
		{"type S int; func (S) M() {}", "type S int; func (*S) M() {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type s struct{ A, b int }; type S = s", "type s struct{ a, b int }; type S = s", true},
	} {
		if gone := without(listSource(t, c.before), listSource(t, c.after)); len(gone) > 0 != c.breaks {
			t.Errorf("from %q to %q, these lines go: %q", c.before, c.after, gone)
		}
	}
}

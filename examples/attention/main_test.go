package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, sizes{tokens: 100, window: 10, heads: 2, depth: 8}); err != nil {
		t.Fatal(err)
	}
	report := regexp.MustCompile(`(?s)has 955 scores.*shape \[2 100 8\].*value (\S+), output (\S+)`)
	if found := report.FindStringSubmatch(out.String()); found == nil || found[1] != found[2] {
		t.Errorf("the report is\n%s", &out)
	}
	if err := run(t.Context(), &out, sizes{}); err == nil {
		t.Error("sizes of zero were accepted")
	}
}

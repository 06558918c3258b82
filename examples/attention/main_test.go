package main

import (
	"errors"
	"io"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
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

func TestSizesBeyondMemoryAreErrors(t *testing.T) {
	for _, s := range []sizes{
		{tokens: math.MaxInt, window: 256, heads: 1, depth: 1},
		{tokens: 1 << 24, window: math.MaxInt, heads: 1, depth: 1},
		{tokens: 4, window: 4, heads: math.MaxInt, depth: 1},
		{tokens: 4, window: 4, heads: 1, depth: 1 << 50},
	} {
		if err := run(t.Context(), io.Discard, s); !errors.Is(err, lacuna.ErrTooLarge) {
			t.Errorf("%+v: got the error %v", s, err)
		}
	}
}

package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecommendations(t *testing.T) {
	for _, c := range []struct {
		items []string
		k     int
		want  string
	}{
		{[]string{"tent", "umbrella"}, 2, "tent\tsleeping bag\t0.93\ntent\tstove\t0.60\n"},
		{[]string{"tent"}, math.MaxInt, "tent\tsleeping bag\t0.93\ntent\tstove\t0.60\ntent\tkettle\t0.13\n"},
		{nil, 1, "tent\tsleeping bag\t0.93\nsleeping bag\ttent\t0.93\nstove\ttent\t0.60\nkettle\tteapot\t0.88\nteapot\tkettle\t0.88\n"},
	} {
		var out strings.Builder
		if err := recommend(t.Context(), &out, "ratings.csv", c.items, c.k); err != nil || out.String() != c.want {
			t.Errorf("%q: got %q (error %v), want %q", c.items, &out, err, c.want)
		}
	}
}

func ratingsFile(t *testing.T, rows string) string {
	path := filepath.Join(t.TempDir(), "ratings.csv")
	if err := os.WriteFile(path, []byte("user,item,rating\n"+rows), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOppositesAreNotRecommended(t *testing.T) {
	var out strings.Builder
	err := recommend(t.Context(), &out, ratingsFile(t, "ann,tea,2\nann,scone,1\nann,coffee,-2\n"), []string{"tea"}, 3)
	if want := "tea\tscone\t1.00\n"; err != nil || out.String() != want {
		t.Errorf("got %q (error %v), want %q", &out, err, want)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		path  string
		items []string
		k     int
		want  string
	}{
		{"ratings.csv", []string{"canoe"}, 1, `no item "canoe"`},
		{"ratings.csv", nil, 0, "-k must be at least 1, not 0"},
		{"ratings.csv", nil, -5, "-k must be at least 1, not -5"},
		{"../../data/cities.npz", nil, 1, "names no items"},
		{ratingsFile(t, ""), nil, 1, "names no items"},
	} {
		if err := recommend(t.Context(), io.Discard, c.path, c.items, c.k); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got the error %v", c, err)
		}
	}
}

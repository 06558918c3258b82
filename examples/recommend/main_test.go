package main

import (
	"fmt"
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
		{nil, 1, "tent\tsleeping bag\t0.93\nsleeping bag\ttent\t0.93\nstove\ttent\t0.60\nkettle\tteapot\t0.88\nteapot\tkettle\t0.88\n"},
	} {
		var out strings.Builder
		if err := recommend(t.Context(), &out, "ratings.csv", c.items, c.k); err != nil || out.String() != c.want {
			t.Errorf("%q: got %q (error %v), want %q", c.items, &out, err, c.want)
		}
	}
	if err := recommend(t.Context(), nil, "ratings.csv", []string{"canoe"}, 1); !strings.Contains(fmt.Sprint(err), `no item "canoe"`) {
		t.Errorf("an unknown item gives the error %v", err)
	}
}

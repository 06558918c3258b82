package main

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/text"
)

func TestTextCasesPassTheirChecks(t *testing.T) {
	for _, name := range []string{"vectorize/cities", "match/cities"} {
		if _, err := prepare(t.Context(), device.CPU(), name, "../data", t.TempDir()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTextChecksRefuseTheResultForOtherStrings(t *testing.T) {
	texts, others := []string{"Paris", "Parma", "Palma"}, []string{"Parma", "Paris", "Palma"}
	vectorizer, rows, err := text.Fit[float32](t.Context(), others)
	if err != nil {
		t.Fatal(err)
	}
	if checkWeights(rows, texts, vectorizer.Terms()) == nil {
		t.Error("wrong weights passed")
	}
	if checkMatches(must(text.MatchSelf(t.Context(), texts, matchesPerRow)), must(plainOf(rows))) == nil {
		t.Error("wrong matches passed")
	}
}

package text_test

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/text"
)

func TestFoldGivesTheComparedForm(t *testing.T) {
	for s, want := range map[string]string{
		"": "", " Grey \t HERON ": "grey heron", "O`Neil": "o'neil", "Œuvre d’Art": "oeuvre d'art",
		"Stra\u00adße–1": "strasse-1", "ΟΔΌΣ\u00a0Α": "οδοσ α", "a\xff": "a\ufffd",
	} {
		if got := text.Fold(s); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

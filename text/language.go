package text

import (
	"maps"
	"slices"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	snowenglish "github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	snowturkish "github.com/blevesearch/snowballstem/turkish"
)

// The languages that folding or cutting treats in a way of their own.
const english, turkish = "english", "turkish"

// Stored terms depend on these algorithms, so a Snowball that changes one needs a new setting.
var stemmers = map[string]func(*snowballstem.Env) bool{
	"arabic": arabic.Stem, "danish": danish.Stem, "dutch": dutch.Stem, english: snowenglish.Stem,
	"finnish": finnish.Stem, "french": french.Stem, "german": german.Stem, "hungarian": hungarian.Stem,
	"irish": irish.Stem, "italian": italian.Stem, "norwegian": norwegian.Stem, "portuguese": portuguese.Stem,
	"romanian": stemRomanian, "russian": russian.Stem, "spanish": spanish.Stem, "swedish": swedish.Stem,
	"tamil": tamil.Stem, turkish: snowturkish.Stem,
}

// Languages returns the names that [Language] takes, in order.
func Languages() []string { return slices.Sorted(maps.Keys(stemmers)) }

var withCedillas = strings.NewReplacer("ș", "ş", "ț", "ţ")

// stemRomanian bridges today's spelling, with commas below, and that of the algorithm.
func stemRomanian(env *snowballstem.Env) bool {
	env.SetCurrent(withCedillas.Replace(env.Current()))
	return romanian.Stem(env)
}

// englishStopWords are articles, pronouns, auxiliaries, and the commonest conjunctions and
// prepositions. Those that are also names or nouns, such as "may", "can", "us" and "who", are not.
var englishStopWords = strings.Fields(`
	a about also an and any are as at be because been being both but by could did do does each for from had has have
	having he her hers him his how if in into is it its itself me my no nor not of on onto or our ours she should so
	some such than that the their theirs them themselves then there these they this those to upon very was we were
	what when where whether which while whom whose why will with would you your yours`)

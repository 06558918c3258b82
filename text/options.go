package text

import (
	"math"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The fields of these types are exported for the saved vocabulary alone.
type (
	grams struct {
		Unit string `json:"unit"`
		Min  int    `json:"min"`
		Max  int    `json:"max"`
	}
	weights struct {
		Kind string  `json:"kind"`
		K1   float64 `json:"k1,omitempty"`
		B    float64 `json:"b,omitempty"`
	}
	// settings are the options that a Vectorizer keeps.
	settings struct {
		Grams       grams   `json:"grams"`
		Weights     weights `json:"weights"`
		Unpadded    bool    `json:"unpadded"`
		KeepCase    bool    `json:"keep_case"`
		KeepAccents bool    `json:"keep_accents"`
		KeepSpaces  bool    `json:"keep_spaces"`
		DropUnknown bool    `json:"drop_unknown"`

		// A vocabulary with any of these has version 2.
		Lookalikes   bool     `json:"fold_lookalikes,omitempty"`
		Unspaced     bool     `json:"split_unspaced,omitempty"`
		Language     string   `json:"language,omitempty"`
		DroppedWords []string `json:"dropped_words,omitempty"` // spelled out, so that a language's list may change

		split func(string) []string // for the unit tokens
	}
)

// The units of n-grams, and the kinds of weights.
const (
	chars, words, tokens = "chars", "words", "tokens"
	tfidf, counts, bm25  = "tfidf", "counts", "bm25"
)

// The operations that take an option.
const (
	fits = "text.Fit text.NewHashing text.Match* text.Groups"
	cuts = fits + " text.NewIndex"
)

var (
	gramsKey         = call.Key[grams]{Name: "text.Chars/Words", Takers: cuts}
	weightsKey       = call.Key[weights]{Name: "text.TFIDF/Counts/BM25", Takers: "text.Fit text.NewHashing text.NewIndex"}
	splitKey         = call.Key[func(string) []string]{Name: "text.Tokenizer", Takers: cuts + " text.Load text.OpenIndex text.UpdateIndex"}
	unpaddedKey      = call.Key[bool]{Name: "text.Unpadded", Takers: cuts}
	dropUnknownKey   = call.Key[bool]{Name: "text.DropUnknown", Takers: "text.Fit text.NewHashing"}
	keepCaseKey      = call.Key[bool]{Name: "text.KeepCase", Takers: cuts}
	keepAccentsKey   = call.Key[bool]{Name: "text.KeepAccents", Takers: cuts}
	keepSpacesKey    = call.Key[bool]{Name: "text.KeepSpaces", Takers: cuts}
	lookalikesKey    = call.Key[bool]{Name: "text.FoldLookalikes", Takers: cuts}
	unspacedKey      = call.Key[bool]{Name: "text.SplitUnspaced", Takers: cuts}
	languageKey      = call.Key[string]{Name: "text.Language", Takers: cuts}
	stopWordsKey     = call.Key[[]string]{Name: "text.StopWords", Takers: cuts}
	minDocumentsKey  = call.Key[int]{Name: "text.MinDocuments", Takers: fits}
	maxShareKey      = call.Key[float64]{Name: "text.MaxDocumentShare", Takers: fits}
	minSimilarityKey = call.Key[float64]{Name: "text.MinSimilarity", Takers: "text.Match*"}
)

// Chars takes the runs of shortest to longest characters for terms. The default is Chars(3, 3), which suits names and
// survives typing errors. [Fit], [NewHashing], [NewIndex], [Groups] and the Match functions take it.
func Chars(shortest, longest int) lacuna.Option { return gramsKey.Set(grams{chars, shortest, longest}) }

// Words takes the runs of shortest to longest words for terms, which suits documents. A word is a run of letters,
// marks, digits and underscores, or one Han or Hiragana character. [Fit], [NewHashing], [NewIndex], [Groups] and the
// Match functions take it.
func Words(shortest, longest int) lacuna.Option { return gramsKey.Set(grams{words, shortest, longest}) }

// Tokenizer has split cut each folded string into words, and implies Words(1, 1) unless [Words] is given. It is
// called from many goroutines at once. [Load], [OpenIndex] and [UpdateIndex] take it, as does whatever takes [Words].
func Tokenizer(split func(folded string) []string) lacuna.Option { return splitKey.Set(split) }

// Unpadded adds no space around a string before [Chars] cuts it. [Fit], [NewHashing], [NewIndex], [Groups] and the
// Match functions take it.
func Unpadded() lacuna.Option { return unpaddedKey.Set(true) }

// KeepCase turns off Unicode's case folding, by which "Straße" is "STRASSE". [Fit], [NewHashing], [NewIndex],
// [Groups] and the Match functions take it.
func KeepCase() lacuna.Option { return keepCaseKey.Set(true) }

// KeepAccents turns off the removal of accents, of strokes as in "ø", and of Hebrew and Arabic vowel points, and the
// plain spelling of forms such as "ﬁ" and "Ａ". The marks that other scripts spell with are always kept. [Fit],
// [NewHashing], [NewIndex], [Groups] and the Match functions take it.
func KeepAccents() lacuna.Option { return keepAccentsKey.Set(true) }

// KeepSpaces turns off the trimming of white space, and its shortening to one space. [Fit], [NewHashing], [NewIndex],
// [Groups] and the Match functions take it.
func KeepSpaces() lacuna.Option { return keepSpacesKey.Set(true) }

// FoldLookalikes makes spellings equal that a reader cannot tell apart. It drops what is not seen, such as soft
// hyphens, zero-width and direction marks and tatweel, and leaves one kind each of apostrophe, quote and dash. Unless
// [KeepAccents] is given, it spells letters such as "œ", "æ" and "ð" in ASCII. [Fit] and [NewHashing] take it;
// [NewIndex], [Groups] and the Match functions always fold so.
func FoldLookalikes() lacuna.Option { return lookalikesKey.Set(true) }

// SplitUnspaced has [Words] take each two neighbouring letters for a word in the scripts that are written without
// spaces, such as Thai, Khmer and Katakana, where a whole phrase would otherwise be one. [Fit] and [NewHashing] take
// it; [NewIndex], [Groups] and the Match functions always split so.
func SplitUnspaced() lacuna.Option { return unspacedKey.Set(true) }

// Language reduces each word to its stem by the Snowball algorithm for one of the [Languages], so that "indexing"
// meets "indexes". For "english" it also drops "'s" and some ninety [StopWords]. The empty name is no language.
//
// It implies [FoldLookalikes], [SplitUnspaced], and Words(1, 1) unless [Words] is given. The other languages' rules
// read accents, which are therefore removed from the stem and not before. Whatever takes [Words] takes it.
func Language(name string) lacuna.Option { return languageKey.Set(strings.ToLower(name)) }

// StopWords drops the given words, in place of a [Language]'s own; with none, all words are kept. They are folded
// like the text, and dropped before stems and n-grams are made, so they add nothing to a string's length. It implies
// Words(1, 1) unless [Words] is given. Whatever takes [Words] takes it.
func StopWords(words ...string) lacuna.Option { return stopWordsKey.Set(slices.Clone(words)) }

// TFIDF weighs a term by its count and its rarity. It is the default. [Fit] and [NewHashing] take it.
func TFIDF() lacuna.Option { return weightsKey.Set(weights{Kind: tfidf}) }

// Counts weighs a term by its count alone. [Fit] and [NewHashing] take it.
func Counts() lacuna.Option { return weightsKey.Set(weights{Kind: counts}) }

// BM25 weighs terms so that a row's dot product with a [Vectorizer.Query] is its Okapi BM25 score. The usual k1 is
// 1.2, and the usual b 0.75. [Fit] and [NewIndex] take it.
func BM25(k1, b float64) lacuna.Option { return weightsKey.Set(weights{bm25, k1, b}) }

// MinDocuments leaves a term unknown unless at least n of the fitted strings have it. [Fit], [Groups] and the
// Match functions take it.
func MinDocuments(n int) lacuna.Option { return minDocumentsKey.Set(n) }

// MaxDocumentShare makes a stop word of each term that more than the given share of the fitted strings have: it
// gets no column, and no part in a TF-IDF row's length. [Fit], [Groups] and the Match functions take it.
func MaxDocumentShare(share float64) lacuna.Option { return maxShareKey.Set(share) }

// DropUnknown scales TF-IDF rows to length 1 by their known terms alone, as scikit-learn does. [Fit] and
// [NewHashing] take it.
func DropUnknown() lacuna.Option { return dropUnknownKey.Set(true) }

// MinSimilarity has [Match] and [MatchSelf] leave out the strings whose similarity is below threshold. Their
// Blocks forms take it too.
func MinSimilarity(threshold float64) lacuna.Option { return minSimilarityKey.Set(threshold) }

func settingsOf(opts []lacuna.Option) (settings, error) {
	s := settings{
		Grams: grams{chars, 3, 3}, Weights: weightsKey.Get(opts, weights{Kind: tfidf}),
		Unpadded: unpaddedKey.Get(opts, false), DropUnknown: dropUnknownKey.Get(opts, false),
		KeepCase: keepCaseKey.Get(opts, false), KeepAccents: keepAccentsKey.Get(opts, false),
		KeepSpaces: keepSpacesKey.Get(opts, false), split: splitKey.Get(opts, nil),
		Language: languageKey.Get(opts, ""),
	}
	s.Lookalikes, s.Unspaced = lookalikesKey.Get(opts, s.Language != ""), unspacedKey.Get(opts, s.Language != "")
	if s.Language == english {
		s.DroppedWords = englishStopWords
	}
	if s.DroppedWords = stopWordsKey.Get(opts, s.DroppedWords); s.split != nil || s.analysesWords() {
		s.Grams = grams{words, 1, 1}
	}
	if s.Grams = gramsKey.Get(opts, s.Grams); s.split != nil {
		if s.Grams.Unit == chars {
			return s, fault.Errorf(fault.Invalid, "a tokeniser makes words, so it does not go with text.Chars")
		}
		s.Grams.Unit = tokens
	}
	return s, s.check()
}

func (s *settings) check() error {
	switch g, w := s.Grams, s.Weights; {
	case g.Unit != chars && g.Unit != words && g.Unit != tokens:
		return fault.Errorf(fault.Invalid, "%.40q is not a unit of n-grams", g.Unit)
	case g.Min < 1 || g.Max < g.Min:
		return fault.Errorf(fault.Invalid, "n-grams need 1 ≤ shortest ≤ longest, not %d and %d", g.Min, g.Max)
	case s.Language != "" && stemmers[s.Language] == nil:
		return fault.Errorf(fault.Invalid, "%.40q is not a known language: they are %s", s.Language,
			strings.Join(Languages(), ", "))
	case s.analysesWords() && g.Unit == chars:
		return fault.Errorf(fault.Invalid, "stems and stop words are words, so they do not go with text.Chars")
	case s.Language != "" && s.KeepCase:
		return fault.Errorf(fault.Invalid, "stems are found in lower case, so a language does not go with text.KeepCase")
	case w.Kind != tfidf && w.Kind != counts && w.Kind != bm25:
		return fault.Errorf(fault.Invalid, "%.40q is not a kind of weights", w.Kind)
	case !isShare(w.B) || w.K1 < 0 || math.IsNaN(w.K1) || math.IsInf(w.K1, 0):
		return fault.Errorf(fault.Invalid, "BM25 needs a finite k1 ≥ 0 and 0 ≤ b ≤ 1, not %v and %v", w.K1, w.B)
	}
	return nil
}

// analysesWords reports whether words are stemmed or dropped.
func (s *settings) analysesWords() bool { return s.Language != "" || len(s.DroppedWords) > 0 }

func isShare(x float64) bool { return 0 <= x && x <= 1 }

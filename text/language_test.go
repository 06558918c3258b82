package text_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/text"
)

func termsOf(t *testing.T, s string, opts ...lacuna.Option) string {
	t.Helper()
	v, _ := fit(t, []string{s}, opts...)
	return strings.Join(v.Terms(), "|")
}

func TestStemsAndStopWords(t *testing.T) {
	english := text.Language("English")
	for _, c := range []struct {
		text string
		opts options
		want string
	}{
		{"The miller’s dogs were RUNNING; T cells", options{english}, "cell|dog|miller|run|t"},
		{"résumés resume O'Shea 's", options{english}, "o|resum|s|shea"},
		{"state of the arts", options{english, text.Words(2, 2)}, "state art"},
		{"the dogs", options{english, text.StopWords()}, "dog|the"},
		{"the dogs dog", options{english, text.StopWords("DOGS")}, "dog|the"},
		{"Été à Paris", options{text.StopWords("ete", "À")}, "paris"},
		{"dogs-the-cats", options{english, text.Tokenizer(func(s string) []string { return strings.Split(s, "-") })}, "cat|dog"},
		{"the dogs", options{text.Language(""), text.Words(1, 1)}, "dogs|the"},
		{"Häuser HAUSES", options{text.Language("german")}, "haus"},
		{"aimée aimées aimer", options{text.Language("french")}, "aim"},
		{"новый новая НОВОЙ", options{text.Language("russian")}, "нов"},
		{"KİTAPLARI kitaplar", options{text.Language("turkish")}, "kitap"},
		{"lucrați lucraţi", options{text.Language("romanian")}, "lucr"},
		{"træerne", options{text.Language("danish")}, "traeern"},
	} {
		if got := termsOf(t, c.text, c.opts...); got != c.want {
			t.Errorf("%q has the terms %q, want %q", c.text, got, c.want)
		}
	}
	for cause, opts := range map[string]options{
		"dutch, english": {text.Language("klingon")}, "text.Chars": {english, text.Chars(3, 3)},
		"text.KeepCase": {english, text.KeepCase()},
	} {
		if _, err := text.NewHashing[float32](8, opts...); !errors.Is(err, lacuna.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error that says %s", err, cause)
		}
	}
}

func TestStemsOutlastWhatIsRemembered(t *testing.T) {
	const n = 140_000
	var words strings.Builder
	for i := range n {
		fmt.Fprintf(&words, "%d dogs ", i)
	}
	v, rows := fit(t, []string{words.String() + strings.Repeat("y", 1<<20)}, text.Language("english"), text.Counts())
	if got := byTerm(v, rows)[0]; len(got) != n+2 || got["dog"] != n || got["139999"] != 1 {
		t.Errorf("got %d terms, and %v dogs", len(got), got["dog"])
	}
}

func TestAnyWordHasAStem(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, letters := range []string{"aeinsrtylé'ıüğ", "аяийнвосьё", "الوبكةنيأ\u064e", "கள்ினைுவத", "aя東ـ\u0301ﷺ\xff"} {
		texts := make([]string, 300)
		for i := range texts {
			for chars := []rune(letters); len(texts[i]) == 0 || random.IntN(7) > 0; {
				texts[i] += string(chars[random.IntN(len(chars))])
			}
		}
		for _, language := range text.Languages() {
			v, _ := fit(t, texts, text.Language(language))
			for _, term := range v.Terms() {
				if term == "" || !utf8.ValidString(term) {
					t.Errorf("%s has the term %q", language, term)
				}
			}
		}
	}
}

func TestLookalikesAreEqualOnlyOnRequest(t *testing.T) {
	for odd, plain := range map[string]string{
		"Hafen\u00adamt": "hafenamt", "\u200eNorth\u200b\u2060gate\ufeff\u202c": "northgate", "葛\U000e0100城\ufe0f": "葛城",
		"مكت\u0640\u0640بة": "مكتبة", "علی ک۴": "علي ك٤", "ŒUF Ǣ Þórður Ɗan": "oeuf ae thordur dan",
		"a’b´cʼd｀e ŉ": "a'b'c'd'e 'n", "o`neil": "o'neil", "„a“ «b» 5″": `"a" "b" 5"`, "a‑b–c—d−e": "a-b-c-d-e", "½": "1/2",
	} {
		if got, want := termsOf(t, odd, text.FoldLookalikes()), termsOf(t, plain); got != want {
			t.Errorf("%q has the terms %q, want %q", odd, got, want)
		}
		if termsOf(t, odd) == termsOf(t, plain) {
			t.Errorf("%q is folded anew without the option", odd)
		}
		if hits := must(text.Match(t.Context(), []string{odd}, []string{plain}, 1))[0]; len(hits) != 1 || hits[0].Similarity != 1 {
			t.Errorf("%q matches %q as %v", odd, plain, hits)
		}
	}
	whole := text.Tokenizer(func(s string) []string { return []string{s} })
	if got := termsOf(t, "Cœur–é\u00ad", whole, text.FoldLookalikes(), text.KeepAccents()); got != "cœur-é" {
		t.Errorf("with its accents, got %q", got)
	}
	if got := termsOf(t, "Æsir", whole, text.FoldLookalikes(), text.KeepCase()); got != "AEsir" {
		t.Errorf("with its case, got %q", got)
	}
}

func TestUnspacedScriptsAreCutIntoPairs(t *testing.T) {
	for s, want := range map[string]string{
		"東京タワー": "タワ|ワー|京|東", "ร้านA4": "a4|ร้า|าน", "xก ๒๕": "x|ก|๒๕", "서울 हिन्दी": "हिन्दी|서울",
	} {
		if got := termsOf(t, s, text.Words(1, 1), text.SplitUnspaced()); got != want {
			t.Errorf("%q has the terms %q, want %q", s, got, want)
		}
	}
}

// Users have files like this one: it must never be edited to make a test pass.
const version2 = "testdata/vocabulary-2.json"

func TestVersion2IsOnlyForNewSettings(t *testing.T) {
	for _, c := range []struct {
		option  lacuna.Option
		version int
	}{
		{text.Words(1, 1), 1}, {text.StopWords(), 1}, {text.StopWords("a"), 2}, {text.Language("dutch"), 2},
		{text.FoldLookalikes(), 2}, {text.SplitUnspaced(), 2},
	} {
		var file bytes.Buffer
		if err := must(text.NewHashing[float32](8, c.option)).Save(&file); err != nil ||
			!strings.Contains(file.String(), fmt.Sprintf(`"version":%d`, c.version)) {
			t.Errorf("got %s and %v, want version %d", &file, err, c.version)
		}
	}
	v := must(text.Load[float64](bytes.NewReader(must(os.ReadFile(version2)))))
	got := byTerm(v, must(v.Transform(t.Context(), []string{"The Œuvres of タワー, run\u00adning"})))
	wantWeights(t, version2, got[0], map[string]float64{"oeuvr": 1, "of": 1, "run": 1, "タワ": 1})
}

func BenchmarkFitEnglish(b *testing.B) {
	texts := strings.Split(string(must(os.ReadFile("../docs/architecture.md"))), "\n")
	for range 6 {
		texts = append(texts, texts...)
	}
	b.SetBytes(int64(len(strings.Join(texts, " "))))
	for b.Loop() {
		if _, _, err := text.Fit[float32](b.Context(), texts, text.Language("english")); err != nil {
			b.Fatal(err)
		}
	}
}

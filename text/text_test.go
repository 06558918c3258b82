package text_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/text"
)

type options = []lacuna.Option

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func fit(t *testing.T, texts []string, opts ...lacuna.Option) (*text.Vectorizer[float64], *sparse.Compressed[float64]) {
	t.Helper()
	v, rows, err := text.Fit[float64](t.Context(), texts, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return v, rows
}

// byTerm returns each row's weights under their terms.
func byTerm(v *text.Vectorizer[float64], m *sparse.Compressed[float64]) []map[string]float64 {
	rows, terms := make([]map[string]float64, m.Shape()[0]), v.Terms()
	for i := range rows {
		rows[i] = map[string]float64{}
	}
	for at, value := range m.All() {
		rows[at[0]][terms[at[1]]] = value
	}
	return rows
}

func wantWeights(t *testing.T, what string, got, want map[string]float64) {
	t.Helper()
	if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// randomTexts draws from a few letters, of one to four bytes, so that terms repeat.
func randomTexts(random *rand.Rand, n, longest int) []string {
	letters, texts := []rune("aabbc  я東𐐨"), make([]string, n)
	for i := range texts {
		for range random.IntN(longest + 1) {
			texts[i] += string(letters[random.IntN(len(letters))])
		}
	}
	return texts
}

func TestTerms(t *testing.T) {
	whole := text.Tokenizer(func(s string) []string { return []string{s} })
	for _, c := range []struct {
		text string
		opts options
		want string
	}{
		{"Oslo", nil, " os|lo |osl|slo"},
		{"a", nil, " a "},
		{" \t", nil, ""},
		{"東京", nil, " 東京|東京 "},
		{"abc", options{text.Chars(1, math.MaxInt), text.Unpadded()}, "a|ab|abc|b|bc|c"},
		{"It's 4_x, São!", options{text.Words(1, 2)}, "4_x|4_x sao|it|it s|s|s 4_x|sao"},
		{"東京タワー हिन्दी", options{text.Words(1, 1)}, "हिन्दी|タワー|京|東"},
		{"A-b--C", options{text.Tokenizer(func(s string) []string { return strings.Split(s, "-") }), text.Words(2, 2)},
			"a b|b c"},
		{"\u00a0Łódź \t\u3000ＳＴＲAßE\n", options{whole}, "lodz strasse"},
		{"İzmir ΟΔΌΣ οδός", options{whole}, "izmir οδοσ οδοσ"},
		{"서울 ｶﾞ น้ำ", options{whole, text.KeepAccents()}, "서울 ｶﾞ น้ำ"},
		{"서울 ｶﾞ שָׁלוֹם", options{whole}, "서울 ガ שלום"},
		{"Cafe\u0301 ÉTÉ", options{whole, text.KeepAccents()}, "caf\u00e9 été"},
		{"Café ØL", options{whole, text.KeepCase()}, "Cafe OL"},
		{" a \tB", options{whole, text.KeepSpaces()}, " a \tb"},
		{"a\xffb\x00", options{whole}, "a\ufffdb\x00"},
	} {
		if v, _ := fit(t, []string{c.text}, c.opts...); strings.Join(v.Terms(), "|") != c.want {
			t.Errorf("%q has the terms %q, want %q", c.text, v.Terms(), c.want)
		}
	}
}

func TestWeightsFollowTheirDefinitions(t *testing.T) {
	texts := randomTexts(rand.New(rand.NewPCG(1, 1)), 1500, 14) // several tasks
	counts, documents, lengths, total := make([]map[string]float64, len(texts)), map[string]float64{},
		make([]float64, len(texts)), 0.0
	for i, s := range texts {
		counts[i] = map[string]float64{}
		for chars, n := []rune(s), 2; n <= 4; n++ {
			for at := 0; at+n <= len(chars); at++ {
				counts[i][string(chars[at:at+n])]++
				lengths[i]++
			}
		}
		for term := range counts[i] {
			documents[term]++
		}
		total += lengths[i]
	}
	n := float64(len(texts))
	for name, c := range map[string]struct {
		option lacuna.Option
		weight func(count, documents, length float64) float64
	}{
		"counts": {text.Counts(), func(c, _, _ float64) float64 { return c }},
		"tfidf":  {text.TFIDF(), func(c, d, _ float64) float64 { return c * (1 + math.Log((1+n)/(1+d))) }},
		"bm25": {text.BM25(1.5, 0.5), func(c, d, length float64) float64 {
			return math.Log(1+(n-d+0.5)/(d+0.5)) * c * 2.5 / (c + 1.5*(0.5+0.5*length/(total/n)))
		}},
	} {
		opts := options{c.option, text.Chars(2, 4), text.Unpadded(), text.KeepSpaces()}
		v, rows := fit(t, texts, opts...)
		for i, got := range byTerm(v, rows) {
			want, norm := map[string]float64{}, 0.0
			for term, count := range counts[i] {
				want[term] = c.weight(count, documents[term], lengths[i])
				norm = math.Hypot(norm, want[term])
			}
			for term := range want {
				if name == "tfidf" {
					want[term] /= norm
				}
			}
			wantWeights(t, name+" of "+texts[i], got, want)
		}
		_, serial := fit(t, texts, append(opts, lacuna.Threads(1))...)
		for _, again := range []*sparse.Compressed[float64]{serial, must(v.Transform(t.Context(), texts))} {
			if !must(sparse.Equal(t.Context(), rows, again)) || !slices.IsSorted(v.Terms()) {
				t.Errorf("%s: the rows depend on how they were made", name)
			}
		}
	}
}

func TestCitiesGetTheWeightsOfScikitLearn(t *testing.T) {
	want := must(format.ReadMatrix[float64](t.Context(), "../data/cities.npz"))
	_, got := fit(t, must(format.ReadStrings(t.Context(), "../data/cities.txt")).Texts, text.KeepAccents())
	if !must(sparse.AllClose(t.Context(), got, want, 1e-6, 0)) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnknownTermsCountInTheLength(t *testing.T) {
	texts := []string{"the paris", "the paris", "the rome"}
	paris, unknown := 1+math.Log(4.0/3), 1+math.Log(4)
	for query, c := range map[string]struct {
		opts options
		want float64
	}{
		"paris xqzv xqzv": {nil, paris / math.Hypot(paris, 2*unknown)},
		"paris xqzv":      {options{text.DropUnknown()}, 1},
		"paris rome":      {options{text.MinDocuments(2)}, paris / math.Hypot(paris, unknown)},
		"the paris":       {options{text.MaxDocumentShare(0.7)}, 1},
	} {
		v, _ := fit(t, texts, append(c.opts, text.Words(1, 1))...)
		got := byTerm(v, must(v.Transform(t.Context(), []string{query})))
		wantWeights(t, query, got[0], map[string]float64{"paris": c.want})
	}
}

func TestQueryIsARowOfQueriesOnAnyGoroutine(t *testing.T) {
	texts := append(randomTexts(rand.New(rand.NewPCG(2, 2)), 100, 12), strings.Repeat("abc я", 200_000))
	tfidf, _ := fit(t, texts[:20])
	bm25, _ := fit(t, texts[:20], text.BM25(1.2, 0.75))
	var running sync.WaitGroup
	for _, v := range []*text.Vectorizer[float64]{tfidf, tfidf, bm25, must(text.NewHashing[float64](7))} {
		running.Go(func() {
			want, entries := must(v.Queries(t.Context(), texts)), 0
			for i, s := range texts {
				columns, values, err := v.Query(s)
				for e, column := range columns {
					if values[e] != want.At(i, column) || v == bm25 && values[e] != math.Round(values[e]) {
						t.Errorf("query %d has %v in column %d, and its row %v", i, values[e], column, want.At(i, column))
					}
				}
				if entries += len(columns); err != nil {
					t.Error(err)
				}
			}
			if entries != want.NNZ() {
				t.Errorf("the queries have %d entries, want %d", entries, want.NNZ())
			}
		})
	}
	running.Wait()
}

func TestHashesNeverChange(t *testing.T) {
	// FNV-1a of "a" is 0xaf63dc4c8601ec8c.
	for width, column := range map[int]int{1 << 32: 0xaf63dc4c ^ 0x8601ec8c, 1: 0} {
		v := must(text.NewHashing[float64](width, text.Words(1, 1), text.Counts()))
		if rows := must(v.Transform(t.Context(), []string{"", "A a"})); rows.At(1, column) != 2 || rows.NNZ() != 1 {
			t.Errorf("width %d: got %v", width, rows)
		}
	}
	if _, values, _ := must(text.NewHashing[float64](1)).Query("collisions"); !slices.Equal(values, []float64{1}) {
		t.Errorf("terms that share a column have the weights %v, want one of 1", values)
	}
}

func TestBadArguments(t *testing.T) {
	errorOf := func(_ any, err error) error { return err }
	fitting := func(ctx context.Context, opts ...lacuna.Option) error {
		_, _, err := text.Fit[float32](ctx, []string{strings.Repeat("abcdefgh", 9000)}, opts...)
		return err
	}
	ctx := t.Context()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for i, c := range []struct{ got, want error }{
		{fitting(ctx, text.Chars(0, 3)), lacuna.ErrInvalid},
		{fitting(ctx, text.Words(2, 1)), lacuna.ErrInvalid},
		{fitting(ctx, text.BM25(math.NaN(), 0)), lacuna.ErrInvalid},
		{fitting(ctx, text.MaxDocumentShare(2)), lacuna.ErrInvalid},
		{fitting(ctx, text.Chars(3, 3), text.Tokenizer(strings.Fields)), lacuna.ErrInvalid},
		{fitting(ctx, lacuna.MemoryLimit(1000)), lacuna.ErrTooLarge},
		{fitting(cancelled), context.Canceled},
		{errorOf(text.NewHashing[float32](0)), lacuna.ErrInvalid},
		{errorOf(text.NewHashing[float32](8, text.BM25(1, 1))), lacuna.ErrInvalid},
		{errorOf(text.MatchSelf(ctx, nil, 0)), lacuna.ErrInvalid},
		{errorOf(text.Match(ctx, nil, nil, 1, text.MinSimilarity(80))), lacuna.ErrInvalid},
		{errorOf(text.Groups(ctx, nil, math.NaN())), lacuna.ErrInvalid},
	} {
		if !errors.Is(c.got, c.want) || !strings.HasPrefix(fmt.Sprint(c.got), "text.") {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

package text_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/text"
)

// Users have files like this one: it must never be edited to make a test pass.
const version1 = "testdata/vocabulary-1.json"

func TestVersion1StillOpens(t *testing.T) {
	v := must(text.Load[float64](bytes.NewReader(must(os.ReadFile(version1)))))
	cafe, paris, unknown := 1+math.Log(2), 1+math.Log(4.0/3), 1+math.Log(4)
	length := math.Sqrt(cafe*cafe + paris*paris + unknown*unknown)
	got := byTerm(v, must(v.Transform(t.Context(), []string{"The CAFÉ of Paris"})))
	wantWeights(t, version1, got[0], map[string]float64{"café": cafe / length, "paris": paris / length})
}

func TestALoadedVocabularyGivesTheSameRows(t *testing.T) {
	texts := append([]string{"Ä\xff\x00 <b>"}, randomTexts(rand.New(rand.NewPCG(3, 3)), 60, 12)...)
	same := func(v *text.Vectorizer[float64], opts ...lacuna.Option) {
		var file bytes.Buffer
		if err := v.Save(&file); err != nil {
			t.Fatal(err)
		}
		loaded := must(text.Load[float64](bytes.NewReader(file.Bytes()), opts...))
		if !must(sparse.Equal(t.Context(), must(v.Transform(t.Context(), texts)),
			must(loaded.Transform(t.Context(), texts)))) {
			t.Errorf("the rows differ after loading %.300s", &file)
		}
	}
	for _, opts := range []options{
		nil,
		{text.MinDocuments(99)},
		{text.Words(1, 2), text.BM25(1.2, 0.75), text.KeepCase()},
		{text.Chars(1, 2), text.MaxDocumentShare(0.3), text.MinDocuments(2), text.KeepSpaces(), text.Unpadded()},
		{text.DropUnknown(), text.KeepAccents()},
		{text.Language("russian"), text.StopWords("a", "Я"), text.Words(1, 2)},
	} {
		v, _ := fit(t, texts[:30], opts...)
		same(v)
	}
	v, _ := fit(t, texts[:30], text.Tokenizer(strings.Fields))
	same(v, text.Tokenizer(strings.Fields))
	same(must(text.NewHashing[float64](1<<32, text.Counts())))
}

func TestABadVocabularyIsRefusedWithItsCause(t *testing.T) {
	good := string(must(os.ReadFile(version1)))
	with := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for _, c := range []struct {
		file  string
		kind  error
		cause string
	}{
		{"", lacuna.ErrMalformed, "empty"},
		{"\n" + good[:90], lacuna.ErrMalformed, "line 2"},
		{"[]", lacuna.ErrMalformed, "not a saved vocabulary"},
		{`{"terms":7,"format":"lacuna-vocabulary","version":3}`, lacuna.ErrUnsupported, "version 3"},
		{with("[1,2,1]", "[1,2]"), lacuna.ErrMalformed, "3 terms but 2 counts"},
		{with("[1,2,1]", "[1,2,4]"), lacuna.ErrMalformed, "3 strings"},
		{with("rome", "paris"), lacuna.ErrMalformed, `"paris" twice`},
		{with(`"min":1`, `"min":0`), lacuna.ErrMalformed, "n-grams"},
		{with(`"words"`, `"tokens"`), lacuna.ErrInvalid, "text.Tokenizer"},
	} {
		if _, err := text.Load[float32](strings.NewReader(c.file)); !errors.Is(err, c.kind) ||
			!strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("got %v, want %v that says %s", err, c.kind, c.cause)
		}
	}
}

package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// The version must rise with any change in the fields, or in the terms and
// weights that a string gets. Every older version must stay readable.
const formatName, formatVersion = "lacuna-vocabulary", 2

// version returns the oldest version that holds the settings, so that older programs read what they can.
func (s *settings) version() int {
	if s.Lookalikes || s.Unspaced || s.analysesWords() {
		return 2
	}
	return 1
}

// header is the part of a saved vocabulary that all versions share.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// saved holds counts and not weights, which are exact in any element type.
type saved struct {
	header
	settings
	HashedColumns int      `json:"hashed_columns,omitempty"`
	Fitted        int      `json:"fitted"`
	Length        int      `json:"length"`
	Terms         []string `json:"terms"`
	Documents     []int    `json:"documents"`
	StopWords     []string `json:"stop_words"`
}

// Save writes the vocabulary and its options as JSON, with a format version.
// Later versions of Lacuna will read it.
func (z *Vectorizer[T]) Save(w io.Writer) error {
	v := &z.vocabulary
	file := saved{header: header{formatName, v.version()}, settings: v.settings, Fitted: v.fitted, Length: v.length}
	if v.hashing {
		file.HashedColumns = v.width
	} else {
		file.Terms, file.Documents, file.StopWords = z.Terms(), v.documents, v.decode(v.width, v.terms.len())
	}
	return fault.In("text.Vectorizer.Save", json.NewEncoder(w).Encode(file))
}

// decode returns the terms from one number up to another.
func (v *vocabulary) decode(from, to int) []string {
	terms := make([]string, to-from)
	for i := range terms {
		terms[i] = string(v.terms.term(from + i))
	}
	return terms
}

// Load reads what [Vectorizer.Save] wrote, for either element type. A function
// cannot be saved, so a [Tokenizer] must be given again. A newer format is
// lacuna.ErrUnsupported.
func Load[T tensor.Float](r io.Reader, opts ...lacuna.Option) (*Vectorizer[T], error) {
	c, z := call.Plain("text.Load", opts), &Vectorizer[T]{}
	file, err := decode(r)
	if err != nil {
		return nil, c.Wrap(err)
	}
	if err := file.check(); err != nil {
		return nil, c.Errorf(fault.Malformed, "the vocabulary is damaged: %s", err.Error())
	}
	if file.split = splitKey.Get(opts, nil); file.split == nil && file.Grams.Unit == tokens {
		return nil, c.Errorf(fault.Invalid, "the vocabulary was made with a tokeniser: give it again with text.Tokenizer")
	}
	v := &z.vocabulary
	*v = vocabulary{
		settings: file.settings, width: len(file.Terms), documents: file.Documents, fitted: file.Fitted,
		length: file.Length,
	}
	if file.HashedColumns > 0 {
		v.width, v.hashing = file.HashedColumns, true
		return z, nil
	}
	for i, term := range slices.Concat(file.Terms, file.StopWords) {
		if number, err := v.terms.add(&c, []byte(term)); err != nil {
			return nil, err
		} else if number != i {
			return nil, c.Errorf(fault.Malformed, "the vocabulary is damaged: it has the term %s twice",
				textio.Quote(term))
		}
	}
	if err := v.rate(c); err != nil {
		return nil, err
	}
	return z, nil
}

func decode(r io.Reader) (file saved, err error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return file, err
	}
	// A field of the wrong type stops nothing, so a newer file still tells its version.
	err = json.Unmarshal(data, &file)
	broken, isBroken := errors.AsType[*json.SyntaxError](err)
	switch {
	case len(data) == 0:
		return file, textio.Errorf("the vocabulary file is empty")
	case isBroken:
		line := 1 + bytes.Count(data[:broken.Offset], []byte{'\n'})
		return file, textio.OnLine(line, textio.Errorf("the vocabulary is not whole JSON: %s", broken.Error()))
	case file.Format != formatName || file.Version < 1:
		return file, textio.Errorf("this is not a saved vocabulary: it lacks the format %q and a version", formatName)
	case file.Version > formatVersion:
		return file, fault.Errorf(fault.Unsupported,
			"the vocabulary has format version %d, and this Lacuna reads up to %d: upgrade it", file.Version,
			formatVersion)
	case err != nil:
		return file, textio.Errorf("the vocabulary is damaged: %s", err.Error())
	}
	return file, nil
}

func (f *saved) check() error {
	switch {
	case len(f.Terms) != len(f.Documents):
		return textio.Errorf("it has %d terms but %d counts", len(f.Terms), len(f.Documents))
	case f.Fitted < 0 || f.Length < len(f.Terms) ||
		slices.ContainsFunc(f.Documents, func(n int) bool { return n < 1 || n > f.Fitted }):
		return textio.Errorf("its counts cannot be those of %d strings", f.Fitted)
	case f.HashedColumns < 0 || f.HashedColumns > mostHashedColumns || f.HashedColumns > 0 && f.Weights.Kind == bm25:
		return textio.Errorf("it cannot have %s weights in %d hashed columns", f.Weights.Kind, f.HashedColumns)
	}
	return f.settings.check()
}

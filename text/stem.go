package text

import (
	"github.com/blevesearch/snowballstem"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

const (
	// A longer run of letters is no word of any language, and Snowball's time grows with its square.
	longestStemmed = 128
	// The words that a stemmer remembers. The frequent ones are back soon after it forgets them.
	mostRemembered = 1 << 17
)

// A stemmer turns folded words into terms. Stemming takes many times as long as
// a look-up, so it remembers the term of each word.
type stemmer struct {
	c     call.Call
	stem  func(*snowballstem.Env) bool // or nil
	env   snowballstem.Env
	plain folder // which removes the accents that were left for stem
	stop  map[string]bool

	words dictionary
	terms []byte   // of the words, end to end
	ends  []uint32 // of each word's term, after a first 0
}

func newStemmer(s *settings) *stemmer {
	m := &stemmer{c: call.Plain("text.Language", nil), stem: stemmers[s.Language], stop: map[string]bool{}, ends: []uint32{0}}
	m.plain.settings = &settings{KeepCase: s.KeepCase, KeepAccents: s.KeepAccents, Lookalikes: s.Lookalikes}
	for _, word := range s.DroppedWords {
		folded, _ := m.plain.fold(word)
		m.stop[string(folded)] = true
	}
	return m
}

// term returns a word's term, which is empty for a stop word. It is valid until the next call.
func (m *stemmer) term(word []byte) []byte {
	if number, ok := m.words.find(word); ok {
		return m.terms[m.ends[number]:m.ends[number+1]]
	}
	term := m.derive(string(word))
	if len(word) > longestStemmed {
		return term
	}
	if m.words.len() == mostRemembered {
		m.words.reset()
		m.terms, m.ends = m.terms[:0], m.ends[:1]
	}
	if _, err := m.words.add(&m.c, word); err == nil { // Without memory, it is only slower.
		m.terms = append(m.terms, term...)
		m.ends = append(m.ends, uint32(len(m.terms)))
	}
	return term
}

func (m *stemmer) derive(word string) []byte {
	term, _ := m.plain.fold(word)
	if m.stop[string(term)] {
		return nil
	}
	if m.stem == nil || len(word) > longestStemmed {
		return term
	}
	m.env.SetCurrent(word)
	if m.stem(&m.env); m.env.Current() != "" {
		term, _ = m.plain.fold(m.env.Current())
	}
	return term
}

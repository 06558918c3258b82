package text

import (
	"bytes"
	"hash/fnv"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/okapi"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A vocabulary gives terms their columns and their weights. It never changes
// once it is made.
type vocabulary struct {
	settings
	width   int
	hashing bool // if so, the fields below are empty

	terms     dictionary // a term for each column, and then the stop words
	documents []int      // for each column, the fitted strings that have its term
	fitted    int        // the number of those strings
	length    int        // their terms, repeats included
	rarities  []float64  // for each column, its inverse document frequency
}

// What stands for the column of a term that has none.
const (
	unknown  = -1
	stopWord = -2
)

// learn takes the terms that from least to most of the counted strings have.
func (v *vocabulary) learn(c call.Call, all *census, least int, most float64) error {
	seen, documents, err := all.merge(c)
	if err != nil {
		return err
	}
	order, err := call.Make[int](c, seen.len())
	if err != nil {
		return err
	}
	order = order[:0]
	var stopWords []int
	for term, n := range documents {
		if float64(n) > most {
			stopWords = append(stopWords, term)
		} else if n >= least {
			order = append(order, term)
		}
	}
	v.width, order = len(order), append(order, stopWords...)
	for _, terms := range [][]int{order[:v.width], order[v.width:]} {
		slices.SortFunc(terms, func(a, b int) int { return bytes.Compare(seen.term(a), seen.term(b)) })
	}
	for column, term := range order {
		if _, err := v.terms.add(&c, seen.term(term)); err != nil {
			return err
		}
		order[column] = documents[term]
	}
	v.documents = order[:v.width]
	for _, w := range all.counters {
		v.length += w.length
	}
	return v.rate(c)
}

// merge returns the terms of all threads, and how many strings have each.
func (all *census) merge(c call.Call) (seen *dictionary, documents []int, err error) {
	seen = &dictionary{}
	for _, w := range all.counters {
		if documents, err = call.Grow(c, documents, len(w.tallies)); err != nil {
			return nil, nil, err
		}
		for own, t := range w.tallies {
			term, err := seen.add(&c, w.terms.term(own))
			if err != nil {
				return nil, nil, err
			}
			if term == len(documents) {
				documents = append(documents, 0)
			}
			documents[term] += t.documents
		}
	}
	return seen, documents, nil
}

// rate fills in the rarities.
func (v *vocabulary) rate(c call.Call) (err error) {
	v.rarities, err = call.Make[float64](c, v.width)
	for column := range v.rarities {
		v.rarities[column] = v.rarity(v.documents[column])
	}
	return err
}

func (v *vocabulary) rarity(documents int) float64 {
	if v.Weights.Kind == bm25 {
		return okapi.Rarity(v.fitted, documents)
	}
	return 1 + math.Log(float64(1+v.fitted)/float64(1+documents))
}

// translate gives each of a counter's terms its column.
func (v *vocabulary) translate(c call.Call, w *counter) (err error) {
	if w.columns, err = call.Grow(c, w.columns[:0], w.terms.len()); err != nil {
		return err
	}
	for term := range w.terms.len() {
		w.columns = append(w.columns, v.column(w.terms.term(term)))
	}
	return nil
}

func (v *vocabulary) column(term []byte) int {
	if v.hashing {
		h := fnv.New64a()
		h.Write(term)
		sum := h.Sum64()
		return int((sum ^ sum>>32) % uint64(v.width))
	}
	switch column, ok := v.terms.find(term); {
	case !ok:
		return unknown
	case column >= v.width:
		return stopWord
	default:
		return column
	}
}

package text

import (
	"math"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// An entry is a term's number, or later its column, above its count in one string.
// Entries therefore sort by column.
type entry uint64

func newEntry(term, count int) entry { return entry(term)<<32 | entry(count) }

func (e entry) term() int  { return int(e >> 32) }
func (e entry) count() int { return int(uint32(e)) }

// A counter counts the terms of strings. Each thread has its own, with its own
// numbers for the terms, so that the threads share nothing while they read.
type counter struct {
	cutter
	terms   dictionary
	tallies []tally // for each term
	strings int     // how many were counted
	length  int     // their terms, repeats included
	filled  int     // how many had a term
	entries []entry // of the strings since it was last emptied
	columns []int   // for each term, once the vocabulary is known
}

type tally struct {
	documents int
	last      int // the last string with the term, from 1
	at        int // its entry there
}

func newCounter(s *settings) *counter { return &counter{cutter: cutter{folder: folder{settings: s}}} }

// count appends an entry for each distinct term of s.
func (w *counter) count(c *call.Call, s string) error {
	if len(s) > bytesPerPart {
		if err := w.afford(*c, s); err != nil {
			return err
		}
	}
	units := w.cut(s)
	if w.strings++; units >= w.Grams.Min {
		w.filled++
	}
	for n := w.Grams.Min; n <= min(units, w.Grams.Max); n++ {
		w.length += units - n + 1
		for i := range units - n + 1 {
			term, err := w.terms.add(c, w.gram(i, n))
			if err != nil {
				return err
			}
			if term == len(w.tallies) {
				if w.tallies, err = call.Grow(*c, w.tallies, 1); err != nil {
					return err
				}
				w.tallies = append(w.tallies, tally{})
			}
			if t := &w.tallies[term]; t.last == w.strings {
				w.entries[t.at]++
			} else {
				*t = tally{t.documents + 1, w.strings, len(w.entries)}
				w.entries = append(w.entries, newEntry(term, 1))
			}
		}
	}
	return nil
}

// afford checks that a long string's counts fit an entry, and its scratch the memory.
func (w *counter) afford(c call.Call, s string) error {
	const scratchPerByte = 12
	if len(s) > math.MaxInt32 {
		return c.Errorf(fault.TooLarge, "a string of %d bytes is too large: the limit is 2 GiB", len(s))
	}
	return c.Afford(len(s), scratchPerByte)
}

func (w *counter) reset() {
	w.terms.reset()
	w.tallies, w.entries = w.tallies[:0], w.entries[:0]
}

// A counterPool keeps the counters of single queries. All have the same settings.
type counterPool struct{ idle sync.Pool }

func (p *counterPool) get(s *settings) *counter {
	if w, ok := p.idle.Get().(*counter); ok {
		return w
	}
	return newCounter(s)
}

// put takes a counter back after a query.
func (p *counterPool) put(w *counter, query string) {
	if len(query) <= bytesPerPart { // A large table would be slow to clear for every later query.
		w.reset()
		p.idle.Put(w)
	}
}

// A part is a run of strings that one task counts, and later weighs.
type part struct {
	first   int // the number of its first string
	rows    []row
	entries []entry
	counter *counter // which numbered its terms
	offset  int      // of its entries in the result
}

// A row is what the weights need of one string beside its entries.
type row struct {
	entries int
	length  int     // its terms, repeats included
	unknown float64 // the sum of the squared counts of its unknown terms
}

// bytesPerPart is the text of one task.
const bytesPerPart = 16 << 10

// A census holds the counted terms of a list of strings.
type census struct {
	strings  int
	parts    []part
	counters []*counter
}

func takeCensus(c call.Call, s *settings, texts []string) (*census, error) {
	rows, err := call.Make[row](c, len(texts))
	if err != nil {
		return nil, err
	}
	all, first, size := &census{strings: len(texts)}, 0, 0
	for i, text := range texts {
		if size += len(text) + 1; size >= bytesPerPart || i == len(texts)-1 {
			all.parts = append(all.parts, part{first: first, rows: rows[first : i+1]})
			first, size = i+1, 0
		}
	}
	counters, meter := make([]*counter, c.Threads()), c.Meter(len(texts))
	err = c.Try(len(all.parts), func(worker, task int) error {
		if counters[worker] == nil {
			counters[worker] = newCounter(s)
		}
		p := &all.parts[task]
		defer meter.Add(len(p.rows))
		return p.count(c, counters[worker], texts[p.first:])
	})
	for _, w := range counters {
		if w != nil {
			all.counters = append(all.counters, w)
		}
	}
	return all, err
}

// repeat counts each string so many more times among those that have its terms.
func (all *census) repeat(repeats []int) {
	if repeats == nil {
		return
	}
	for _, p := range all.parts {
		w, entries := p.counter, p.entries
		for i, r := range p.rows {
			more := repeats[p.first+i]
			for _, e := range entries[:r.entries] {
				w.tallies[e.term()].documents += more
			}
			if w.strings, entries = w.strings+more, entries[r.entries:]; r.entries > 0 {
				w.filled += more
			}
		}
	}
}

func (p *part) count(c call.Call, w *counter, texts []string) (err error) {
	p.counter, w.entries = w, w.entries[:0]
	for i := range p.rows {
		before := len(w.entries)
		if err := w.count(&c, texts[i]); err != nil {
			return err
		}
		p.rows[i].entries = len(w.entries) - before
	}
	p.entries, err = call.Make[entry](c, len(w.entries))
	copy(p.entries, w.entries)
	return err
}

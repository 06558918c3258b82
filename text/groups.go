package text

import (
	"context"
	"errors"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Groups sorts strings into groups of duplicates, and returns for each string the
// row of its group's centre. Two strings are in one group if a chain of pairs joins
// them, each with a similarity of at least threshold as [MatchSelf] measures it.
// The centre is the first string with the highest total similarity to its group.
// A string that matches no other, as a blank one never does, is its own centre.
// The threshold is from 0 to 1; the command's default is 0.8.
//
// The pairs are never all held, and those inside a large group are not all sought.
func Groups(ctx context.Context, texts []string, threshold float64, opts ...lacuna.Option) (centres []int, err error) {
	c := call.New(ctx, "text.Groups", silent(opts))
	if err := checkSimilarity(c, threshold); err != nil {
		return nil, err
	}
	all, err := newCorpus(c, texts, opts)
	if err != nil {
		return nil, err
	}
	distinct, err := all.classify(0, len(texts))
	if err != nil {
		return nil, err
	}
	l := linker{
		corpus: all, rows: distinct.firsts, least: float32(threshold),
		meter: call.New(ctx, "text.Groups", opts).Meter(distinct.len()),
	}
	groupOf, err := l.link()
	l.free()
	if err != nil {
		return nil, c.Wrap(err)
	}
	return all.centres(distinct, groupOf)
}

const (
	// A search takes so many queries, but stops early once they have so many pairs.
	queriesPerSearch, pairsPerSearch = 1 << 16, 1 << 18
	// A row with so many new neighbours starts a flood.
	floodFrom = 64
	// Indexing so many entries costs about as much as reporting one pair.
	entriesPerPair = 4
)

// A linker finds the connected components of the similar pairs among some rows.
//
// A row is open until no later query needs to find it. That is so once it has
// been a query itself, or once it is in the flood: rows of one component that all
// become queries before any other row does. The pairs inside a flood are never
// needed, which spares a large component its square. The index is built anew
// whenever the rows that are no longer open have cost as much as that does.
type linker struct {
	*corpus
	rows  []int // in the corpus; all other numbers are positions in this list
	least float32
	meter *call.Meter

	parents []int // a forest, in which a parent comes before its child
	closed  []bool
	open    int

	index   *distance.Index[float32]
	indexed []int
	entries int // of the index
	wasted  int // the closed rows that it has reported
}

// link returns, for each row, the first of its component.
func (l *linker) link() (_ []int, err error) {
	if l.parents, err = call.Make[int](l.c, len(l.rows)); err != nil {
		return nil, err
	}
	if l.closed, err = call.Make[bool](l.c, len(l.rows)); err != nil {
		return nil, err
	}
	for i := range l.parents {
		l.parents[i] = i
	}
	l.open = len(l.rows)
	for next := 0; l.open > 0; {
		var queries []int
		for i := next; len(queries) < queriesPerSearch && i < len(l.rows); i++ {
			if !l.closed[i] {
				queries = append(queries, i)
			}
		}
		lists, err := l.join(queries)
		if err != nil {
			return nil, err
		}
		for _, i := range queries[:len(lists)] {
			l.close(i)
			next = i + 1
		}
		for _, list := range lists {
			if len(list) >= floodFrom {
				if err := l.flood(list); err != nil {
					return nil, err
				}
			}
		}
	}
	for i, parent := range l.parents {
		l.parents[i] = l.parents[parent]
	}
	return l.parents, nil
}

// flood completes the component of some rows.
func (l *linker) flood(start []int) (err error) {
	var waiting []int
	for lists := [][]int{start}; err == nil; {
		for _, list := range lists {
			for _, row := range list {
				if !l.closed[row] {
					l.close(row)
					waiting = append(waiting, row)
				}
			}
		}
		if len(waiting) == 0 || l.open == 0 {
			break
		}
		lists, err = l.join(waiting[:min(len(waiting), queriesPerSearch)])
		waiting = waiting[len(lists):]
	}
	return err
}

func (l *linker) close(i int) {
	l.closed[i] = true
	l.open--
	l.meter.Add(1)
}

var errEnoughPairs = errors.New("enough pairs")

// join puts one or more of the first queries each in one component with the open
// rows that are similar to it, and returns those.
func (l *linker) join(queries []int) (similar [][]int, err error) {
	if l.index == nil || 2*l.open < len(l.indexed) || l.wasted*entriesPerPair > l.entries {
		if err := l.reindex(); err != nil {
			return nil, err
		}
	}
	matrix, err := l.gather(l.inCorpus(queries))
	if err != nil {
		return nil, err
	}
	var open []int
	pairs := 0
	err = l.index.NearestBlocks(l.c.Context(), matrix, math.MaxInt, func(first int, lists [][]distance.Neighbor[float32]) error {
		for q, list := range lists {
			start := len(open)
			for _, n := range list {
				if row := l.indexed[n.Row]; l.closed[row] {
					l.wasted++
				} else if 1-n.Distance >= l.least {
					a, b := l.root(queries[first+q]), l.root(row)
					l.parents[max(a, b)], open = min(a, b), append(open, row)
				}
			}
			similar, pairs = append(similar, open[start:]), pairs+len(list)
		}
		if pairs >= pairsPerSearch {
			return errEnoughPairs
		}
		return nil
	}, l.searching(l.least)...)
	if errors.Is(err, errEnoughPairs) {
		return similar, nil
	}
	return similar, err
}

func (l *linker) root(i int) int {
	for l.parents[i] != i {
		l.parents[i] = l.parents[l.parents[i]]
		i = l.parents[i]
	}
	return i
}

func (l *linker) reindex() (err error) {
	l.free()
	l.indexed, l.entries, l.wasted = l.indexed[:0], 0, 0
	for i, closed := range l.closed {
		if !closed {
			columns, _ := l.row(l.rows[i])
			l.indexed, l.entries = append(l.indexed, i), l.entries+len(columns)
		}
	}
	l.index, err = l.corpus.index(l.inCorpus(l.indexed))
	return err
}

func (l *linker) free() {
	if l.index != nil {
		l.index.Free()
	}
}

func (l *linker) inCorpus(positions []int) []int {
	rows := make([]int, len(positions))
	for i, position := range positions {
		rows[i] = l.rows[position]
	}
	return rows
}

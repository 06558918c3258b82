package text

import (
	"cmp"
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
)

// A Hit is a string of a list, and its similarity to another: the cosine of their
// TF-IDF rows, which is 1 for strings with the same terms.
type Hit struct {
	Row        int
	Similarity float32
}

// Match returns, for each string of left, the k most similar strings of right:
// the most similar first, and then by row. The search is exact. Strings that share
// no term never match, so a list may be shorter; see also [MinSimilarity].
//
// The weights are [TFIDF], fitted on the strings of both lists that have terms.
// The options for terms apply, and [BM25] and [Counts] do not. Repeats of a string
// add nothing to the search.
func Match(ctx context.Context, left, right []string, k int, opts ...lacuna.Option) ([][]Hit, error) {
	return match(ctx, "text.Match", slices.Concat(left, right), len(left), false, k, opts)
}

// MatchSelf is [Match] within one list. A string is not matched to its own row,
// but it is to its repeats.
func MatchSelf(ctx context.Context, texts []string, k int, opts ...lacuna.Option) ([][]Hit, error) {
	return match(ctx, "text.MatchSelf", texts, len(texts), true, k, opts)
}

// match searches for the first n strings: among themselves, or else among the rest.
func match(
	ctx context.Context, op string, texts []string, n int, self bool, k int, opts []lacuna.Option,
) ([][]Hit, error) {
	c, least := call.New(ctx, op, silent(opts)), minSimilarityKey.Get(opts, 0)
	if k < 1 {
		return nil, c.Errorf(fault.Invalid, "k must be at least 1, not %d", k)
	}
	if err := checkSimilarity(c, least); err != nil {
		return nil, err
	}
	all, err := newCorpus(c, texts, opts)
	if err != nil {
		return nil, err
	}
	m := matcher{c: c, k: min(k, len(texts)), least: float32(least), self: self}
	if m.left, err = all.classify(0, n); err != nil {
		return nil, err
	}
	if m.right = m.left; !self {
		if m.right, err = all.classify(n, len(texts)); err != nil {
			return nil, err
		}
	}
	if m.hits, err = call.Make[[]Hit](c, n); err != nil || m.right.len() == 0 {
		return m.hits, err
	}
	if err := m.search(all, call.New(ctx, op, opts).Meter(m.left.len())); err != nil {
		return nil, c.Wrap(err)
	}
	return m.hits, nil
}

func checkSimilarity(c call.Call, least float64) error {
	if !isShare(least) {
		return c.Errorf(fault.Invalid, "a similarity is from 0 to 1, not %v", least)
	}
	return nil
}

type matcher struct {
	c           call.Call
	left, right *classes
	k           int
	least       float32
	self        bool
	hits        [][]Hit
}

// wanted is how many rows a class needs, since one may be the query itself.
func (m *matcher) wanted() int {
	if m.self {
		return m.k + 1
	}
	return m.k
}

func (m *matcher) search(all *corpus, meter *call.Meter) error {
	const queriesPerBlock, queriesPerTask = 8192, 256
	index, err := all.index(m.right.firsts)
	if err != nil {
		return err
	}
	for first := 0; first < m.left.len(); first += queriesPerBlock {
		queries, err := all.gather(m.left.firsts[first:min(first+queriesPerBlock, m.left.len())])
		if err != nil {
			return err
		}
		lists, err := index.Nearest(m.c.Context(), queries, m.wanted(), all.searching()...)
		if err != nil {
			return err
		}
		err = m.c.Try((len(lists)+queriesPerTask-1)/queriesPerTask, func(_, task int) error {
			from := task * queriesPerTask
			return m.spread(first+from, lists[from:min(from+queriesPerTask, len(lists))])
		})
		if err != nil {
			return err
		}
		meter.Add(len(lists))
	}
	return nil
}

// spread gives each row of the left classes from first on its own list of rows.
func (m *matcher) spread(first int, lists [][]distance.Neighbor[float32]) error {
	var best []Hit
	for i, list := range lists {
		best = m.bestRows(best[:0], list)
		rows, size := m.left.rowsOf(first+i), min(m.k, len(best))
		room, err := call.Make[Hit](m.c, len(rows)*size)
		if err != nil {
			return err
		}
		for j, row := range rows {
			own := room[j*size : j*size : (j+1)*size]
			for _, hit := range best {
				if len(own) < size && (!m.self || hit.Row != row) {
					own = append(own, hit)
				}
			}
			m.hits[row] = own
		}
	}
	return nil
}

// bestRows turns the nearest classes into the nearest rows.
func (m *matcher) bestRows(best []Hit, list []distance.Neighbor[float32]) []Hit {
	for _, class := range list {
		similarity := 1 - class.Distance
		if similarity < m.least || len(best) >= m.wanted() && similarity < best[len(best)-1].Similarity {
			break
		}
		rows := m.right.rowsOf(class.Row)
		for _, row := range rows[:min(len(rows), m.wanted())] {
			best = append(best, Hit{row, similarity})
		}
	}
	slices.SortFunc(best, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), a.Row-b.Row) })
	return best[:min(len(best), m.wanted())]
}

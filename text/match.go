package text

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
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
	return match(ctx, "text.Match", left, right, false, k, nil, opts)
}

// MatchSelf is [Match] within one list. A string is not matched to its own row,
// but it is to its repeats.
func MatchSelf(ctx context.Context, texts []string, k int, opts ...lacuna.Option) ([][]Hit, error) {
	return match(ctx, "text.MatchSelf", texts, nil, true, k, nil, opts)
}

// MatchBlocks is [Match] for results that need not fit in memory. It calls visit, in
// order and on the calling goroutine, with the lists of some strings of left from the
// row first on. They are valid until visit returns. An error from visit ends the call
// and is returned.
func MatchBlocks(
	ctx context.Context, left, right []string, k int, visit func(first int, lists [][]Hit) error, opts ...lacuna.Option,
) error {
	return stream(ctx, "text.MatchBlocks", left, right, false, k, visit, opts)
}

// MatchSelfBlocks is [MatchBlocks] within one list; see [MatchSelf].
func MatchSelfBlocks(
	ctx context.Context, texts []string, k int, visit func(first int, lists [][]Hit) error, opts ...lacuna.Option,
) error {
	return stream(ctx, "text.MatchSelfBlocks", texts, nil, true, k, visit, opts)
}

func stream(
	ctx context.Context, op string, left, right []string, self bool, k int, visit func(int, [][]Hit) error, opts []lacuna.Option,
) error {
	if visit == nil {
		return call.New(ctx, op, opts).Errorf(fault.Invalid, "visit is nil")
	}
	_, err := match(ctx, op, left, right, self, k, visit, opts)
	return err
}

// match searches for the strings of left: among themselves, or else among those of right.
// Without a visitor it holds the lists, and returns them.
func match(
	ctx context.Context, op string, left, right []string, self bool, k int, visit func(int, [][]Hit) error, opts []lacuna.Option,
) (held [][]Hit, err error) {
	c, least := call.New(ctx, op, silent(opts)), minSimilarityKey.Get(opts, 0)
	if k < 1 {
		return nil, c.Errorf(fault.Invalid, "k must be at least 1, not %d", k)
	}
	if err := checkSimilarity(c, least); err != nil {
		return nil, err
	}
	n := len(left)
	texts, err := call.Grow(c, left[:n:n], len(right))
	if err != nil {
		return nil, err
	}
	texts = append(texts, right...)
	all, err := newCorpus(c, texts, opts)
	if err != nil {
		return nil, err
	}
	m := matcher{corpus: all, k: min(k, len(texts)), least: float32(least), self: self, visit: visit}
	if m.left, err = all.classify(0, n); err != nil {
		return nil, err
	}
	if m.right = m.left; !self {
		if m.right, err = all.classify(n, len(texts)); err != nil {
			return nil, err
		}
	}
	if visit == nil {
		if held, err = m.hold(); err != nil {
			return nil, err
		}
	}
	if err := m.run(call.New(ctx, op, opts).Meter(m.left.len())); err != nil {
		return nil, err
	}
	return held, nil
}

func checkSimilarity(c call.Call, least float64) error {
	if !isShare(least) {
		return c.Errorf(fault.Invalid, "a similarity is from 0 to 1, not %v", least)
	}
	return nil
}

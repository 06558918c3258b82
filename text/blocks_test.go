package text_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/text"
)

// into returns a visitor that appends copies of the lists.
func into(all *[][]text.Hit) func(int, [][]text.Hit) error {
	return func(first int, lists [][]text.Hit) error {
		if first != len(*all) || len(lists) == 0 {
			return fmt.Errorf("after %d lists come %d from %d on", len(*all), len(lists), first)
		}
		for _, list := range lists {
			*all = append(*all, slices.Clone(list))
			clear(list)
		}
		return nil
	}
}

func TestBlocksAreTheHeldMatchesOnAnyThreads(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(7, 7))
	for trial := range 18 { // Short texts give blanks, and repeats in later blocks.
		left, right := randomTexts(random, []int{0, 3, 500}[trial%3], 5), randomTexts(random, []int{200, 0}[trial/15], 5)
		k, opts := []int{1, 4, math.MaxInt}[trial/3%3], options{text.MinSimilarity(0.4 * float64(trial%2))}
		var across, own [][]text.Hit
		few := append(options{lacuna.Threads(1 + trial%2), lacuna.MemoryLimit(256 << 10)}, opts...)
		err := errors.Join(text.MatchBlocks(ctx, left, right, k, into(&across), few...), text.MatchSelfBlocks(ctx, left, k, into(&own), few...))
		if err != nil || !slices.EqualFunc(across, must(text.Match(ctx, left, right, k, opts...)), slices.Equal) ||
			!slices.EqualFunc(own, must(text.MatchSelf(ctx, left, k, opts...)), slices.Equal) {
			t.Errorf("trial %d: the blocks differ, with error %v", trial, err)
		}
	}
}

func TestThresholdKeepsItsTies(t *testing.T) {
	texts := randomTexts(rand.New(rand.NewPCG(8, 8)), 400, 9)
	all := must(text.MatchSelf(t.Context(), texts, 4))
	hits := slices.Concat(all...)
	for i := 0; i < len(hits); i += len(hits) / 12 {
		for _, least := range []float32{hits[i].Similarity, math.Nextafter32(hits[i].Similarity, 1)} {
			for row, got := range must(text.MatchSelf(t.Context(), texts, 4, text.MinSimilarity(float64(least)))) {
				want := slices.DeleteFunc(slices.Clone(all[row]), func(h text.Hit) bool { return h.Similarity < least })
				if !slices.Equal(got, want) {
					t.Fatalf("from %v, row %d: got %v, want %v", least, row, got, want)
				}
			}
		}
	}
}

func TestVisitorsErrorOrCancellationEndsAMatch(t *testing.T) {
	enough := errors.New("enough")
	for _, texts := range [][]string{randomTexts(rand.New(rand.NewPCG(9, 9)), 900, 9), slices.Repeat([]string{"Acme"}, 2000)} {
		for cause, want := range map[error]error{enough: enough, nil: context.Canceled} {
			ctx, cancel := context.WithCancel(t.Context())
			visits := 0
			err := text.MatchSelfBlocks(ctx, texts, math.MaxInt, func(int, [][]text.Hit) error {
				visits++
				cancel()
				return cause
			}, lacuna.Threads(2))
			if cancel(); visits != 1 || !errors.Is(err, want) {
				t.Errorf("%d visits and %v, want one and %v", visits, err, want)
			}
		}
	}
	if err := text.MatchBlocks(t.Context(), nil, nil, 1, nil); !errors.Is(err, lacuna.ErrInvalid) {
		t.Errorf("no visitor gives %v", err)
	}
}

func TestLargeMatchesAreRefusedOrStreamed(t *testing.T) {
	const n = 1000
	ctx, limit, repeats := t.Context(), lacuna.MemoryLimit(1<<20), slices.Repeat([]string{"Acme"}, n)
	_, self := text.MatchSelf(ctx, repeats, n, limit, lacuna.Progress(func(_, _ int64) { t.Error("the search began") }))
	_, across := text.Match(ctx, repeats, repeats, n, limit)
	if !errors.Is(self, lacuna.ErrTooLarge) || !errors.Is(across, lacuna.ErrTooLarge) {
		t.Errorf("got %v and %v", self, across)
	}
	found := 0
	err := text.MatchSelfBlocks(ctx, repeats, n, func(_ int, lists [][]text.Hit) error {
		found += len(slices.Concat(lists...))
		return nil
	}, limit)
	if err != nil || found != n*(n-1) {
		t.Errorf("the blocks have %d hits, and %v", found, err)
	}
}

// The hits of the first round are more than a match remembers, so it seeks some again.
func TestRepeatsFarApartGetTheSameMatches(t *testing.T) {
	const distinct, copies = 300, 15_000
	var left []string
	for i := range 2 * distinct {
		left = append(left, fmt.Sprint("acme ", i%distinct))
	}
	var firstRound []text.Hit
	err := text.MatchBlocks(t.Context(), left, slices.Repeat([]string{"acme"}, copies), copies, func(first int, lists [][]text.Hit) error {
		for i, hits := range lists {
			if len(hits) != copies {
				return fmt.Errorf("row %d has %d hits", first+i, len(hits))
			}
			if firstRound = append(firstRound, hits[copies-1]); hits[copies-1] != firstRound[(first+i)%distinct] {
				return fmt.Errorf("row %d ends with %v", first+i, hits[copies-1])
			}
		}
		return nil
	})
	if err != nil || len(firstRound) != len(left) {
		t.Errorf("%d lists, and %v", len(firstRound), err)
	}
}

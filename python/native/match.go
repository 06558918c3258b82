package main

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/text"
)

type matchArguments struct {
	Left, Right                  ragged // Without Right, Left is matched with itself.
	K                            int
	Threshold                    float64
	Words, KeepCase, KeepAccents bool
}

func (a matchArguments) options(j *job) []lacuna.Option {
	return slices.Concat(j.options(), folding(a.KeepCase, a.KeepAccents), when(a.Words, text.Words(1, 1)))
}

func folding(keepCase, keepAccents bool) []lacuna.Option {
	return append(when(keepCase, text.KeepCase()), when(keepAccents, text.KeepAccents())...)
}

func match(j *job, a matchArguments) (any, error) {
	left, leftErr := j.strings(a.Left)
	right, err := j.strings(a.Right)
	if err := cmp.Or(leftErr, err); err != nil {
		return nil, err
	}
	var lists [][]text.Hit
	if opts := append(a.options(j), text.MinSimilarity(a.Threshold)); right == nil {
		lists, err = text.MatchSelf(j.ctx, left, a.K, opts...)
	} else {
		lists, err = text.Match(j.ctx, left, right, a.K, opts...)
	}
	if err != nil {
		return nil, err
	}
	return lendHits(j, lists, func(hit text.Hit) (int, float32) { return hit.Row, hit.Similarity })
}

func groups(j *job, a matchArguments) (any, error) {
	texts, err := j.strings(a.Left)
	if err != nil {
		return nil, err
	}
	centres, err := text.Groups(j.ctx, texts, a.Threshold, a.options(j)...)
	return lend(j, centres), err
}

package main

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/text"
)

type textIndex struct{ *text.Index }

type textArguments struct {
	Language              string
	StopWords             []string // the language's own, if left out
	K1, B                 number
	KeepCase, KeepAccents bool
}

func newTextIndex(j *job, a textArguments) (any, error) {
	opts := append(folding(a.KeepCase, a.KeepAccents), text.Language(a.Language), text.BM25(float64(a.K1), float64(a.B)))
	if a.StopWords != nil {
		opts = append(opts, text.StopWords(a.StopWords...))
	}
	x, err := text.NewIndex(opts...)
	return adoptText(j, x, err)
}

func openTextIndex(j *job, a fileArguments) (any, error) {
	x, err := text.OpenIndex(j.ctx, j.path(a.Path), j.options()...)
	return adoptText(j, x, err)
}

// adoptText makes x the job's own, and returns its language.
func adoptText(j *job, x *text.Index, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	j.made = textIndex{x}
	return x.Language(), nil
}

func (x textIndex) put(j *job, a struct{ IDs, Texts ragged }) (any, error) {
	ids, err := j.strings(a.IDs)
	if err != nil {
		return nil, err
	}
	// The texts are copied one at a time, since the index does not keep them.
	texts, pointers := borrow[byte](j, a.Texts.Values), borrow[int](j, a.Texts.Pointers)
	j.total.Store(int64(len(ids)))
	return nil, x.PutFrom(j.ctx, func(yield func(text.Document, error) bool) {
		for i := 0; i < len(ids) && yield(text.Document{ID: ids[i], Text: string(texts[pointers[i]:pointers[i+1]])}, nil); i++ {
			j.done.Add(1)
		}
	}, threadCap(j.threads))
}

func (x textIndex) delete(j *job, a struct{ IDs ragged }) (any, error) {
	ids, err := j.strings(a.IDs)
	if err != nil {
		return nil, err
	}
	return x.Delete(j.ctx, ids, j.options()...)
}

type textSearchArguments struct {
	Queries []string
	K       int
	Only    ragged
}

func (x textIndex) search(j *job, a textSearchArguments) (any, error) {
	only, err := j.strings(a.Only)
	if err != nil {
		return nil, err
	}
	var filter []lacuna.Option
	if only != nil {
		filter = append(filter, text.Only(only))
	}
	if len(a.Queries) == 1 {
		found, err := x.Search(j.ctx, a.Queries[0], a.K, j.options(filter...)...)
		return [][]text.Result{found}, err
	}
	return x.SearchAll(j.ctx, a.Queries, a.K, j.options(filter...)...)
}

func (x textIndex) has(_ *job, a struct{ ID string }) (any, error) { return x.Has(a.ID) }

func (x textIndex) size(*job, struct{}) (any, error) { return x.Len(), nil }

func (x textIndex) ids(j *job, _ struct{}) (any, error) {
	ids, err := x.IDs(j.ctx, j.options()...)
	if err != nil {
		return nil, err
	}
	return j.lendStrings(ids)
}

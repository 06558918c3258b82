package text

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// A corpus is the rows of the strings that are compared.
type corpus struct {
	c                 call.Call
	matrix            *sparse.Compressed[float32]
	pointers, columns []int32
	values            []float32
	rowOf             []int32 // in the matrix, for each string; nil where that is its own number
}

func newCorpus(c call.Call, texts []string, opts []lacuna.Option) (*corpus, error) {
	distinct, repeats, rowOf, err := distinctOf(c, texts)
	if err != nil {
		return nil, err
	}
	_, matrix, err := fit[float32](c, distinct, repeats, false, append(silent(opts), TFIDF(), DropUnknown(), FoldLookalikes(), SplitUnspaced()))
	if err != nil {
		return nil, err
	}
	all, err := corpusOf(c, matrix)
	if err == nil {
		all, err = all.mergeColumns()
	}
	if err != nil {
		return nil, c.Wrap(err)
	}
	all.rowOf = rowOf
	return all, nil
}

// distinctOf returns each string once, with how many more times it stands, and the place of each of texts among them.
func distinctOf(c call.Call, texts []string) (distinct []string, repeats []int, rowOf []int32, err error) {
	if rowOf, err = call.Make[int32](c, len(texts)); err != nil {
		return nil, nil, nil, err
	}
	var seen dictionary
	var term []byte
	for i, text := range texts {
		term = append(term[:0], text...)
		row, err := seen.add(&c, term)
		if err != nil {
			return nil, nil, nil, err
		}
		rowOf[i] = int32(row)
	}
	if seen.len() == len(texts) {
		return texts, nil, nil, nil
	}
	if distinct, err = call.Make[string](c, seen.len()); err == nil {
		repeats, err = call.Make[int](c, seen.len())
	}
	for i, next := 0, int32(0); err == nil && i < len(texts); i++ {
		if row := rowOf[i]; row == next {
			distinct[row], next = texts[i], next+1
		} else {
			repeats[row]++
		}
	}
	return distinct, repeats, rowOf, err
}

func corpusOf(c call.Call, matrix *sparse.Compressed[float32]) (_ *corpus, err error) {
	all := &corpus{c: c, matrix: matrix}
	if all.pointers, all.columns, err = sparse.UnsafeIndices[int32](matrix.Pattern()); err != nil {
		return nil, c.Errorf(fault.TooLarge, "the lists are too large: they have %d n-grams", matrix.NNZ())
	}
	all.values, err = matrix.UnsafeValues()
	return all, err
}

// mergeColumns puts one column, √m times as large, in place of m equal ones, which
// changes no product of rows. The words that many strings share, as the lines of
// a log do, then cost a search a few entries and not one for each character.
func (all *corpus) mergeColumns() (*corpus, error) {
	ctx := all.c.Context()
	transposed, err := sparse.Transpose(ctx, all.matrix, all.c.Resources()...)
	if err != nil {
		return nil, err
	}
	terms, err := corpusOf(all.c, transposed)
	if err != nil {
		return nil, err
	}
	distinct, err := terms.classify(0, len(terms.pointers)-1)
	if err != nil {
		return nil, err
	}
	entries := 0
	for class, term := range distinct.firsts {
		_, values := terms.row(term)
		factor := math.Sqrt(float64(len(distinct.rowsOf(class))))
		for e, value := range values {
			values[e] = float32(float64(value) * factor)
		}
		entries += len(values)
	}
	if 8*entries >= 7*len(all.values) { // Too little would be saved.
		return all, nil
	}
	merged, err := terms.gather(distinct.firsts)
	if err == nil {
		merged, err = sparse.Transpose(ctx, merged, all.c.Resources()...)
	}
	if err != nil {
		return nil, err
	}
	return corpusOf(all.c, merged)
}

// silent returns a copy of opts for a step whose progress is not reported.
func silent(opts []lacuna.Option) []lacuna.Option {
	return append(opts[:len(opts):len(opts)], lacuna.Progress(nil))
}

func (all *corpus) row(i int) (columns []int32, values []float32) {
	if all.rowOf != nil {
		i = int(all.rowOf[i])
	}
	from, to := all.pointers[i], all.pointers[i+1]
	return all.columns[from:to], all.values[from:to]
}

// searching returns the options of a search for rows with at least some similarity.
// That, and not the radius, decides in the end.
func (all *corpus) searching(least float32) []lacuna.Option {
	opts := append(all.c.Resources(), distance.Overlapping())
	if least > 0 {
		const rounding = 1e-6
		opts = append(opts, distance.Radius(1-float64(least)+rounding))
	}
	return opts
}

func (all *corpus) gather(rows []int) (*sparse.Compressed[float32], error) {
	if all.rowOf != nil {
		rows = slices.Clone(rows)
		for i, row := range rows {
			rows[i] = int(all.rowOf[row])
		}
	}
	return all.matrix.GatherRows(all.c.Context(), rows, all.c.Resources()...)
}

func (all *corpus) index(rows []int) (*distance.Index[float32], error) {
	data, err := all.gather(rows)
	if err != nil {
		return nil, err
	}
	return distance.NewIndex(all.c.Context(), data, distance.Cosine, all.c.Resources()...)
}

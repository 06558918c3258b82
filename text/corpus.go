package text

import (
	"hash/maphash"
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
	rowOf, count, err := firstEquals(c, len(texts),
		func(i int) uint64 { return maphash.String(seed, texts[i]) }, func(i, j int) bool { return texts[i] == texts[j] })
	if err != nil || count == len(texts) {
		return texts, nil, nil, err
	}
	if distinct, err = call.Grow(c, distinct, count); err == nil {
		repeats, err = call.Make[int](c, count)
	}
	for i := 0; err == nil && i < len(texts); i++ {
		if first := rowOf[i]; int(first) == i {
			rowOf[i], distinct = int32(len(distinct)), append(distinct, texts[i])
		} else {
			rowOf[i] = rowOf[first]
			repeats[rowOf[i]]++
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
	if pays, err := all.mergingPays(); !pays {
		return all, err
	}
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
	for class, term := range distinct.firsts {
		_, values := terms.row(term)
		factor := math.Sqrt(float64(len(distinct.rowsOf(class))))
		for e, value := range values {
			values[e] = float32(float64(value) * factor)
		}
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

// mergingPays reports whether over an eighth of the entries are in columns that equal earlier
// ones. It goes by their hashes, since a transpose would be a second copy of the matrix.
func (all *corpus) mergingPays() (bool, error) {
	type digest struct {
		hash    uint64
		entries int
	}
	rows, width := all.matrix.Dims()
	digests, err := call.Make[digest](all.c, width)
	if err != nil {
		return false, err
	}
	for row := range rows {
		for e := all.pointers[row]; e < all.pointers[row+1]; e++ {
			d := &digests[all.columns[e]]
			d.hash, d.entries = mix(d.hash^uint64(row)<<32^uint64(math.Float32bits(all.values[e]))), d.entries+1
		}
	}
	firstOf, _, err := firstEquals(all.c, width,
		func(i int) uint64 { return digests[i].hash }, func(i, j int) bool { return digests[i] == digests[j] })
	saved := 0
	for column, first := range firstOf {
		if int(first) < column {
			saved += digests[column].entries
		}
	}
	return 8*saved > len(all.values), err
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
	if len(rows) == len(all.pointers)-1 && slices.IsSorted(rows) { // They differ, so they are all.
		return all.matrix, nil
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

package distance

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Graph returns the result of a search as a CSR matrix with a row for each query
// and a column for each row of the index. Its entries are the distances, and a
// distance of 0 is stored like any other.
func (x *Index[T]) Graph(ctx context.Context, lists [][]Neighbor[T], opts ...lacuna.Option) (*sparse.Compressed[T], error) {
	width, _ := x.Dims()
	return typedFor[T]().Graph(call.New(ctx, "distance.Index.Graph", opts), lists, width)
}

func (typed[T]) Graph(c call.Call, lists [][]Neighbor[T], width int) (*sparse.Compressed[T], error) {
	nnz := 0
	for _, list := range lists {
		nnz += len(list)
		for _, n := range list {
			if n.Row < 0 || n.Row >= width {
				return nil, c.Errorf(fault.Invalid, "row %d is out of range for an index of %d rows", n.Row, width)
			}
		}
	}
	if max(len(lists), width, nnz) <= math.MaxInt32 {
		return graph[int32](c, lists, width, nnz)
	}
	return graph[int64](c, lists, width, nnz)
}

func graph[I sparse.Index, T tensor.Float](c call.Call, lists [][]Neighbor[T], width, nnz int) (*sparse.Compressed[T], error) {
	pointers, err := call.Make[I](c, len(lists)+1)
	if err != nil {
		return nil, err
	}
	for i, list := range lists {
		pointers[i+1] = pointers[i] + I(len(list))
	}
	columns, err := call.Raw[I](c, nnz)
	if err != nil {
		return nil, err
	}
	values, err := call.Raw[T](c, nnz)
	if err != nil {
		return nil, err
	}
	err = c.Ranges(len(lists), 1+len(lists)<<14/(nnz+1), func(_, lo, hi int) {
		var sorted []Neighbor[T]
		for i := lo; i < hi; i++ {
			sorted = sortByRow(sorted[:0], lists[i])
			for j, n := range sorted {
				columns[int(pointers[i])+j], values[int(pointers[i])+j] = I(n.Row), n.Distance
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return adoptCSR(c, width, pointers, columns, values)
}

// sortByRow appends a list in order of rows.
func sortByRow[T tensor.Float](sorted, list []Neighbor[T]) []Neighbor[T] {
	const short = 24
	if sorted = append(sorted, list...); len(list) > short {
		slices.SortFunc(sorted, func(a, b Neighbor[T]) int { return cmp.Compare(a.Row, b.Row) })
		return sorted
	}
	for i, n := range list { // Insertion, with no call for each comparison.
		for ; i > 0 && sorted[i-1].Row > n.Row; i-- {
			sorted[i] = sorted[i-1]
		}
		sorted[i] = n
	}
	return sorted
}

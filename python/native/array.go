package main

import (
	"fmt"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An elementType is a lacuna_type.
type elementType int64

const (
	float32Type elementType = iota + 1
	float64Type
	int32Type
	int64Type
	complex64Type
	complex128Type
	byteType
)

// An int is an int64, since Lacuna runs only on 64-bit processors.
type element interface{ tensor.Element | int | byte }

func typeOf[T element]() elementType {
	switch any(*new(T)).(type) {
	case float32:
		return float32Type
	case float64:
		return float64Type
	case int32:
		return int32Type
	case int64, int:
		return int64Type
	case complex64:
		return complex64Type
	case complex128:
		return complex128Type
	}
	return byteType
}

// An array is a lacuna_array.
type array struct {
	data   unsafe.Pointer
	length int64
	of     elementType
}

// A ref is an array's place among a job's arrays or results, from 1. Zero is no array.
type ref int

func (j *job) typeAt(r ref) elementType { return j.arrays[r-1].of }

// borrow returns the caller's own memory, which is valid until the job ends.
func borrow[T element](j *job, r ref) []T {
	if r == 0 {
		return nil
	}
	a := j.arrays[r-1]
	if a.of != typeOf[T]() {
		panic(fmt.Sprintf("array %d has the type %d, not %T", r, a.of, *new(T)))
	}
	return unsafe.Slice((*T)(a.data), a.length)
}

// lend makes s a result without a copy. Nothing else may use it, since the caller may change it.
func lend[T element](j *job, s []T) ref {
	a := array{length: int64(len(s)), of: typeOf[T]()}
	if len(s) > 0 {
		a.data = unsafe.Pointer(&s[0])
		j.pins.Pin(a.data)
	}
	j.results = append(j.results, a)
	return ref(len(j.results))
}

func copyOf[T tensor.Element](c call.Call, s []T) ([]T, error) {
	own, err := call.Raw[T](c, len(s))
	if err != nil {
		return nil, err
	}
	return own, c.Ranges(len(s), 1<<18, func(_, lo, hi int) { copy(own[lo:hi], s[lo:hi]) })
}

// A ragged is a list of lists, such as of the bytes of strings. List i is the values from
// Pointers[i] up to Pointers[i+1].
type ragged struct {
	Pointers ref `json:"pointers"`
	Values   ref `json:"values"`
}

// cut returns the lists of values, or nil where the argument was left out.
func cut[List any](j *job, r ragged, part func(lo, hi int) List) ([]List, error) {
	pointers := borrow[int](j, r.Pointers)
	if pointers == nil {
		return nil, nil
	}
	lists, err := call.Make[List](j.call(), len(pointers)-1)
	for i := range lists {
		lists[i] = part(pointers[i], pointers[i+1])
	}
	return lists, err
}

// strings returns a copy of the caller's strings.
func (j *job) strings(r ragged) ([]string, error) {
	bytes := borrow[byte](j, r.Values)
	if err := j.call().Afford(len(bytes), 1); err != nil {
		return nil, err
	}
	all := string(bytes)
	return cut(j, r, func(lo, hi int) string { return all[lo:hi] })
}

// prefixSums returns where each of n lists begins when all are joined, and then where the last ends.
func prefixSums(c call.Call, n int, size func(i int) int) ([]int, error) {
	sums, err := call.Make[int](c, n+1)
	for i := range len(sums) - 1 {
		sums[i+1] = sums[i] + size(i)
	}
	return sums, err
}

// lendLists returns a result of n lists, or nil if there are none.
func lendLists[T element](j *job, n int, list func(i int) []T) (*ragged, error) {
	if n == 0 {
		return nil, nil
	}
	pointers, err := prefixSums(j.call(), n, func(i int) int { return len(list(i)) })
	if err != nil {
		return nil, err
	}
	values, err := call.Make[T](j.call(), pointers[n])
	if err != nil {
		return nil, err
	}
	for i := range n {
		copy(values[pointers[i]:], list(i))
	}
	return &ragged{lend(j, pointers), lend(j, values)}, nil
}

func (j *job) lendStrings(texts []string) (*ragged, error) {
	return lendLists(j, len(texts), func(i int) []byte { return unsafe.Slice(unsafe.StringData(texts[i]), len(texts[i])) })
}

// lendHits returns lists of rows with a score each, in the three arrays of CSR.
func lendHits[Hit any, T tensor.Float](j *job, lists [][]Hit, parts func(Hit) (row int, score T)) (object, error) {
	c := j.call()
	pointers, err := prefixSums(c, len(lists), func(i int) int { return len(lists[i]) })
	if err != nil {
		return nil, err
	}
	rows, err := call.Raw[int64](c, pointers[len(lists)])
	if err != nil {
		return nil, err
	}
	scores, err := call.Raw[T](c, len(rows))
	if err != nil {
		return nil, err
	}
	err = c.Ranges(len(lists), 1<<12, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			for rank, hit := range lists[i] {
				row, score := parts(hit)
				rows[pointers[i]+rank], scores[pointers[i]+rank] = int64(row), score
			}
		}
	})
	return object{"pointers": lend(j, pointers), "rows": lend(j, rows), "scores": lend(j, scores)}, err
}

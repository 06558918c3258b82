package gpu

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const chunkBytes = 16 // sizeof(Chunk)

// chunk returns the number of elements that a lane moves at once.
func chunk(t element.Type) int { return chunkBytes / t.Size() }

// indexArray is IndexArray in operands.cuh.
type indexArray struct {
	at   backend.Address
	wide int
}

func indicesIn(b *backend.Buffer, t element.Type) indexArray {
	if b == nil {
		return indexArray{}
	}
	return indexArray{b.Address(), element.OneIf(t == element.Int64)}
}

// sparseRows is SparseRows in operands.cuh.
type sparseRows struct {
	pointers, indices, order indexArray
	rows, columns, nnz       int
	values                   backend.Address
	memberStride             int
}

// instance returns the name of a kernel, or of its faster instance if that can take a.
func (a *sparseRows) instance(name string) string {
	if a.indices.wide == 0 && a.order.at == 0 {
		return name + "_plain"
	}
	return name
}

// density is the share of elements that are stored.
func (a *sparseRows) density() float64 {
	return float64(a.nnz) / max(1, float64(a.rows)*float64(a.columns))
}

// denseRows is DenseRows in operands.cuh.
type denseRows struct {
	data                    backend.Address
	memberStride, rowStride int
}

// matrixShape returns the last two lengths of a batch of matrices, and the others.
func matrixShape(a *backend.Array) (batch []int, rows, columns int) {
	n := len(a.Shape) - 2
	return a.Shape[:n], a.Shape[n], a.Shape[n+1]
}

// membersFrom returns a's matrices from one member on, up to the end of the last batch axis.
func membersFrom(a *backend.Array, member int) denseRows {
	if a == nil {
		return denseRows{}
	}
	axes := len(a.Shape) - 2
	d := denseRows{data: a.Address(), rowStride: a.Strides[axes]}
	for axis := axes - 1; axis >= 0; axis-- {
		d.data += backend.Address(member % a.Shape[axis] * a.Strides[axis] * a.Type.Size())
		member /= a.Shape[axis]
	}
	if axes > 0 {
		d.memberStride = a.Strides[axes-1]
	}
	return d
}

// eachRun calls do for runs of at most so many members that one launch can take:
// they share a pattern, and lie a fixed stride apart in every operand.
func (q *queue) eachRun(a *backend.Compressed, batch []int, most int, do func(first, count int)) {
	members, _ := memory.Product(batch...)
	axis := 1
	if len(batch) > 0 && a.Starts == nil {
		axis = batch[len(batch)-1]
	}
	for first := 0; first < members && q.ok(); {
		count := min(axis-first%axis, most, mostBlocksYZ)
		q.scope(func() { do(first, count) })
		first += count
	}
}

// commonBatch returns the batch axes of whichever operands have some.
func commonBatch(a *backend.Compressed, x, y *backend.Array) []int {
	for _, dense := range []*backend.Array{x, y} {
		if batch, _, _ := matrixShape(dense); len(batch) > 0 {
			return batch
		}
	}
	return []int{a.Members}
}

// isChunked reports whether all rows of a batch of matrices are aligned, whole chunks.
func isChunked(a *backend.Array) bool {
	last := len(a.Shape) - 1
	odd := a.Shape[last] | int(a.Address())/a.Type.Size()
	for axis, stride := range a.Strides[:last] {
		if a.Shape[axis] > 1 {
			odd |= stride
		}
	}
	return a.Strides[last] == 1 && odd%chunk(a.Type) == 0
}

// chunked returns a as load_chunk needs it: itself, or else a packed copy.
func (q *queue) chunked(a *backend.Array) *backend.Array {
	if isChunked(a) {
		return a
	}
	return q.packed(a)
}

// packed returns a row-major copy of a, with its rows padded with zeros to whole chunks.
func (q *queue) packed(a *backend.Array) *backend.Array {
	shape, last := slices.Clone(a.Shape), len(a.Shape)-1
	shape[last] = ceilDiv(shape[last], chunk(a.Type)) * chunk(a.Type)
	padded := q.scratchArray(a.Type, shape)
	if a.Len() > 0 {
		if shape[last] > a.Shape[last] {
			q.zero(a.Type, padded.Address(), padded.Len())
		}
		inner := *padded
		inner.Shape = a.Shape
		q.copy(&inner, a)
	}
	return padded
}

// scratchArray is scratch as a row-major array.
func (q *queue) scratchArray(t element.Type, shape []int) *backend.Array {
	count, err := backend.Count(q.call, shape)
	q.fail(err)
	buffer, err := backend.WrapRemote(q.call, q.device(), t, q.scratch(count, t.Size()), count)
	if q.fail(err); err != nil {
		buffer = new(backend.Buffer) // Nothing more will be launched.
	}
	return &backend.Array{Buffer: buffer, Type: t, Shape: shape, Strides: strided.RowMajor(shape)}
}

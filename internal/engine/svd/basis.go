package svd

import (
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// A strip is so many elements of each vector. It stays in the cache, a sum
	// over it is short enough for float32, and it is no power of two, so that its
	// rows do not compete for the cache's sets.
	stripLength = 240
	// A sum over all strips is taken in at most so many parts.
	mostParts = 64
)

// A Basis is a growing set of orthonormal vectors.
type Basis[T element.Float] struct {
	call                    call.Call
	length, count, capacity int
	strip, strips           int
	// data has, for one strip after another, that piece of each vector. The last
	// strip is filled up with zeros, here and in blocks.
	data []T
	// block is Block further vectors, as the columns of a row-major matrix.
	block []T

	scratch []T // a strip's worth for each worker
	weights []T
	sums    []float64 // for each part
	random  *rand.Rand
}

func newBasis[T element.Float](c call.Call, length, capacity int) (b *Basis[T], err error) {
	b = &Basis[T]{call: c, length: length, capacity: max(capacity, 2*Block), random: rand.New(rand.NewPCG(1, 2))}
	b.strip = min(stripLength, roundUp(length, Block))
	b.strips = roundUp(length, b.strip) / b.strip
	if b.data, err = aligned[T](c, b.strips*b.strip, b.capacity); err != nil {
		return nil, err
	}
	if b.scratch, err = aligned[T](c, c.Threads()*b.strip, b.capacity); err != nil {
		return nil, err
	}
	if b.weights, err = aligned[T](c, b.capacity, b.capacity); err != nil {
		return nil, err
	}
	if b.sums, err = aligned[float64](c, b.parts()*Block, b.capacity); err != nil {
		return nil, err
	}
	b.block, err = b.newBlock()
	return b, err
}

// aligned returns a matrix of zeros that starts on a cache line.
func aligned[T element.Float](c call.Call, rows, columns int) ([]T, error) {
	if err := c.Afford(rows, columns*element.Of[T]().Size()); err != nil {
		return nil, err
	}
	return memory.Aligned[T](rows * columns), nil
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

func (b *Basis[T]) newBlock() ([]T, error) { return aligned[T](b.call, b.strips*b.strip, Block) }

// vectors returns the block without its filling.
func (b *Basis[T]) vectors() []T { return b.block[:b.length*Block] }

func (b *Basis[T]) parts() int { return min(b.strips, mostParts) }

// stripOf returns a strip of the vectors from first on, as the rows of a matrix.
func (b *Basis[T]) stripOf(strip, first int) []T {
	return b.data[(strip*b.capacity+first)*b.strip : (strip+1)*b.capacity*b.strip]
}

func (b *Basis[T]) stripOfBlock(block []T, strip int) []T {
	return block[strip*b.strip*Block:][:b.strip*Block]
}

// eachStrip runs do on the call's threads. The strips of one part come in order.
func (b *Basis[T]) eachStrip(do func(part, strip int, scratch []T)) error {
	parts, size := b.parts(), b.strip*b.capacity
	return b.call.For(parts, func(worker, part int) {
		for strip := part * b.strips / parts; strip < (part+1)*b.strips/parts; strip++ {
			do(part, strip, b.scratch[worker*size:][:size])
		}
	})
}

// sum adds up, in float64, the n terms that each strip leaves in its scratch space.
func (b *Basis[T]) sum(n int, terms func(strip int, scratch []T) []T) ([]float64, error) {
	sums := b.sums[:n*b.parts()]
	clear(sums)
	err := b.eachStrip(func(part, strip int, scratch []T) {
		sums := sums[part*n:][:n]
		for i, term := range terms(strip, scratch)[:n] {
			sums[i] += float64(term)
		}
	})
	total := make([]float64, n)
	for ; len(sums) > 0; sums = sums[n:] {
		for i, sum := range sums[:n] {
			total[i] += sum
		}
	}
	return total, err
}

// dots returns, for each vector from first on, its Block products with a block.
func (b *Basis[T]) dots(first int, block []T) ([]float64, error) {
	n := b.count - first
	return b.sum(n*Block, func(strip int, scratch []T) []T {
		multiply(scratch, b.stripOf(strip, first), b.stripOfBlock(block, strip), n, b.strip, Block)
		return scratch
	})
}

// combine replaces the vectors from first on by count sums of them. Old vector
// first+i has weight(i, j) in new vector first+j.
func (b *Basis[T]) combine(first, count int, weight func(i, j int) float64) error {
	n := b.count - first
	weights := b.tabulate(count, n, func(j, i int) float64 { return weight(i, j) })
	b.count = first + count
	return b.eachStrip(func(_, strip int, scratch []T) {
		multiply(scratch, weights, b.stripOf(strip, first), count, n, b.strip)
		copy(b.stripOf(strip, first), scratch[:count*b.strip])
	})
}

// tabulate returns a small row-major matrix, which is valid until the next call.
func (b *Basis[T]) tabulate(rows, columns int, at func(i, j int) float64) []T {
	for i := range rows {
		for j := range columns {
			b.weights[i*columns+j] = T(at(i, j))
		}
	}
	return b.weights
}

// load sets the block to width vectors from first on, and zeros.
func (b *Basis[T]) load(first, width int) error {
	return b.eachStrip(func(_, strip int, _ []T) {
		block := b.stripOfBlock(b.block, strip)
		clear(block)
		copyTransposed(block, Block, b.stripOf(strip, first), b.strip, width, b.strip)
	})
}

// store appends the first width vectors of the block.
func (b *Basis[T]) store(width int) error {
	first := b.count
	b.count += width
	return b.eachStrip(func(_, strip int, _ []T) {
		copyTransposed(b.stripOf(strip, first), b.strip, b.stripOfBlock(b.block, strip), Block, b.strip, width)
	})
}

// CopyRows writes the vectors as the rows of a row-major matrix.
func (b *Basis[T]) CopyRows(dst []T) error {
	return b.eachStrip(func(_, strip int, _ []T) {
		start := strip * b.strip
		for j := range b.count {
			copy(dst[j*b.length:][start:b.length], b.stripOf(strip, j)[:b.strip])
		}
	})
}

// CopyColumns writes the vectors, each times its factor, as the columns of a
// row-major matrix.
func (b *Basis[T]) CopyColumns(dst, factors []T) error {
	return b.eachStrip(func(_, strip int, _ []T) {
		start := strip * b.strip
		for j, factor := range factors {
			for i, x := range b.stripOf(strip, j)[:min(b.strip, b.length-start)] {
				dst[(start+i)*b.count+j] = factor * x
			}
		}
	})
}

func copyTransposed[T element.Float](dst []T, dstStride int, src []T, srcStride, rows, columns int) {
	for i := range rows {
		for j, x := range src[i*srcStride:][:columns] {
			dst[j*dstStride+i] = x
		}
	}
}

var onlyBlock = []int32{0}

// multiply sets dst to a·x, for row-major matrices. A dense a is a sparse matrix
// of one block, and the kernel for those keeps its sums in registers.
func multiply[T element.Float](dst, a, x []T, rows, depth, columns int) {
	if rows == 0 || depth == 0 {
		clear(dst[:rows*columns])
		return
	}
	spmm.Blocks(spmm.Panel[T]{Data: dst[:rows*columns], Stride: columns}, onlyBlock, a[:rows*depth], [2]int{rows, depth},
		spmm.Panel[T]{Data: x[:depth*columns], Stride: columns}, columns)
}

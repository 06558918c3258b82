package svd

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A direction that is lost in rounding after so many rounds have magnified it
// was never there.
const magnifyingRounds = 2

// extend appends width vectors that span what is new in the block, and leaves
// them there. Random ones make up for any that the block lacks. But for rounding,
// the block must be orthogonal to the vectors before first.
//
// It returns the products of the given block with the vectors from first on, and
// the Gram matrix of its remainder.
func (b *Basis[T]) extend(first, width int) (dots []float64, gram *mat.SymDense, err error) {
	if dots, gram, err = b.project(first); err != nil || width == 0 {
		return dots, gram, err
	}
	for round, latest := 0, gram; ; round++ {
		s, err := spectrumOf(b.call, latest)
		if err != nil {
			return nil, nil, err
		}
		if err := b.normalize(s, width, round); err != nil {
			return nil, nil, err
		}
		// Vectors that were near unit length, and stayed so, lost no digits.
		if round > 0 && s.values[0] < 2 && s.values[width-1] > 0.5 {
			return dots, gram, b.store(width)
		}
		if _, latest, err = b.project(0); err != nil {
			return nil, nil, err
		}
	}
}

// project takes the vectors from first on out of the block. Its results are those of extend.
func (b *Basis[T]) project(first int) (dots []float64, gram *mat.SymDense, err error) {
	if dots, err = b.dots(first, b.block); err != nil {
		return nil, nil, err
	}
	n := b.count - first
	weights := b.tabulate(Block, n, func(j, i int) float64 { return dots[i*Block+j] })
	sums, err := b.sum(Block*Block, func(strip int, scratch []T) []T {
		block, rows := b.stripOfBlock(b.block, strip), scratch[:Block*b.strip]
		multiply(rows, weights, b.stripOf(strip, first), Block, n, b.strip)
		for j := range Block {
			row := rows[j*b.strip:][:b.strip]
			for i, along := range row {
				row[i] = block[i*Block+j] - along
				block[i*Block+j] = row[i]
			}
		}
		products := scratch[len(rows):]
		multiply(products, rows, block, Block, b.strip, Block)
		return products
	})
	return dots, mat.NewSymDense(Block, sums), err
}

// normalize turns the block to the first width eigenvectors of its Gram matrix,
// and scales them to unit length. Those too short to be measured are magnified
// for the next round, and in the end drawn anew. Compare SVQB (Stathopoulos and Wu, 2002).
func (b *Basis[T]) normalize(gram *spectrum, width, round int) error {
	longest := gram.values[0]
	if round > 0 {
		longest = max(longest, 1) // So they were, before the projection.
	}
	floor, kept := 64*element.Epsilon[T]()*longest, 0
	// Below this, squares underflow. It is far below the rounding of any product.
	vanished := gram.values[0] < math.Pow(element.Epsilon[T](), 5)
	for kept < width && !vanished && (gram.values[kept] > floor || round < magnifyingRounds) {
		kept++
	}
	weights := b.tabulate(Block, Block, func(i, j int) float64 {
		if j >= kept {
			return 0
		}
		return gram.at(i, j) / math.Sqrt(max(gram.values[j], floor))
	})
	err := b.eachStrip(func(_, strip int, scratch []T) {
		block := b.stripOfBlock(b.block, strip)
		multiply(scratch, block, weights, b.strip, Block, Block)
		copy(block, scratch)
	})
	b.draw(kept, width)
	return err
}

// draw sets the block's vectors from lo up to hi to random ones of about unit length.
func (b *Basis[T]) draw(lo, hi int) {
	scale := 1 / math.Sqrt(float64(b.length))
	for j := lo; j < hi; j++ {
		for i := range b.length {
			b.block[i*Block+j] = T(scale * b.random.NormFloat64())
		}
	}
}

package backend

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A Product is Y = ReLU(Alpha·Reduce(A·X) + Beta·Y + Bias). Where Beta is 0, Y is not read.
//
// X and Y are matrices of any strides, after the batch axes. An operand without
// those serves every member.
type Product struct {
	A *Compressed
	// Arranged says that A's values were written by [ProductKernels.Arrange].
	Arranged    bool
	X, Y        Array
	Reduce      spmm.Reduction
	Alpha, Beta float64
	Bias        Address // or 0
	BiasStrides [2]int  // along rows and columns; at least one is 0
	ReLU        bool
}

// Gradients is the rest of a backward pass, whose Product has no bias and no
// scaling. The gradient of an operand that serves a whole batch is the sum over it.
type Gradients struct {
	DY         Array   // given, of Y's shape
	DX         Array   // of X's shape, contiguous
	DA         Array   // like A.Values
	DBias      Address // contiguous, or 0
	BiasPerRow bool
}

// ProductKernels is what a back end needs for products of floats. All operands
// are held, their shapes fit, and no result overlaps an input.
type ProductKernels interface {
	// Multiply computes a product whose result is not empty.
	Multiply(c call.Call, p *Product) error
	// MultiplyGradients writes the gradients for the operands of p. It reads p.Y only for ReLU.
	MultiplyGradients(c call.Call, p *Product, g *Gradients) error
	// Arrange copies a's values to dst in the order that suits products with it.
	Arrange(c call.Call, dst Address, a *Compressed) error
	// Sample sets each value of dst, which has some, to the dot product of the
	// row of left for its line and the row of right for its index.
	Sample(c call.Call, dst *Compressed, left, right *Array) error
	// Softmax sets the values of dst, which has some, to the softmax of scale·in
	// over each row. Unless upstream is 0, in is that softmax and dst gets the
	// gradient. Both lie as dst's values do, and may be those.
	Softmax(c call.Call, dst *Compressed, in, upstream Address, scale float64) error
	// SumMembers sets sum to the sum of the arrays in batch. Both are contiguous.
	SumMembers(c call.Call, sum, batch *Array) error
}

// A RawPlan is the state of a sparse.Plan.
type RawPlan interface {
	// HostPlans returns the []product.Plan of a plan on the CPU, one for each
	// member. They have neither its lock against SetValues nor its conjugation.
	HostPlans() any
}

// TypedPlan is a RawPlan of T, and the definition of sparse.Plan.
type TypedPlan[T element.Any] struct {
	_   [0]func() // Not comparable, so that it can gain any field.
	raw RawPlan
}

// PlanAs gives p its type.
func PlanAs[T element.Any](p RawPlan) *TypedPlan[T] { return &TypedPlan[T]{raw: p} }

// Raw returns the untyped plan.
func (p *TypedPlan[T]) Raw() RawPlan { return p.raw }

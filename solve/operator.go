package solve

import (
	"context"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/product"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Operator is the set of types that can stand for A.
//
// A matrix, in any layout, is planned anew by each call. A plan saves that cost
// where one pattern is solved many times; its values must not be set while a
// solve runs. A [Func] needs no matrix at all.
type Operator[T tensor.Float] interface {
	*sparse.Compressed[T] | *sparse.Plan[T] | Func[T]
}

// Func is a linear operator given by its products. They are called one at a
// time on the caller's goroutine. Each must write all of dst, leave x as it is and
// keep neither. An error ends the solve and is returned from it.
type Func[T tensor.Float] struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	Rows, Columns int
	// Multiply sets dst to A·x.
	Multiply func(ctx context.Context, dst, x []T) error
	// MultiplyTransposed sets dst to Aᵀ·x. Only LSQR needs it.
	MultiplyTransposed func(ctx context.Context, dst, x []T) error
}

// A linearMap is one direction of an operator: a plan, or else a function.
type linearMap[T tensor.Float] struct {
	plan     product.Plan[T]
	threaded bool // whether the plan has enough work for more than one thread
	apply    func(ctx context.Context, y, x []T) error
}

// A system is an opened Operator.
type system[T tensor.Float] struct {
	rows, columns    int
	matrix           *sparse.Compressed[T] // nil for other operators
	forward, reverse linearMap[T]
}

// systemOf checks the shape of an Operator, and leaves a matrix to be planned.
func systemOf[T tensor.Float](c call.Call, operator any) (s system[T], err error) {
	var shape []int
	switch a := operator.(type) {
	case *sparse.Compressed[T]:
		shape, s.matrix = a.Shape(), a
	case *sparse.Plan[T]:
		if shape = a.Shape(); len(shape) == 2 {
			if err := checkPlan(c, a); err != nil {
				return s, err
			}
			s.forward = plannedMap(a)
		}
	case Func[T]:
		if a.Multiply == nil {
			return s, c.Errorf(fault.Invalid, "the operator has no Multiply")
		}
		shape, s.forward.apply, s.reverse.apply = []int{a.Rows, a.Columns}, a.Multiply, a.MultiplyTransposed
	}
	if err := checkMatrix(c, shape); err != nil {
		return s, err
	}
	s.rows, s.columns = shape[0], shape[1]
	return s, nil
}

// prepare readies the product with A, and that with Aᵀ if it is wanted.
func (s *system[T]) prepare(c call.Call, transposed bool) error {
	if s.matrix == nil {
		if transposed && s.reverse.apply == nil {
			return c.Errorf(fault.Unsupported,
				"products with the transpose need a matrix, or a Func with MultiplyTransposed")
		}
		return nil
	}
	plan, err := sparse.NewPlan(c.Context(), s.matrix, c.Resources()...)
	if err != nil {
		return c.Wrap(err)
	}
	if s.forward = plannedMap(plan); !transposed {
		return nil
	}
	if plan, err = sparse.NewPlan(c.Context(), s.matrix.T(), c.Resources()...); err != nil {
		return c.Wrap(err)
	}
	s.reverse = plannedMap(plan)
	return nil
}

// checkPlan fails for a plan that is freed or not on the CPU, as any product
// with it does. One with no columns costs nothing.
func checkPlan[T tensor.Float](c call.Call, p *sparse.Plan[T]) error {
	var sides [2]*tensor.Dense[T]
	for i, length := range p.Shape() {
		var err error
		if sides[i], err = tensor.Wrap([]int{length, 0}, []T{}); err != nil {
			return c.Wrap(err)
		}
	}
	return c.Wrap(sparse.MatMulTo(c.Context(), sides[0], p, sides[1]))
}

func plannedMap[T tensor.Float](p *sparse.Plan[T]) linearMap[T] {
	plan := (*backend.TypedPlan[T])(p).Raw().HostPlans().([]product.Plan[T])[0]
	return linearMap[T]{plan: plan, threaded: plan.Parts() >= leastThreadedParts}
}

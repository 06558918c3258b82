package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Add returns a + b, which stores an entry wherever either does, even if the sum
// is zero. The operands have one shape and the same dense axes. The result has
// the layout and blocks of a, to which b is converted first if need be. Time is
// linear in the entries, and operands with one pattern share it with the result.
func Add[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Add", opts), a, b, strided.Add)
}

// Sub returns a - b, in the manner of [Add].
func Sub[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Sub", opts), a, b, strided.Sub)
}

// Mul returns the element-wise product, in the manner of [Add]. It stores an
// entry only where both operands do, so NaN times an absent entry is absent.
func Mul[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Mul", opts), a, b, strided.Mul)
}

// A step of a merge takes an entry of the left operand (bit 0), of the right one
// (bit 1), or of both.
const stepBoth = 3

// A mergePart is the merge of a run of lines, as one step for each entry of their
// union. Replaying steps needs neither a comparison nor the ends of the lines.
type mergePart struct {
	lo, hi           int // lines
	left, right, out int // the first entry of each
	steps            []uint8
}

// A mergePlan is the merge of two patterns. It has no parts if they are equal.
type mergePlan struct {
	pattern *Pattern
	parts   []mergePart
}

func mergeTensors[T tensor.Element](c call.Call, a, b *Compressed[T], op strided.Operator) (*Compressed[T], error) {
	if !slices.Equal(a.raw.shape, b.raw.shape) || a.raw.batchAxes != b.raw.batchAxes {
		return nil, c.Errorf(fault.Shape, "shape %v with %d dense axes does not match shape %v with %d",
			a.Shape(), a.DenseAxes(), b.Shape(), b.DenseAxes())
	}
	produce := a.raw.produce
	if op == strided.Mul && a.raw.blockDims() != b.raw.blockDims() {
		produce = a.raw.cutCells // The zeros that would fill b's new blocks must not meet a NaN.
	}
	return restoreType[T](produce(c, func(left *erased) (*erased, error) {
		return inLayout(c, b.erase(), left.layout, left.blockDims(), func(right *erased) (*erased, error) {
			s, plans, err := planMerges(c, left.structure, right.structure, op == strided.Mul)
			if err != nil {
				return nil, err
			}
			return left.derive(c, s, func(out *erased) error {
				return out.acrossValues(c, func(c call.Call, i int) error {
					return mergeValues(c, &plans[min(i, len(plans)-1)], op, s.entrySize(),
						memberValues[T](out, i), memberValues[T](left, i), memberValues[T](right, i))
				})
			})
		})
	}, b.raw.values.Buffer))
}

func memberValues[T tensor.Element](e *erased, member int) []T {
	return memory.As[T](e.memberWords(member))
}

// planMerges returns the result's structure, and a plan for each of its patterns.
func planMerges(c call.Call, a, b structure, intersect bool) (structure, []mergePlan, error) {
	count, largest := max(len(a.patterns), len(b.patterns)), a.largestSize()
	for i := range count {
		if a.pattern(i) != b.pattern(i) {
			largest = max(largest, a.pattern(i).nnz+b.pattern(i).nnz)
		}
	}
	indexType, err := a.inheritedIndexType(c, b.inheritedBits(0), largest)
	if err != nil {
		return a, nil, err
	}
	if a, err = a.withIndexType(c, indexType); err != nil {
		return a, nil, err
	}
	if b, err = b.withIndexType(c, indexType); err != nil {
		return a, nil, err
	}
	plan := planMerge[int64]
	if indexType == element.Int32 {
		plan = planMerge[int32]
	}
	plans, patterns := make([]mergePlan, count), make([]*Pattern, count)
	if err := a.acrossBatch(c, count, func(c call.Call, i int) (err error) {
		plans[i], err = plan(c, a.pattern(i), b.pattern(i), intersect)
		patterns[i] = plans[i].pattern
		return err
	}); err != nil {
		return a, nil, err
	}
	return a.withPatterns(patterns...), plans, nil
}

func planMerge[I Index](c call.Call, a, b *Pattern, intersect bool) (mergePlan, error) {
	if a.Equal(b) {
		return mergePlan{pattern: a}, nil
	}
	aPointers, aIndices := arrays[I](a)
	bPointers, bIndices := arrays[I](b)
	steps, err := call.Raw[uint8](c, a.nnz+b.nnz)
	if err != nil {
		return mergePlan{}, err
	}
	pointers, err := call.Raw[I](c, a.lines+1)
	if err != nil {
		return mergePlan{}, err
	}
	longer := aPointers
	if b.nnz > a.nnz {
		longer = bPointers
	}
	parts := make([]mergePart, 1+(len(steps)+a.lines)/(2*entryGrain))
	if err := c.For(len(parts), func(_, i int) {
		lo, hi := parallel.Cut(longer, i, len(parts)), parallel.Cut(longer, i+1, len(parts))
		left, right := int(aPointers[lo]), int(bPointers[lo])
		own, n := steps[left+right:], 0
		for line := lo; line < hi; line++ {
			x, y := aIndices[aPointers[line]:aPointers[line+1]], bIndices[bPointers[line]:bPointers[line+1]]
			length := mergeSteps(own[n:], x, y)
			n += length
			if intersect {
				length = len(x) + len(y) - length
			}
			pointers[line+1] = I(length)
		}
		parts[i] = mergePart{lo: lo, hi: hi, left: left, right: right, steps: own[:n]}
	}); err != nil {
		return mergePlan{}, err
	}
	indices, err := call.Raw[I](c, lengthsToPointers(pointers))
	if err != nil {
		return mergePlan{}, err
	}
	err = c.For(len(parts), func(_, i int) {
		p := &parts[i]
		p.out = int(pointers[p.lo])
		mergeIndices(indices[p.out:pointers[p.hi]], aIndices[p.left:], bIndices[p.right:], p.steps, intersect)
	})
	return mergePlan{adoptPattern(a.width, pointers, indices), parts}, err
}

// oneIf compiles to a flag, not a branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// mergeSteps writes the steps that merge two lines, and returns their number.
func mergeSteps[I Index](steps []uint8, x, y []I) int {
	n := 0
	for ; n < len(x) && n < len(y) && x[n] == y[n]; n++ { // Equal lines end here, at full speed.
		steps[n] = stepBoth
	}
	i, j := n, n
	for ; uint(i) < uint(len(x)) && uint(j) < uint(len(y)); n++ {
		left, right := oneIf(x[i] <= y[j]), oneIf(y[j] <= x[i])
		steps[n] = uint8(left + 2*right)
		i, j = i+left, j+right
	}
	rest, step := len(x)-i+len(y)-j, uint8(1+oneIf(j < len(y)))
	for k := range rest {
		steps[n+k] = step
	}
	return n + rest
}

func mergeIndices[I Index](dst, x, y []I, steps []uint8, intersect bool) {
	i, j := 0, 0
	if intersect {
		for k := 0; j < len(dst); k++ {
			dst[j] = x[i]
			i, j = i+int(steps[k]&1), j+oneIf(steps[k] == stepBoth)
		}
		return
	}
	dst = dst[:len(steps)]
	for k, step := range steps {
		left, right := orZero(x, i), orZero(y, j)
		dst[k] = right ^ (left^right)&-I(step&1)
		i, j = i+int(step&1), j+int(step>>1)
	}
}

// orZero lets a replay read an operand at every step, though it has no entry left.
func orZero[V any](s []V, i int) (v V) {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return v
}

func mergeValues[T tensor.Element](c call.Call, plan *mergePlan, op strided.Operator, size int, dst, x, y []T) error {
	if plan.parts == nil {
		return c.Ranges(len(dst), entryGrain, func(_, lo, hi int) { strided.Apply(op, dst[lo:hi], x[lo:], y[lo:]) })
	}
	return c.For(len(plan.parts), func(_, i int) {
		p := &plan.parts[i]
		dst, x, y := dst[p.out*size:], x[p.left*size:], y[p.right*size:]
		if size == 1 && op != strided.Mul {
			replayScalars(dst, x, y, p.steps, op == strided.Sub)
		} else {
			replayEntries(op, dst, x, y, p.steps, size)
		}
	})
}

// replayScalars selects by indexing, since Go has no conditional move of floats.
func replayScalars[T tensor.Element](dst, x, y []T, steps []uint8, subtract bool) {
	var left, right [2]T
	i, j := 0, 0
	dst = dst[:len(steps)]
	for k, step := range steps {
		left[1], right[1] = orZero(x, i), orZero(y, j)
		if subtract {
			dst[k] = left[step&1] - right[step>>1&1]
		} else {
			dst[k] = left[step&1] + right[step>>1&1]
		}
		i, j = i+int(step&1), j+int(step>>1)
	}
}

func replayEntries[T tensor.Element](op strided.Operator, dst, x, y []T, steps []uint8, size int) {
	for _, step := range steps {
		if step == stepBoth || op != strided.Mul {
			entry := dst[:size]
			switch step {
			case stepBoth:
				strided.Apply(op, entry, x, y)
			case 1:
				copy(entry, x)
			default:
				clear(entry)
				strided.Apply(op, entry, entry, y)
			}
			dst = dst[size:]
		}
		x, y = x[int(step&1)*size:], y[int(step>>1)*size:]
	}
}

package sparse

import (
	"context"
	"sync"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/product"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Plan is a sparse matrix, or a batch, prepared for many products with dense
// operands. It has its own copy of the values, so it does not see later changes
// to the matrix and outlives its Free. It is safe for concurrent use.
//
// On the CPU, a product into an existing result allocates nothing. Scratch space,
// where a thread needs some, is made once and then kept.
//
// A plan is on the device of its matrix. One on a GPU needs [Plan.Free].
type Plan[T tensor.Element] struct {
	outline   *Compressed[T] // The structure, and an empty buffer to stand for the values.
	conjugate bool

	values sync.RWMutex // SetValues waits for the products that are running.
	memberPlans[T]
	arranged *backend.Array // On a back end, the values; there are then no memberPlans.
}

// memberPlans is embedded under this name so that product.MembersOf can open a Plan,
// and users cannot.
type memberPlans[T tensor.Element] = product.Members[T]

// NewPlan prepares a for products a·x. For products with the transpose, plan
// a.T(). The option [Conjugated] then holds for every product.
//
// Planning makes a few passes over the entries. The plan holds up to three
// arrangements of the values, each with its own indices.
func NewPlan[T tensor.Element](ctx context.Context, a *Compressed[T], opts ...lacuna.Option) (*Plan[T], error) {
	c := call.New(ctx, "sparse.NewPlan", opts)
	if len(a.denseShape()) > 0 {
		return nil, c.Errorf(fault.Shape, "%s cannot be multiplied: it has dense axes", a.outline())
	}
	release, err := a.holdAnywhere(c)
	if err != nil {
		return nil, err
	}
	defer release()
	if a.isRemote() {
		return planOnBackend(c, a)
	}
	p := &Plan[T]{outline: adoptValues[T](a.structure, nil), conjugate: conjugatedKey.Get(opts, false)}
	if p.memberPlans, err = call.Make[product.Plan[T]](c, a.members()); err != nil {
		return nil, err
	}
	for i := range p.memberPlans {
		switch {
		case i > 0 && a.sharesPattern():
			p.memberPlans[i], err = p.memberPlans[0].Twin(c)
		case a.pattern(i).narrow():
			p.memberPlans[i], err = planMember[T, int32](c, a, i)
		default:
			p.memberPlans[i], err = planMember[T, int64](c, a, i)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := p.snapshot(c, a); err != nil {
		return nil, err
	}
	return p, nil
}

func planMember[T tensor.Element, I Index](c call.Call, a *Compressed[T], member int) (product.Plan[T], error) {
	matrix, err := rowsOf[T, I](c, a, member, false)
	if err != nil {
		return nil, err
	}
	return product.NewPlan(c, matrix)
}

// Shape returns the shape of the planned tensor.
func (p *Plan[T]) Shape() []int { return p.outline.Shape() }

// SetValues gives the plan the values of a, which must have the layout and the
// pattern that were planned. It costs a copy of the values and no new analysis.
// After an error the plan has its old values.
func (p *Plan[T]) SetValues(ctx context.Context, a *Compressed[T], opts ...lacuna.Option) error {
	c := call.New(ctx, "sparse.Plan.SetValues", opts)
	if !p.outline.sameOutline(&a.structure) {
		return c.Errorf(fault.Shape, "the plan is for %s, not %s", p.outline.outline(), a.outline())
	}
	release, err := a.holdAnywhere(c, p.outline.values.Buffer)
	if err != nil {
		return err
	}
	defer release()
	for i := range a.members() {
		if planned, given := p.outline.pattern(i), a.pattern(i); !planned.Equal(given) {
			return c.Errorf(fault.Invalid, "the pattern (%d entries) is not the planned one (%d entries): make a new plan",
				given.nnz, planned.nnz)
		}
	}
	if a.isRemote() {
		return p.arrange(c, a)
	}
	return p.snapshot(c, a)
}

// Free waits for running calls and releases what the plan has on a GPU. Later
// calls are errors, on any device. It may be called more than once.
func (p *Plan[T]) Free() {
	p.outline.Free()
	p.replaceArranged(nil)
}

func (p *Plan[T]) snapshot(c call.Call, a *Compressed[T]) error {
	if err := c.Err(); err != nil {
		return err
	}
	p.values.Lock()
	defer p.values.Unlock()
	for i, member := range p.memberPlans {
		_, values := a.member(i)
		member.SetValues(c, values)
	}
	return nil
}

// begin starts a product, which the caller ends with p.values.RUnlock.
func (p *Plan[T]) begin(c call.Call, x *tensor.Dense[T], opts []lacuna.Option) multiplication[T] {
	p.values.RLock()
	return multiplication[T]{
		call: c, a: p.outline, plans: p.memberPlans, arranged: p.arranged, x: denseArray(x),
		conjugate: conjugatedKey.Get(opts, p.conjugate),
	}
}

// MatMul is [MatMul] for the planned tensor.
func (p *Plan[T]) MatMul(ctx context.Context, x *tensor.Dense[T], opts ...lacuna.Option) (*tensor.Dense[T], error) {
	m := p.begin(call.New(ctx, "sparse.Plan.MatMul", opts), x, opts)
	defer p.values.RUnlock()
	return m.allocate()
}

// MatMulTo is [MatMulTo] for the planned tensor.
func (p *Plan[T]) MatMulTo(ctx context.Context, y, x *tensor.Dense[T], opts ...lacuna.Option) error {
	m := p.begin(call.New(ctx, "sparse.Plan.MatMulTo", opts), x, opts)
	defer p.values.RUnlock()
	return m.into(y)
}

// MatMulAdd is [MatMulAdd] for the planned tensor.
func (p *Plan[T]) MatMulAdd(
	ctx context.Context, y *tensor.Dense[T], alpha T, x *tensor.Dense[T], beta T, opts ...lacuna.Option,
) error {
	m := p.begin(call.New(ctx, "sparse.Plan.MatMulAdd", opts), x, opts)
	defer p.values.RUnlock()
	m.finish = spmm.Finish[T]{Scaled: true, Alpha: alpha, Beta: beta}
	return m.into(y)
}

package sparse

import (
	"context"
	"slices"
	"sync"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/product"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Plan is a sparse matrix, or a batch, prepared for many products with dense
// operands: pass it to [MatMul], [Layer] and their other forms in the matrix's
// place. It has its own copy of the values, so it does not see later changes to the
// matrix and outlives its Free. It is safe for concurrent use.
//
// On the CPU, a product into an existing result allocates nothing. Scratch space,
// where a thread needs some, is made once and then kept.
//
// A plan is on the device of its matrix. One on a GPU needs [Plan.Free].
type Plan[T tensor.Element] backend.TypedPlan[T]

// rawPlan is the state of a Plan.
type rawPlan struct {
	outline   *rawCompressed // The structure, and an empty buffer to stand for the values.
	conjugate bool

	values   sync.RWMutex   // SetValues waits for the products that are running.
	members  any            // On the CPU, a []product.Plan[T].
	arranged *backend.Array // On a back end, the values.
}

func (p *Plan[T]) raw() *rawPlan { return (*backend.TypedPlan[T])(p).Raw().(*rawPlan) }

func (p *rawPlan) HostPlans() any { return p.members }

// NewPlan prepares a for products a·x. For products with the transpose, plan
// a.T(). The option [Conjugated] then holds for every product.
//
// Planning makes a few passes over the entries. The plan holds up to three
// arrangements of the values, each with its own indices.
func NewPlan[T tensor.Element](ctx context.Context, a *Compressed[T], opts ...lacuna.Option) (*Plan[T], error) {
	raw, err := newPlan(call.New(ctx, "sparse.NewPlan", opts), &a.raw)
	if err != nil {
		return nil, err
	}
	raw.conjugate = conjugatedKey.Get(opts, false)
	return (*Plan[T])(backend.PlanAs[T](raw)), nil
}

func newPlan(c call.Call, a *rawCompressed) (*rawPlan, error) {
	if len(a.denseShape()) > 0 {
		return nil, c.Errorf(fault.Shape, "%s cannot be multiplied: it has dense axes", a.outline())
	}
	release, err := a.holdAnywhere(c)
	if err != nil {
		return nil, err
	}
	defer release()
	nothing, err := backend.NewArray(c, a.values.Buffer.Device().Scratch(), a.values.Type, []int{0})
	if err != nil {
		return nil, err
	}
	// On a back end the outline keeps the patterns, and with them what the kernels derive.
	p := new(rawPlan)
	if p.outline, err = settle(c, a.structure, nothing); err != nil {
		return nil, err
	}
	if err := p.load(c, a); err != nil {
		p.free()
		return nil, err
	}
	return p, nil
}

// Shape returns the shape of the planned tensor.
func (p *Plan[T]) Shape() []int { return slices.Clone(p.raw().outline.shape) }

// Device returns the device that holds the plan.
func (p *Plan[T]) Device() device.Device {
	return device.Device(p.raw().outline.values.Buffer.Device())
}

// SetValues gives the plan the values of a, which must have the layout and the
// pattern that were planned. It costs a copy of the values and no new analysis.
// After an error the plan has its old values.
func (p *Plan[T]) SetValues(ctx context.Context, a *Compressed[T], opts ...lacuna.Option) error {
	return p.raw().setValues(call.New(ctx, "sparse.Plan.SetValues", opts), &a.raw)
}

func (p *rawPlan) setValues(c call.Call, a *rawCompressed) error {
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
			return c.Errorf(fault.Invalid,
				"the pattern (%d entries) is not the planned one (%d entries): make a new plan",
				given.nnz, planned.nnz)
		}
	}
	return p.load(c, a)
}

// load gives the plan the values of a held tensor.
func (p *rawPlan) load(c call.Call, a *rawCompressed) error {
	if a.isRemote() {
		return p.arrange(c, a)
	}
	return typedTable[a.values.Type].snapshot(c, p, a)
}

// Free waits for running calls and releases what the plan has on a GPU. Later
// calls are errors, on any device. It may be called more than once.
func (p *Plan[T]) Free() { p.raw().free() }

func (p *rawPlan) free() {
	p.outline.values.Buffer.Free()
	p.replaceArranged(nil)
}

// snapshot gives a plan on the CPU the values of a, after an analysis if it is new.
func (typed[T]) snapshot(c call.Call, p *rawPlan, a *rawCompressed) (err error) {
	if p.members == nil {
		if p.members, err = planMembers[T](c, a); err != nil {
			return err
		}
	}
	if err := c.Err(); err != nil {
		return err
	}
	p.values.Lock()
	defer p.values.Unlock()
	for i, member := range plansOf[T](p) {
		member.SetValues(c, memberValues[T](a, i))
	}
	return nil
}

func plansOf[T tensor.Element](p *rawPlan) []product.Plan[T] { return p.members.([]product.Plan[T]) }

func planMembers[T tensor.Element](c call.Call, a *rawCompressed) ([]product.Plan[T], error) {
	plans, err := call.Make[product.Plan[T]](c, a.members())
	for i := 0; i < len(plans) && err == nil; i++ {
		switch {
		case i > 0 && a.sharesPattern():
			plans[i], err = plans[0].Twin(c)
		case a.pattern(i).narrow():
			plans[i], err = planMember[T, int32](c, a, i)
		default:
			plans[i], err = planMember[T, int64](c, a, i)
		}
	}
	return plans, err
}

func planMember[T tensor.Element, I Index](c call.Call, a *rawCompressed, member int) (product.Plan[T], error) {
	matrix, err := rowsOf[T, I](c, a, member, false)
	if err != nil {
		return nil, err
	}
	return product.NewPlan(c, matrix)
}

// arrange is snapshot on a back end. It fills new memory, since a GPU may fail half way.
func (p *rawPlan) arrange(c call.Call, a *rawCompressed) error {
	kernels, planned, err := p.outline.productKernels(c)
	if err != nil {
		return err
	}
	values, err := backend.NewArray(c, a.values.Buffer.Device(), a.values.Type, a.values.Shape)
	if err != nil {
		return err
	}
	planned.Values = a.values
	if err := kernels.Arrange(c, values.Address(), planned); err != nil {
		values.Buffer.Free()
		return err
	}
	p.replaceArranged(&values)
	return nil
}

func (p *rawPlan) replaceArranged(values *backend.Array) {
	p.values.Lock()
	defer p.values.Unlock()
	if p.arranged != nil {
		p.arranged.Buffer.Free()
	}
	p.arranged = values
}

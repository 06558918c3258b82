package sparse

import (
	"sync/atomic"
	"weak"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/transpose"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A transposition is the pattern of a transpose, of the same index type, and
// where its entries come from.
type transposition struct {
	pattern *Pattern
	order   *backend.Buffer // see transposedOrder
	// The last pattern that was found equal to pattern.
	twin atomic.Pointer[weak.Pointer[Pattern]]
}

// transposedOrder returns the permutation: entry k of the transpose is entry
// order[k] of the original.
func transposedOrder[I Index](t *transposition) []I { return backend.Slice[I](t.order) }

// transposition returns p's transposition, which is made on first use and kept
// with p. Its memory follows p's width, as that of any transpose does.
func (p *Pattern) transposition(c call.Call) (*transposition, error) {
	if t := p.cachedTransposition.Load(); t != nil {
		return t, nil
	}
	build := buildTransposition[int64]
	if p.narrow() {
		build = buildTransposition[int32]
	}
	t, err := build(c, p)
	if err != nil {
		return nil, err
	}
	p.cachedTransposition.CompareAndSwap(nil, t)
	return p.cachedTransposition.Load(), nil
}

// matches reports whether q is the transposed pattern. Asking again about the
// same q costs nothing.
func (t *transposition) matches(q *Pattern) bool {
	if twin := t.twin.Load(); twin != nil && twin.Value() == q {
		return true
	}
	if !t.pattern.Equal(q) {
		return false
	}
	twin := weak.Make(q)
	t.twin.Store(&twin)
	return true
}

func buildTransposition[I Index](c call.Call, p *Pattern) (*transposition, error) {
	pointers, indices, err := csr.Allocate[I](c, 1, p.width, p.nnz)
	if err != nil {
		return nil, err
	}
	order, err := transpose.WithOrder(c, plainPattern[I](p), pointers, indices)
	if err != nil {
		return nil, err
	}
	return &transposition{pattern: adoptPattern(p.lines, pointers, indices), order: backend.WrapHost(order)}, nil
}

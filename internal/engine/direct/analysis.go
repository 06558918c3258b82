// Package direct solves linear systems and least-squares problems by multifrontal Cholesky, LU and QR
// factorisations. An [Analysis] orders a pattern and finds the fronts, and a [Factor] holds the numbers.
//
// The input alone decides the order of every sum, so no bit depends on the threads.
package direct

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/engine/ordering"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// The methods and the orderings, by their public names.
const (
	Cholesky = "cholesky"
	LU       = "lu"
	QR       = "qr"

	MinimumDegree       = "amd"
	ColumnMinimumDegree = "colamd"
	Dissection          = "nd"
	Band                = "rcm"
	Natural             = "natural"
)

const (
	// Dissection takes about as long, for each edge, as so many operations of a factorisation.
	dissectionFlops = 2e4
	// It is not known to save more than this factor over minimum degree.
	dissectionGain   = 16
	speculativeEdges = 1 << 20
)

// A Request says how to analyse a matrix.
type Request struct {
	Method   string
	Symmetry Symmetry // for Cholesky
	Ordering string   // "" to choose
	// Budget, unless 0, is the most operations that are worth spending. Beyond it the error is [ordering.ErrCostly].
	Budget float64
}

// A Failure says that a matrix has no factors of the kind that was asked for.
type Failure struct {
	// Line is a row that depends on the others, or for the QR factors of a tall matrix a column.
	Line int
	// Indefinite says only that Cholesky found no positive pivot there. Otherwise the matrix is singular.
	Indefinite bool
}

func (f *Failure) Error() string { return fmt.Sprintf("no pivot for line %d", f.Line) }

// An Analysis is all of a factorisation that the pattern decides. It does not change.
type Analysis struct {
	Method, Ordering string
	Entries          int // of the factors, but for those that delayed pivots add
	Flops            float64

	*tree
	scaling // for LU, and the QR factors of a square matrix
	lu      *luLayout
	qr      *qrLayout
}

// Analyze orders a matrix and lays out its factors. Only the matching of LU reads the values.
func Analyze[S frontal.Scalar](c call.Call, a Matrix[S], r Request) (*Analysis, error) {
	an := &Analysis{Method: r.Method}
	if r.Budget == 0 {
		r.Budget = math.Inf(1)
	}
	matched, err := rescale(c, an, a)
	switch {
	case err != nil:
	case r.Method == Cholesky:
		err = an.layOutCholesky(c, a.graph(), r)
	case r.Method == LU:
		err = an.layOutLU(c, a.graph(), matched, r)
	default:
		err = an.layOutQR(c, a.graph(), a.Columns, r)
	}
	if err == nil && an.Flops > r.Budget {
		err = ordering.ErrCostly
	}
	if err != nil {
		return nil, err
	}
	return an, nil
}

// Rescaled returns the analysis for other values on the same pattern.
func Rescaled[S frontal.Scalar](c call.Call, an Analysis, a Matrix[S]) (*Analysis, error) {
	_, err := rescale(c, &an, a)
	return &an, err
}

func rescale[S frontal.Scalar](c call.Call, an *Analysis, a Matrix[S]) (matched []int32, err error) {
	if an.Method != Cholesky && a.Rows() == a.Columns {
		matched, an.scaling, err = match(c, a)
	}
	return matched, err
}

// Order returns the ordering of that name for an undirected graph.
func Order(c call.Call, g graph.Graph, name string) (order []int32, err error) {
	switch name {
	case MinimumDegree:
		order, _, err = ordering.MinimumDegree(c, g, math.Inf(1))
	case ColumnMinimumDegree:
		order, err = ordering.ColumnMinimumDegree(c, g, g.Len(), math.Inf(1))
	case Dissection:
		order, err = ordering.NestedDissection(c, g)
	case Band:
		order, err = ordering.ReverseCuthillMcKee(c, g)
	default:
		order, err = call.Raw[int32](c, g.Len())
		for v := range order {
			order[v] = int32(v)
		}
	}
	return order, err
}

// plant orders an undirected graph and finds its fronts. A factorisation takes cost times the operations of
// Cholesky. arrange may reorder the components.
func (an *Analysis) plant(c call.Call, g graph.Graph, r Request, cost float64, arrange func([]int32) []int32) (err error) {
	var (
		e                *elimination
		order, dissected []int32
		flops            float64
	)
	if an.Ordering = r.Ordering; r.Ordering != "" {
		order, err = Order(c, g, r.Ordering)
	} else {
		an.Ordering = MinimumDegree
		order, flops, dissected, err = candidates(c, g, r.Budget/cost, dissectionFlops/cost)
	}
	if err == nil && dissected != nil {
		e, err = eliminationOf(c, g, arrange(dissected))
	}
	if err != nil {
		return err
	}
	if e != nil && e.flops < flops {
		an.Ordering = Dissection
	} else if e, err = eliminationOf(c, g, arrange(order)); err != nil {
		return err
	}
	an.Flops = cost * e.flops
	return an.grow(c, e, r.Budget/cost)
}

// grow makes the fronts, unless Cholesky's operations pass the budget.
func (an *Analysis) grow(c call.Call, e *elimination, budget float64) (err error) {
	if e.flops > budget {
		return ordering.ErrCostly
	}
	for _, count := range e.counts {
		an.Entries += int(count)
	}
	an.tree, err = treeOf(c, e)
	return err
}

// candidates returns the order of minimum degree with its operations. If those pass so many for each edge, and
// there is the memory, it also returns that of dissection.
func candidates(c call.Call, g graph.Graph, budget, perEdge float64) (order []int32, flops float64, dissected []int32, err error) {
	edges := len(g.Targets) + g.Len()
	dissection, cancel := c.Cancellable()
	defer cancel()
	steps := []func(){
		func() {
			if order, flops, err = ordering.MinimumDegree(c, g, dissectionGain*budget); err != nil || flops <= perEdge*float64(edges) {
				cancel()
			}
		},
		func() { dissected, _ = ordering.NestedDissection(dissection, g) },
	}
	// The first cut of a large graph leaves threads idle, so it begins before it is known to be needed.
	// That is the caller's task, which the other thread can then join.
	if edges > speculativeEdges && c.Threads() > 1 {
		_ = c.For(2, func(_, task int) { steps[1-task]() })
	} else if steps[0](); dissection.Err() == nil {
		steps[1]()
	}
	if dissection.Err() != nil {
		dissected = nil
	}
	return order, flops, dissected, cmp.Or(c.Err(), err)
}

// IsSingular reports whether err is a [Failure] that shows the matrix to be singular.
func IsSingular(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && !failure.Indefinite
}

// Package ordering numbers the vertices of an undirected graph so that eliminating
// them in turn makes little fill, or so that neighbours lie close. An order lists
// the vertices, first to last.
package ordering

import (
	"errors"
	"math"

	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// ErrCostly reports that elimination would take more operations than were allowed.
var ErrCostly = errors.New("the factors would cost too much")

// MinimumDegree returns the approximate minimum degree order, and about how many operations a Cholesky
// factorisation then takes. It gives up with [ErrCostly] once they pass the budget.
func MinimumDegree(c call.Call, g graph.Graph, budget float64) (order []int32, flops float64, err error) {
	if err := c.Afford(quotientWords(g.Len(), len(g.Targets)), 4); err != nil {
		return nil, 0, err
	}
	var q quotient
	q.load(g, g.Len())
	order, err = q.eliminate(c, make([]int32, 0, g.Len()), budget)
	return order, q.flops, err
}

// ColumnMinimumDegree returns the minimum degree order of AᵀA without forming it: the rows of A, which
// list their columns, are the first elements (Davis, Gilbert, Larimore and Ng, 2004).
func ColumnMinimumDegree(c call.Call, rows graph.Graph, columns int, budget float64) ([]int32, error) {
	rowsOf, err := rows.Reversed(c, columns)
	if err == nil {
		err = c.Afford(quotientWords(rows.Len()+columns, 2*len(rows.Targets)), 4)
	}
	if err != nil {
		return nil, err
	}
	var q quotient
	q.loadColumns(rows, rowsOf)
	return q.eliminate(c, make([]int32, 0, columns), budget)
}

// denseDegree returns the degree from which one of n vertices is left to the end. It would be
// met, at the cost of its whole list, in nearly every step.
func denseDegree(n int) int { return max(16, int(10*math.Sqrt(float64(n)))) }

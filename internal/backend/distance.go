package backend

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// DistanceKernels is what a back end needs for package distance.
type DistanceKernels interface {
	// WeighRows prepares a CSR matrix of floats, with no batch or dense axes, for
	// a metric. The matrix must be held during each use of the result.
	WeighRows(c call.Call, m metric.Metric, rows *Compressed) (WeighedRows, error)
}

// WeighedRows are the rows of a matrix under one metric. Queries have the same
// back end, metric and element type.
type WeighedRows interface {
	Freer
	// Refused reports whether the metric refuses some value. Such rows can only be freed.
	Refused() bool
	// Tabulate readies the rows for Pairwise and Search, which many goroutines may then call.
	Tabulate(c call.Call) error
	// Pairwise fills dst, which has any strides, with the distances to these rows
	// from the queries that start at first.
	Pairwise(c call.Call, dst *Array, queries WeighedRows, first int, meter *call.Meter) error
	// Search finds the neighbours among these rows, of which there are some, of the
	// queries from first on.
	Search(c call.Call, queries WeighedRows, first int, goal SearchGoal, allocate ListAllocator) error
}

// A SearchGoal says which rows a search wants.
type SearchGoal struct {
	K           int      // the most rows for a query
	Radius      float64  // the largest distance, negated where larger is nearer
	Overlapping bool     // only rows that share a column with the query
	SkipsSelf   bool     // never the row with the query's number
	Allowed     []uint32 // if not nil, a bit for each row
}

// A ListAllocator returns the host memory for the neighbours of the next few queries,
// laid out as distance.Neighbor is, and whether the search is to go on after them.
// Those of the i-th are to be the items from starts[i] up to starts[i+1].
type ListAllocator func(starts []int64) (room []byte, more bool, err error)

// Package lacuna holds what every Lacuna package shares: the options of an
// operation and the kinds of error. The work is done elsewhere:
//
//	distance   exact nearest neighbours and pairwise distances
//	text       strings to sparse rows; matching and deduplicating lists
//	link       record linkage: joining tables by rows that are alike
//	sparse     sparse tensors, their products and gradients
//	tensor     dense tensors
//	solve      linear systems, eigenpairs, the truncated SVD and PCA
//	format     reading and writing files
//	inspect    statistics and pictures of a tensor
//	device     where storage lives; package cuda opens a GPU
//	gonumview  views between Lacuna's types and gonum's
//
// # Operations
//
// A bulk operation has the form Op(ctx, operands..., opts...). It returns when
// the work is done, or soon after ctx is cancelled, with an error that wraps
// the context's. It never changes its inputs, and the bits of its result do not
// depend on the number of threads. The form OpTo(ctx, dst, operands...)
// overwrites dst and allocates no result.
//
// Any number of goroutines may read one tensor, plan or index at once.
//
// # Errors
//
// Bad shapes, data, files and devices give errors that name the operation and
// the offending values, and that match one of this package's Err values under
// [errors.Is]. Only element access panics, as a slice does, and a tensor that is
// nil or did not come from a constructor.
package lacuna

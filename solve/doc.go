// Package solve holds the jobs that are loops around sparse products: linear
// systems, least squares, the truncated SVD and PCA. They run on the CPU.
//
// # Linear systems
//
// [Linear] chooses a method and a preconditioner for a matrix. To choose
// yourself, or to solve with a plan or your own operator, call [CG], [BiCGStab],
// [GMRES] or [LSQR]. [Triangular] solves by substitution.
//
// The right-hand side b is a vector, or a matrix whose columns are solved one
// after another. The solution has the rank of b, and no operand is changed.
//
// A solve has converged when ‖b − A·x‖ ≤ tolerance·‖b‖ in the 2-norm, whatever
// the preconditioner. That is decided on a residual computed afresh from x,
// never on the one that the method carries along. A zero b gives a zero x.
//
// An iteration allocates nothing, and the bits of a result do not depend on the
// number of threads.
//
// # Errors
//
// A method that stops short returns a [*ConvergenceError] together with its best
// result. With any other error, cancellation included, there is no result. NaN
// and ±Inf in the input are [lacuna.ErrInvalid], and so is a [*PivotError].
package solve

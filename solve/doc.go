// Package solve finds the solutions of linear systems and least-squares problems,
// eigenpairs, the truncated SVD and PCA. They run on the CPU.
//
// # Linear systems
//
// [Linear] and [LinearComplex] choose a method for a matrix. To solve with one
// matrix many times call [Factorize], and to factor one pattern many times [Analyze].
// To iterate with a plan or your own operator, call [CG], [BiCGStab], [GMRES] or
// [LSQR]. [Triangular] solves by substitution.
//
// The right-hand side b is a vector, or a matrix with a column for each system.
// The solution has the rank of b, and no operand is changed.
//
// An iteration has converged when ‖b − A·x‖ ≤ tolerance·‖b‖ in the 2-norm, whatever
// the preconditioner. That is decided on a residual computed afresh from x,
// never on the one that the method carries along. A zero b gives a zero x.
//
// That norm can hide whole rows, so every solution is also judged by its backward
// error; see [Solution]. A factorisation refines x until that is down to rounding.
// An iteration goes on until it is near the tolerance, unless [Tolerance] is given.
// Whatever should temper trust in x is in the solution's Notes.
//
// An iteration allocates nothing, and the bits of a result do not depend on the
// number of threads.
//
// # SVD and PCA
//
// [TruncatedSVD] and [FitPCA] run block Lanczos until each triplet's residual,
// the greater of ‖A·v − σ·u‖ and ‖Aᵀ·u − σ·v‖, is at most tolerance·σ, or is down
// to the rounding that the largest σ causes. The default tolerance is 1e-8 in
// float64 and 1e-4 in float32, and the default limit is 100 iterations for each
// component, and at least 10,000.
//
// A repeated value is found as often as it occurs, and beyond the matrix's rank
// the values are zero but for rounding. The element of greatest magnitude in each
// right vector is positive. The start is seeded, so results repeat bit for bit
// with any number of threads.
//
// # Errors
//
// A method that stops short returns a [*ConvergenceError] together with its best
// result. With any other error, cancellation included, there is no result. NaN
// and ±Inf in the input are [lacuna.ErrInvalid], and so is a [*PivotError].
package solve

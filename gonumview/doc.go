// Package gonumview lets Lacuna and gonum work on the same data.
//
// A [Matrix] shows a sparse matrix to gonum. [ToDense], [ToVecDense], [FromDense]
// and [FromVecDense] give dense data the other library's type. None of them copies a
// value, so a change on one side is seen on the other, and a view is valid until
// its tensor is freed. The data must be on the CPU.
//
// gonum's own Mul calls At for every cell of a foreign matrix. For products, give
// the dense operands to package sparse instead.
package gonumview

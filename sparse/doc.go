// Package sparse has tensors that store only some of their elements, and the
// operations on them.
//
// [COO] lists entries with their coordinates, in any order and along any number
// of axes: it is the form in which data is gathered. [Compressed] holds matrices,
// and batches of them, in one of the layouts CSR, CSC, BSR and BSC: it is the
// form in which they are computed with. A [Builder] leads from single entries to
// either.
//
// A method describes a tensor, changes it in place, or gives its elements, or some
// of them, in another form. Whatever computes new values or joins tensors is a
// function, which takes a Compressed unless its name says COO.
//
// # Shapes
//
// The shape of a Compressed is (batch..., rows, columns, dense...). One of rows
// and columns is the compressed axis, whose steps are called lines, and the other
// is the plain axis. Memory follows the entries and the compressed axis, never
// the plain axis alone, so a CSR matrix may have 2^40 columns. Any axis may have
// length 0.
//
// # Patterns
//
// A [Pattern] says where the entries of one matrix are. It is checked once and
// never changes, so no tensor is ever invalid, and tensors share patterns freely.
// Constructors copy indices. Only functions named Unsafe... alias them, and their
// caller must leave them alone from then on. Indices have 32 bits where
// everything fits and else 64, or as [IndexBits] asks.
//
// # Stored zeros
//
// An absent element is zero, but a zero may also be stored, as those inside a
// block are. It stays stored until it is pruned. A transpose or a change of
// layout keeps the bits of every value.
//
// # Products and gradients
//
// [MatMul] and [Layer] multiply by a dense operand, and [SpGEMM] by a sparse one.
// For many products with one matrix, pass a [Plan] in its place. [SDDMM], [Softmax]
// and [Attention] work at the entries of a mask.
//
// No graph is recorded. OpGrad takes what it needs of Op's operands and result y,
// and last dy, the gradient of the loss for y. It returns the gradients for the
// operands, in their order. That of a sparse operand shares its pattern, so the
// two tensors' [Compressed.Values] line up element by element.
//
// # Views and changes in place
//
// [Compressed.T], [Compressed.Member], [Compressed.Values], [Compressed.Detach]
// and [Compressed.ToIndexBits] share the values. [Replace], [ResizeLike],
// [Compressed.Resize] and [Compressed.Reset] give one tensor new storage and raise
// its [Compressed.Version]; views taken before stay as they were. Any number of
// goroutines may read a tensor at once, but a change needs it to itself.
package sparse

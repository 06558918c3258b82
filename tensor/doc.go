// Package tensor has [Dense], a tensor of any rank that stores every element. It
// is the dense operand and result of Lacuna's sparse operations.
//
// A tensor holds one of the six [Element] types. An axis may have length 0, and a
// tensor of rank 0 holds one element. Axes are numbered from 0.
//
// # Views and copies
//
// A Dense is a shape and strides over storage. These return views, which share
// the storage and cost nothing for each element:
//
//	Reshape, Share, Slice, Select, Permute, T
//
// These return row-major tensors with storage of their own:
//
//	Clone, Resized, ToDevice, Cast, and Contiguous where it must
//
// Every operation takes any view. Any number of goroutines may read a tensor at
// once, and may write elements that no other reads or writes.
//
// # Elements
//
// [Dense.At] and [Dense.Set] reach one element, [Dense.Row] and [Dense.Data] give
// Go slices, and accessors such as [Accessor2] serve tight loops. These panic
// where a slice would, and off the CPU. Everything else returns errors.
//
// # Broadcasting
//
// [Add], [Sub], [Mul] and [Div] follow NumPy: the shapes are aligned at their last
// axes, and an axis that is missing or of length 1 is repeated to match the
// other. So a tensor of rank 0 acts as a scalar. Integer arithmetic wraps.
//
// The To forms overwrite dst, which must have the result's shape. It may be the
// same view as an operand, but may not share elements with one in any other way.
// Bad input leaves dst unchanged; a cancelled call may leave it partly written.
//
// # Devices and memory
//
// [On] places a new tensor on a device, and a result is made on the device of its
// first operand. Constructors, views, copies, casts and fills work on every
// device; arithmetic, reductions and comparisons need the CPU. Only
// [Dense.ToDevice], [CopyTo] and [CopyValuesTo] move a tensor's elements between
// devices.
//
// Storage on Go's heap is collected as usual. Storage from a GPU or from your own
// allocator should be released with [Dense.Free], through any one of its views.
package tensor

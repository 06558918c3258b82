// Package cuda opens NVIDIA GPUs as devices. It loads the driver when it is first
// called, so a program needs no cgo and no CUDA toolkit, and runs as before where
// there is no driver. The GPU must have compute capability 7.0, and the driver
// CUDA 11.0, or later.
//
// A tensor goes to a GPU with ToDevice, or is made there with [tensor.On], and
// the usual calls then run there. They return when their work is done, and any
// number of goroutines may share a device. Operands on different devices give
// lacuna.ErrDevice and an operation that the GPU lacks lacuna.ErrUnsupported:
// nothing is copied unasked. docs/gpu.md lists the operations.
//
// # Memory
//
// Call Free on what you make on a GPU. The collector frees it too, but does not
// know when the GPU is short of memory. Where that runs out the error is an
// [OutOfMemoryError], and the device goes on working. Freed blocks, up to a
// quarter of the GPU's memory, are kept for reuse; [Trim] gives them back.
//
// # Other libraries
//
// Lacuna uses the GPU's primary context and its default stream, so the addresses
// of the Unsafe functions are valid in cuSPARSE and the CUDA runtime. Work that you
// start on a non-blocking stream must end before Lacuna reads or frees its memory.
//
// # Linking
//
// Importing this package makes a Linux program link dynamically. With the build
// tag nocuda it does not, and [Open] always fails, as it does on macOS.
package cuda

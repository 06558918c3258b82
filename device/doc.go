// Package device says where a tensor's storage lives.
//
// All operands of a call must be on one device, and its result is made where
// its first operand is. Nothing is copied between devices unasked: mixed
// operands, or an operation that a device lacks, are errors.
package device

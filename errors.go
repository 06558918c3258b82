package lacuna

import "github.com/lacuna-sparse/lacuna/internal/run/fault"

// The kinds of error, for use with [errors.Is].
var (
	// ErrShape reports shapes that are malformed or do not fit each other.
	ErrShape = fault.Shape
	// ErrInvalid reports an argument, an index or a value that is not allowed.
	ErrInvalid = fault.Invalid
	// ErrTooLarge reports a size that overflows or passes the memory limit.
	ErrTooLarge = fault.TooLarge
	// ErrMalformed reports a file that is broken, cut short or ambiguous.
	ErrMalformed = fault.Malformed
	// ErrUnsupported reports a sound request that Lacuna, or the device that
	// holds the operands, cannot serve. It is [errors.ErrUnsupported].
	ErrUnsupported = fault.Unsupported
	// ErrDevice reports operands on different devices, or a device that failed.
	ErrDevice = fault.Device
	// ErrFreed reports the use of storage after Free.
	ErrFreed = fault.Freed
	// ErrConflict reports a write that would undo another writer's update.
	ErrConflict = fault.Conflict
)

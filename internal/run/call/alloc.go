package call

import (
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Bytes returns the size of count elements of the given size, or an error if
// it overflows or passes the call's own limit.
func (c Call) Bytes(count, size int) (int, error) {
	bytes, ok := memory.Product(count, size)
	if !ok {
		return 0, c.Errorf(fault.TooLarge, "an array of %d elements is too large to address", count)
	}
	if bytes > c.limit {
		return 0, c.Errorf(fault.TooLarge, "an array of %s is too large for the memory limit of %s",
			memory.Size(bytes), memory.Size(c.limit))
	}
	return bytes, c.refusal
}

// Afford returns an error unless count elements of the given size may be
// allocated on the host.
func (c Call) Afford(count, size int) error {
	bytes, err := c.Bytes(count, size)
	if err != nil {
		return err
	}
	return c.Wrap(memory.Check(bytes))
}

// Make is make([]T, n) with an error in place of a crash. Every array whose
// length follows the input comes from Make, Raw or Grow.
func Make[T any](c Call, n int) ([]T, error) {
	var zero T
	if err := c.Afford(n, int(unsafe.Sizeof(zero))); err != nil {
		return nil, err
	}
	return memory.Zeroed[T](n), nil
}

// Raw is Make for a caller that writes every element before any is read: the
// memory is not cleared.
func Raw[T element.Plain](c Call, n int) ([]T, error) {
	var zero T
	if err := c.Afford(n, int(unsafe.Sizeof(zero))); err != nil {
		return nil, err
	}
	return memory.Raw[T](n), nil
}

// Grow is slices.Grow with an error in place of a crash.
func Grow[T any](c Call, s []T, n int) ([]T, error) {
	if n <= cap(s)-len(s) {
		return s, nil
	}
	var zero T
	if err := c.Afford(max(n, len(s)+n, cap(s)+cap(s)/4), int(unsafe.Sizeof(zero))); err != nil {
		return s, err
	}
	return slices.Grow(s, n), nil
}

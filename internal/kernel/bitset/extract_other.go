//go:build !amd64 || purego

package bitset

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func extractVector[T element.Any, I element.Index]([]I, []T, []uint64, []T) (n, done int) {
	return 0, 0
}

//go:build !amd64 || purego

package bitset

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func decodeVector[I element.Index]([]I, []uint64) (n, done int) { return 0, 0 }

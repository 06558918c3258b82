//go:build !(amd64 || arm64) || purego

package softmax

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func rowsVector[T element.Float](_, _, _ []T, _ []int, _ T) bool { return false }

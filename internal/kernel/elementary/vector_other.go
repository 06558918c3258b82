//go:build !(amd64 || arm64) || purego

package elementary

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func expVector[T element.Float]([]T, T) bool { return false }

func logVector([]float64) bool { return false }

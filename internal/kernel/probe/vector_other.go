//go:build !(amd64 || arm64) || purego

package probe

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func multiplyAddVector[T element.Float](_ []T, _ T, _ int) bool { return false }

func sumVector(_ []int64) (total int64, done int) { return 0, 0 }

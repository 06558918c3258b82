//go:build !unix

package kerneltest

import (
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Guarded returns a copy of s. Only Unix systems put a guard page behind it.
func Guarded[T element.Plain](_ testing.TB, s []T) []T { return slices.Clip(slices.Clone(s)) }

//go:build !amd64 || purego

package sddmm

import "github.com/lacuna-sparse/lacuna/internal/element"

func dotsVector[T element.Float, I element.Index](*Pass[T, I]) bool { return false }

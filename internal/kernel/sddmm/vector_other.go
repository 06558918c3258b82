//go:build !(amd64 || arm64) || purego

package sddmm

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func dotsVector[T element.Float, I element.Index](*Pass[T, I]) bool { return false }

func allDotsVector[T element.Float](_, _, _ []T, _, _, _ int) bool { return false }

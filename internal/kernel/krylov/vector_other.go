//go:build !(amd64 || arm64) || purego

package krylov

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func dotsVector[T element.Float](_, _ []T) (n int, xy, yy float64) { return 0, 0, 0 }

func combineVector[T element.Float](_, _, _ []T, _, _ float64) (n int, squares float64) { return 0, 0 }

func weighVector[T element.Float](_, _, _ []T) int { return 0 }

func descendVector[T element.Float](_, _, _ []T, _ float64) (n int, rr, rz float64) { return 0, 0, 0 }

func advanceVector[T element.Float](_, _, _, _, _ []T, _, _ float64) int { return 0 }

func projectVector[T element.Float](_ []float64, _ []T, _ [][]T, _ int) int { return 0 }

func subtractVector[T element.Float](_ []T, _ []float64, _ [][]T, _ int) int { return 0 }

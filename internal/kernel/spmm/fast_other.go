//go:build !(amd64 || arm64) || purego

package spmm

import "github.com/lacuna-sparse/lacuna/internal/run/element"

func rowsFast[T element.Any, I element.Index](CSR[T, I], *Product[T]) bool { return false }

func dotsFast[T element.Any, I element.Index]([]T, CSR[T, I], []T) bool { return false }

func blocksFast[T element.Any, I element.Index](Panel[T], []I, []T, [2]int, Panel[T], int) bool {
	return false
}

func windowFast[T element.Any]([]T, *Window, []T, []T, bool) bool { return false }

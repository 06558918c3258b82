//go:build !(amd64 || arm64) || purego

package prefetch

func fetch(*byte, int, []int) {}

func fetchAll(*byte, int) {}

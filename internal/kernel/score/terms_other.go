//go:build !(amd64 || arm64) || purego

package score

func termsVector[T Float](_ Op, _ float64, _, _ []T) bool { return false }

func addTermsVector[T Float](_ Op, _ float64, _, _ []T, _ []Entry[T]) bool { return false }

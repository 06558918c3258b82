//go:build !(amd64 || arm64) || purego

package dense

func updateVector(_ *float64, _ int, _ *float64, _, _ int, _ *float64, _, _, _, _, _ int) bool {
	return false
}

func dotsVector(_, _ []float64, _ int, _ []float64) bool { return false }

func scatterAddVector(_, _ *float64, _ []int32) bool { return false }

func scaleVector([]float64, float64) int { return 0 }

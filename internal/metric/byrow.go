package metric

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// FilterByRow returns a filter whose y is a key for each row, from [Judge.KeyOf]. It passes
// all that [Judge.Filter] would pass given that key. The judge must rank by key.
func (j *Judge[T]) FilterByRow() score.Filter[T] {
	if j.metric.Kind == Dot { // Its keys may be negative, and nothing here is rounded.
		return score.Filter[T]{Y: -1, Floor: T(math.Inf(-1))}
	}
	// This is Filter's limit, with as much again for rounding the key's part of the sum.
	// Relax allows for the other parts.
	stretch := (1 + 0x1p-19) / (1 - j.growingError)
	return j.Relax(score.Filter[T]{Base: j.Base, X: j.X, Y: T(-stretch), Limit: T(stretch * j.fixedError)})
}

package link

import (
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var (
	oneToOneKey  = call.Key[bool]{Name: "link.OneToOne", Takers: "link.Tables"}
	blockKey     = call.Key[[]Field]{Name: "link.Block", Takers: "link.*"}
	thresholdKey = call.Key[*float64]{Name: "link.Threshold", Takers: "link.*"}
)

// OneToOne gives each row at most one partner. Use it whenever neither table has duplicates: a row that is taken
// then leaves its rivals free. [Tables] takes it.
func OneToOne() lacuna.Option { return oneToOneKey.Set(true) }

// Block links only rows that are equal in all the given fields, apart from case, accents, spacing and a
// number's idle zeros. An empty value equals only another, and the fields' weights are ignored. [Tables] and
// [Groups] take it.
func Block(equal ...Field) lacuna.Option { return blockKey.Set(slices.Clone(equal)) }

// Threshold accepts the pairs with at least this score, from 0 to 1, in place of the threshold that the scores
// suggest. It changes no score. [Tables] and [Groups] take it.
func Threshold(score float64) lacuna.Option { return thresholdKey.Set(&score) }

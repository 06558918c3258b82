package distance

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// The operations that take an option.
const searches = "distance.Index.Nearest* distance.Index.Within*"

var (
	overlappingKey = call.Key[bool]{Name: "distance.Overlapping", Takers: searches}
	includeSelfKey = call.Key[bool]{Name: "distance.IncludeSelf", Takers: "distance.Index.*Self*"}
	radiusKey      = call.Key[*float64]{Name: "distance.Radius", Takers: searches}
	onlyKey        = call.Key[*search.Subset]{Name: "distance.Only", Takers: searches}
)

// Overlapping makes a search return only rows that share a column with the query: one where neither is 0. An
// [Index]'s Nearest and Within methods take it.
func Overlapping() lacuna.Option { return overlappingKey.Set(true) }

// IncludeSelf lets a row be its own neighbour when an index searches its own rows. An [Index]'s Self methods take
// it.
func IncludeSelf() lacuna.Option { return includeSelfKey.Set(true) }

// Only makes a search choose among the given rows, so that it still returns k where there are as many. Numbers
// that the index lacks match nothing. The option keeps its own copy of rows: make it once to use it in many
// searches. An [Index]'s Nearest and Within methods take it.
func Only(rows []int) lacuna.Option { return onlyKey.Set(search.NewSubset(rows)) }

// Radius makes a search return only rows at a distance of at most radius, or under [Dot] with a product of at
// least radius. The search then skips the others, so it is quicker than filtering its result. The radius is
// rounded to the index's type. NaN is an error, and so is a negative radius except under [Dot]. With
// [Index.Within] and its like, both radii apply. An [Index]'s Nearest and Within methods take it.
func Radius(radius float64) lacuna.Option { return radiusKey.Set(&radius) }

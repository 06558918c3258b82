package distance

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var (
	overlappingKey call.Key[bool]
	includeSelfKey call.Key[bool]
	radiusKey      call.Key[*float64]
	onlyKey        call.Key[*search.Subset]
)

// Overlapping makes a search return only rows that share a column with the
// query: one where neither is 0.
func Overlapping() lacuna.Option { return overlappingKey.Set(true) }

// IncludeSelf lets a row be its own neighbour when an index searches its own rows.
func IncludeSelf() lacuna.Option { return includeSelfKey.Set(true) }

// Only makes a search choose among the given rows, so that it still returns k
// where there are as many. Numbers that the index lacks match nothing. The option
// keeps its own copy of rows: make it once to use it in many searches.
func Only(rows []int) lacuna.Option { return onlyKey.Set(search.NewSubset(rows)) }

// Radius makes a search return only rows at a distance of at most radius, or under
// [Dot] with a product of at least radius. The search then skips the others, so it
// is quicker than filtering its result. The radius is rounded to the index's type.
// NaN is an error, and so is a negative radius except under [Dot]. With
// [Index.Within] and its like, both radii apply.
func Radius(radius float64) lacuna.Option { return radiusKey.Set(&radius) }

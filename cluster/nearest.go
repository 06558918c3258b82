package cluster

import (
	"fmt"
	"math"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
)

// A worker in another process finds functions and types by these names.
func init() {
	beam.RegisterCoder(reflect.TypeFor[Block](), encodeBlock, decodeBlock)
	beam.RegisterType(reflect.TypeFor[shard]())
	beam.RegisterType(reflect.TypeFor[tour]())
	beam.RegisterType(reflect.TypeFor[part]())
	beam.RegisterFunction(survey)
	beam.RegisterFunction(byShard)
	beam.RegisterDoFn(&planFn{})
	beam.RegisterDoFn(&searchFn{})
	beam.RegisterDoFn(&writeFn{})
	beam.RegisterDoFn(&commitFn{})
	register.Combiner1[Block](&mergeFn{})
	register.Emitter1[tour]()
	register.Emitter2[int64, Block]()
	register.Iter1[string]()
	register.Iter1[shard]()
	register.Iter1[Block]()
	register.Iter1[part]()
}

const namespace = "lacuna"

var (
	pairsTotal   = beam.NewCounter(namespace, "pairs_total")
	pairsDone    = beam.NewCounter(namespace, "pairs_done")
	rowsSearched = beam.NewCounter(namespace, "rows_searched")
)

// A Search says which neighbours to find.
type Search struct {
	K      int // how many for each query: at least 1, or 0 for all within Radius
	Metric distance.Metric
	// Radius, unless it is nil, leaves out the rows that are farther, or under
	// [distance.Dot] have a smaller product; see [distance.Radius]. Write new(0.2).
	Radius *float64

	_ struct{}
}

func (search Search) check() error {
	switch radius := search.Radius; {
	case search.K < 0 || search.K == 0 && radius == nil:
		return fmt.Errorf("%w: k must be at least 1, or 0 with a radius, not %d", lacuna.ErrInvalid, search.K)
	case radius != nil && (math.IsNaN(*radius) || *radius < 0 && search.Metric != distance.Dot):
		return fmt.Errorf("%w: the radius must be a distance of 0 or more, not %v", lacuna.ErrInvalid, *radius)
	}
	_, err := distance.ParseMetric(search.Metric.String())
	return err
}

// Nearest finds, for each row of queries, the nearest rows of data. Both are
// bounded PCollections of string, in the global window: the paths of shards, from
// [Glob] or from the stage that wrote them. The result is a PCollection of
// [Block], in which each query has one list.
func Nearest(s beam.Scope, data, queries beam.PCollection, search Search) (beam.PCollection, error) {
	s = s.Scope("lacuna.Nearest")
	return search.expand(s, &planFn{}, surveyAll(s.Scope("Data"), data), surveyAll(s.Scope("Queries"), queries))
}

// NearestSelf is [Nearest] for the rows of data themselves. Each is left out of
// its own list by its number, so its duplicates stay in. Each pair of shards is
// one task, except under [distance.KL], which is not symmetric.
func NearestSelf(s beam.Scope, data beam.PCollection, search Search) (beam.PCollection, error) {
	s = s.Scope("lacuna.NearestSelf")
	shards := surveyAll(s, data)
	return search.expand(s, &planFn{Self: true, Mirror: search.Metric != distance.KL}, shards, shards)
}

// surveyed is some paths, and the shards that were found there.
type surveyed struct{ paths, shards beam.SideInput }

func surveyAll(s beam.Scope, paths beam.PCollection) surveyed {
	shards := beam.ParDo(s, survey, beam.Reshuffle(s, paths))
	return surveyed{beam.SideInput{Input: paths}, beam.SideInput{Input: shards}}
}

func (search Search) expand(s beam.Scope, plan *planFn, data, queries surveyed) (beam.PCollection, error) {
	if err := search.check(); err != nil {
		return beam.PCollection{}, fmt.Errorf("cluster: %w", err)
	}
	plan.Join = search.Radius != nil
	tours := beam.ParDo(s, plan, beam.Impulse(s), data.shards, queries.shards, data.paths, queries.paths)
	// Without the reshuffle, a runner would leave all tours to the worker that planned them.
	found := beam.ParDo(s, newSearchFn(search), beam.Reshuffle(s, tours))
	return beam.DropKey(s, beam.CombinePerKey(s, newMergeFn(search), found)), nil
}

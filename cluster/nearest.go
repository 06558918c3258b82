package cluster

import (
	"fmt"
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
	beam.RegisterType(reflect.TypeFor[task]())
	beam.RegisterType(reflect.TypeFor[part]())
	beam.RegisterFunction(survey)
	beam.RegisterFunction(byShard)
	beam.RegisterDoFn(&planFn{})
	beam.RegisterDoFn(&searchFn{})
	beam.RegisterDoFn(&writeFn{})
	beam.RegisterDoFn(&commitFn{})
	register.Combiner1[Block](&mergeFn{})
	register.Emitter1[task]()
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
	K      int // how many for each query, at least 1
	Metric distance.Metric

	_ struct{}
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
// its own list by its number, so its duplicates stay in.
func NearestSelf(s beam.Scope, data beam.PCollection, search Search) (beam.PCollection, error) {
	s = s.Scope("lacuna.NearestSelf")
	shards := surveyAll(s, data)
	return search.expand(s, &planFn{Self: true}, shards, shards)
}

// surveyed is some paths, and the shards that were found there.
type surveyed struct{ paths, shards beam.SideInput }

func surveyAll(s beam.Scope, paths beam.PCollection) surveyed {
	shards := beam.ParDo(s, survey, beam.Reshuffle(s, paths))
	return surveyed{beam.SideInput{Input: paths}, beam.SideInput{Input: shards}}
}

func (search Search) expand(s beam.Scope, plan *planFn, data, queries surveyed) (beam.PCollection, error) {
	if search.K < 1 {
		return beam.PCollection{}, fmt.Errorf("cluster: %w: k must be at least 1, not %d", lacuna.ErrInvalid, search.K)
	}
	if _, err := distance.ParseMetric(search.Metric.String()); err != nil {
		return beam.PCollection{}, fmt.Errorf("cluster: %w", err)
	}
	tasks := beam.ParDo(s, plan, beam.Impulse(s), data.shards, queries.shards, data.paths, queries.paths)
	// Without the reshuffle, a runner would leave all tasks to the worker that planned them.
	found := beam.ParDo(s, &searchFn{K: search.K, Metric: search.Metric.String()}, beam.Reshuffle(s, tasks))
	merge := &mergeFn{K: search.K, LargestFirst: search.Metric == distance.Dot}
	return beam.DropKey(s, beam.CombinePerKey(s, merge, found)), nil
}

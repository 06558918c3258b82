package cluster

import (
	"cmp"
	"context"
	"sync"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// neighborsPerBlock makes Beam's cost for an element negligible. It also bounds
// the 2,000 blocks that Beam keeps on a worker to merge them before the shuffle.
const neighborsPerBlock = 1 << 13

// oneAtATime is held while shards are in memory. A runner starts many bundles in
// one process, but one search already uses all its cores.
var oneAtATime sync.Mutex

// searchFn runs tasks. It keys each block by its queries.
type searchFn struct {
	K      int
	Metric string
}

func (f *searchFn) ProcessElement(ctx context.Context, t task, emit func(int64, Block)) error {
	metric, err := distance.ParseMetric(f.Metric)
	if err != nil {
		return err
	}
	run := runTask[float64]
	if t.Data.isSingle() {
		run = runTask[float32]
	}
	if err := run(ctx, t, Search{K: f.K, Metric: metric}, emit); err != nil {
		return err
	}
	pairsDone.Inc(ctx, 1)
	rowsSearched.Inc(ctx, int64(t.Queries.Rows))
	return nil
}

func runTask[T tensor.Float](ctx context.Context, t task, search Search, emit func(int64, Block)) error {
	lists, err := searchPair[T](ctx, t, search)
	if err != nil {
		return err
	}
	// A shard without rows still gets a block, and so a file of the output.
	step := max(1, neighborsPerBlock/search.K)
	for start := 0; start < max(1, len(lists)); start += step {
		own := lists[start:min(start+step, len(lists))]
		done := len(own)
		if start == 0 {
			done++
		}
		emit(int64(t.Queries.Number)<<32+int64(start/step), Block{
			Shard: t.Queries.Number, First: t.Queries.First + start, Lists: renumber(own, t.Data.First),
			single: t.Data.isSingle(), share: share{done, t.Whole},
		})
	}
	return nil
}

func searchPair[T tensor.Float](ctx context.Context, t task, search Search) ([][]distance.Neighbor[T], error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	var (
		queries    *sparse.Compressed[T]
		queriesErr error
		loading    sync.WaitGroup
	)
	if !t.Self {
		loading.Go(func() { queries, queriesErr = load[T](ctx, t.Queries) })
	}
	index, err := loadIndex[T](ctx, t.Data, search.Metric)
	loading.Wait()
	if err := cmp.Or(err, queriesErr); err != nil {
		return nil, err
	}
	var lists [][]distance.Neighbor[T]
	if t.Self {
		lists, err = index.NearestSelf(ctx, search.K)
	} else {
		lists, err = index.Nearest(ctx, queries, search.K)
	}
	return lists, blame(t.Queries.Path, err)
}

func loadIndex[T tensor.Float](ctx context.Context, s shard, metric distance.Metric) (*distance.Index[T], error) {
	data, err := load[T](ctx, s)
	if err != nil {
		return nil, err
	}
	index, err := distance.NewIndex(ctx, data, metric)
	return index, blame(s.Path, err)
}

// renumber turns the rows of a shard that starts at first into those of the whole.
func renumber[T tensor.Float](lists [][]distance.Neighbor[T], first int) [][]neighbor {
	out, all := make([][]neighbor, len(lists)), make([]neighbor, 0, total(lists))
	for i, list := range lists {
		for _, n := range list {
			all = append(all, neighbor{Row: first + n.Row, Distance: float64(n.Distance)})
		}
		out[i], all = cut(all)
	}
	return out
}

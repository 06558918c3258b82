package cluster_test

import (
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/lacuna-sparse/lacuna/cluster"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// clearRadius takes in about a tenth of the pairs, and lies too far from any for rounding to matter.
func clearRadius(t *testing.T, data *sparse.Compressed[float32], metric distance.Metric) float64 {
	t.Helper()
	pairs, err := distance.Pairwise(t.Context(), data, data, metric)
	check(t, err)
	rows, _ := data.Dims()
	all := make([]float64, rows*rows)
	for i := range all {
		all[i] = float64(pairs.At(i/rows, i%rows))
	}
	if slices.Sort(all); metric == distance.Dot {
		slices.Reverse(all)
	}
	for i := len(all) / 10; i > 0; i-- {
		if math.Abs(all[i]-all[i-1]) > 5e-3 && !math.IsInf(all[i], 0) {
			return (all[i] + all[i-1]) / 2
		}
	}
	t.Fatalf("%v: the distances have no gap", metric)
	return 0
}

func TestRadiusUnderEveryMetric(t *testing.T) {
	data := randomRows[float32](t, 40, width, 13)
	glob := split(t, data, 22, 1, 17)
	for i, metric := range allMetrics(t) {
		// A k of 2 cuts some lists and not others.
		j := job{glob, "", t.TempDir(), cluster.Search{K: i % 2 * 2, Metric: metric, Radius: new(clearRadius(t, data, metric))}}
		counts, err := run(t, j)
		check(t, err)
		agree(t, j, data, data)
		want := int64(6)
		if metric == distance.KL {
			want = 9
		}
		if counts["pairs_total"] != want || counts["pairs_done"] != want {
			t.Errorf("%v: the counters are %v, want %d pairs", metric, counts, want)
		}
	}
}

// These metrics are exact on whole numbers, so ties and rows on the radius must match too.
func TestRadiusSizes(t *testing.T) {
	for name, c := range map[string]struct {
		search cluster.Search
		rows   int
		sizes  []int
	}{
		"many blocks in a shard": {cluster.Search{Metric: distance.Manhattan, Radius: new(5.0)}, 330, []int{270, 60}},
		"eight shards":           {cluster.Search{K: 3, Metric: distance.Manhattan, Radius: new(9.0)}, 70, []int{9, 0, 20, 3, 1, 25, 0, 12}},
		"duplicates":             {cluster.Search{Metric: distance.Manhattan, Radius: new(0.0)}, 40, []int{15, 25}},
		"every list is full":     {cluster.Search{K: 2, Metric: distance.Manhattan, Radius: new(math.Inf(1))}, 20, []int{8, 12}},
		"largest first":          {cluster.Search{K: 3, Metric: distance.Dot, Radius: new(12.0)}, 40, []int{15, 25}},
		"a negative product":     {cluster.Search{Metric: distance.Dot, Radius: new(-1.0)}, 12, []int{5, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			data := randomRows[float64](t, c.rows, width, 14)
			j := job{split(t, data, c.sizes...), "", t.TempDir(), c.search}
			_, err := run(t, j)
			check(t, err)
			agree(t, j, data, data)
		})
	}
}

func TestManyShardsShareIndexes(t *testing.T) {
	data, queries := randomRows[float32](t, 48, width, 18), randomRows[float32](t, 9, width, 19)
	glob := split(t, data, slices.Repeat([]int{2}, 24)...) // So many that tours are cut.
	self := job{glob, "", t.TempDir(), cluster.Search{K: 2, Metric: distance.Manhattan, Radius: new(10.0)}}
	other := job{glob, split(t, queries, 4, 5), t.TempDir(), self.Search}
	counts, err := run(t, self, other)
	check(t, err)
	agree(t, self, data, data)
	agree(t, other, data, queries)
	if counts["pairs_done"] != 24*25/2+24*2 || counts["rows_searched"] != 24*(48+9) {
		t.Errorf("the counters are %v", counts)
	}
}

func TestABadValueInASharedIndexNamesItsShard(t *testing.T) {
	j := smallJob(t)
	j.Metric, j.Radius = distance.Hellinger, new(0.5)
	negative, err := sparse.Neg(t.Context(), randomRows[float32](t, 5, width, 20))
	check(t, err)
	check(t, format.WriteTensor(t.Context(), shardPath(j.data, 1), negative))
	fails(t, j, shardPath(j.data, 1), "row 0")
}

func TestDataShardIsLoadedOnceForAllItsTasks(t *testing.T) {
	data, queries := randomRows[float32](t, 30, width, 15), randomRows[float32](t, 12, width, 16)
	j := job{split(t, data, 10, 20), split(t, queries, 4, 4, 4), t.TempDir(), cluster.Search{Metric: distance.Manhattan, Radius: new(12.0)}}
	var reads atomic.Int64
	intercept(t, func(_, path string) error {
		if path == shardPath(j.data, 1) {
			reads.Add(1)
		}
		return nil
	})
	_, err := run(t, j.watched())
	check(t, err)
	agree(t, j, data, queries)
	if reads.Load() != 2 {
		t.Errorf("a data shard was read %d times, want once for the survey and once for its index", reads.Load())
	}
}

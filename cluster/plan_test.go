package cluster

import (
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func numbered(n int) []shard {
	shards := make([]shard, n)
	for i := range shards {
		shards[i].Number = i
	}
	return shards
}

func TestMirroredToursHaveEachPairOnce(t *testing.T) {
	for i := range 80 {
		n, plan := 1+i/2, planFn{Self: true, Mirror: true, Join: i%2 == 1}
		tours, served, pairs := plan.tours(numbered(n), numbered(n)), make([]int, n*n), 0
		for _, tour := range tours {
			if len(tour.Tasks) > max(n/2+1, tasksPerIndex) {
				t.Errorf("%d shards: a tour has %d tasks", n, len(tour.Tasks))
			}
			for _, task := range tour.Tasks {
				queries := span{task.Queries}
				if pairs += task.Pairs; task.Self {
					queries = tour.Data
				}
				for _, q := range queries {
					for _, d := range tour.Data {
						if served[q.Number*n+d.Number]++; task.Mirror {
							served[d.Number*n+q.Number]++
						}
					}
				}
			}
		}
		if !plan.Join && len(tours) != n || pairs != n*(n+1)/2 || slices.Min(served) != 1 || slices.Max(served) != 1 {
			t.Errorf("%d shards, %+v: %d tours serve %d pairs %v times", n, plan, len(tours), pairs, served)
		}
	}
}

func TestOnlySmallShardsShareAnIndex(t *testing.T) {
	for entries, want := range map[int]int{1: 20, entriesPerSpan / 4: 100, entriesPerSpan/2 + 1: 400} {
		shards, plan := numbered(400), planFn{Self: true, Mirror: true, Join: true}
		for i := range shards {
			shards[i].Entries = entries
		}
		if spans, tours := len(plan.spans(shards)), len(plan.tours(shards, shards)); spans != want || tours < 360 {
			t.Errorf("%d entries: got %d spans and %d tours, want %d and about one for each shard", entries, spans, tours, want)
		}
	}
}

func TestToursAreCutOnlyForManyQueryShards(t *testing.T) {
	for _, c := range []struct{ data, queries, tours int }{{1, 8, 1}, {20, 3, 20}, {20, 20, 20}, {1, 100, 13}, {20, 41, 60}} {
		tours, tasks := new(planFn).tours(numbered(c.data), numbered(c.queries)), 0
		for _, tour := range tours {
			tasks += len(tour.Tasks)
		}
		if len(tours) != c.tours || tasks != c.data*c.queries {
			t.Errorf("%+v: got %d tasks in %d tours", c, tasks, len(tours))
		}
	}
}

func TestOnlyCostlyPairsAreScanned(t *testing.T) {
	for _, c := range []struct {
		perRow int
		metric distance.Metric
		want   bool
	}{{20, distance.Cosine, false}, {500, distance.Cosine, true}, {20, distance.Minkowski(3), true}} {
		m, err := sparse.Random[float32](50, 1000, 50*c.perRow, 1)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := wouldScan(t.Context(), m, m, c.metric); got != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

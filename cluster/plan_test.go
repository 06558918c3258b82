package cluster

import (
	"slices"
	"testing"
)

func numbered(n int) []shard {
	shards := make([]shard, n)
	for i := range shards {
		shards[i].Number = i
	}
	return shards
}

func TestMirroredToursHaveEachPairOnce(t *testing.T) {
	for n := 1; n <= 2*tasksPerIndex+1; n++ {
		tours, served := (&planFn{Self: true, Mirror: true}).tours(numbered(n), numbered(n)), make([]int, n*n)
		for _, tour := range tours {
			if len(tour.Tasks) > n/2+1 {
				t.Errorf("%d shards: a tour has %d tasks", n, len(tour.Tasks))
			}
			for _, task := range tour.Tasks {
				if served[task.Queries.Number*n+tour.Data.Number]++; task.Mirror {
					served[tour.Data.Number*n+task.Queries.Number]++
				}
			}
		}
		if len(tours) != n || slices.Min(served) != 1 || slices.Max(served) != 1 {
			t.Errorf("%d shards: %d tours serve the pairs %v times", n, len(tours), served)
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

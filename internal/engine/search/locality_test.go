package search

import (
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
)

func TestLikeQueriesFollowEachOther(t *testing.T) {
	kinds := text(newRandom(1), 3, 16)
	table := newFixture[float32](t, metricOf(metric.Cosine), slices.Repeat(kinds, 100)).Segments[0].Table
	order := must(table.byLocality(everyCore, must(newPrefixIndex(everyCore, table, 0.5)), &table.Matrix, 30, 270, nil))
	changes := len(slices.CompactFunc(slices.Clone(order), func(a, b uint64) bool { return a%3 == b%3 }))
	if slices.Sort(order); changes != 3 || len(slices.Compact(order)) != 240 || order[0] != 30 || order[239] != 269 {
		t.Errorf("the order has %d runs, of the rows %v", changes, order)
	}
}

func TestTheOrderOfAWaveDoesNotShow(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Cosine), manyRows[:3*leastOrderedWave])
	want, _ := f.search(everyCore, topK(2).by(byTermAtATime), nil)
	f.buildAll(floorOf(2))
	got, _ := f.search(everyCore.Serial(), topK(2).by(byAllPairs), nil)
	for query := range want {
		same(t, got[query], want[query], query)
	}
}

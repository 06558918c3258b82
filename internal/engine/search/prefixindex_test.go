package search

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
)

func TestAHighFloorLeavesPostingsOut(t *testing.T) {
	table := newFixture[float32](t, metricOf(metric.Cosine), manyRows[:5000]).Segments[0].Table
	x := must(newPrefixIndex(everyCore, table, 0.9))
	atMost(t, "postings", x.starts[len(x.ranks)], len(table.Values)/4)
}

func TestAQueryOfCommonColumnsKnowsWhatTheirListsLack(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Cosine), manyRows)
	f.buildAll(floorOf(0))
	for _, r := range []row{{0: 1}, {0: 1, 1: 1}, {1: 1, 900: 1}} {
		query := matrixOf[float32](f.Metric, []row{r})
		e := f.exhaust(&query, 0)
		for _, radius := range []float64{0.5, 0.6, 0.7, 0.8} {
			same(t, must(f.SearchOne(everyCore, within(radius).by(byAllPairs), &query)), f.want(e, within(radius), -1), r, radius)
		}
	}
}

func TestRowsOfAnotherLengthAreNotRescored(t *testing.T) {
	var rows []row
	for i := range 200 { // All point the same way.
		length := 1 + float64(i)/100
		rows = append(rows, row{1: length, 2: 2 * length, 3: length})
	}
	f := newFixture[float32](t, metricOf(metric.Euclidean), rows)
	f.buildAll(floorOf(0))
	query := matrixOf[float32](f.Metric, rows[:1])
	_, done := f.search(everyCore, within(0.1).by(byAllPairs), &query)
	atMost(t, "rescored", done.rescored, len(rows)/5)
}

func TestEqualRowsAreScoredOnce(t *testing.T) {
	rows := text(newRandom(1), 500, 16)
	for i := 0; i < len(rows); i += 5 {
		rows[i] = rows[1]
	}
	f := newFixture[float32](t, metricOf(metric.Jaccard), rows)
	f.buildAll(floorOf(0))
	query := matrixOf[float32](f.Metric, rows[:1])
	lists, done := f.search(everyCore, within(0).by(byAllPairs), &query)
	if len(lists[0]) != 101 || done.rescored != 1 {
		t.Errorf("%d equal rows took %+v", len(lists[0]), done)
	}
}

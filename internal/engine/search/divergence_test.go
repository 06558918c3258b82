package search

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
)

// nested returns rows that each have the first few of some columns, so that half of all pairs are
// finite. Some lack one of those, which may be a common one, or store a zero there.
func nested(random *rand.Rand, count int) []row {
	columns, rows := random.Perm(width)[:150], make([]row, count)
	for i := range rows {
		rows[i] = row{}
		own := columns[:1+random.IntN(len(columns)/10)*10]
		for _, column := range own {
			rows[i][column] = float64(float32(random.ExpFloat64()))
		}
		switch column := own[random.IntN(len(own))]; random.IntN(6) {
		case 0:
			delete(rows[i], column)
		case 1:
			rows[i][column] = 0
		}
	}
	return rows
}

func divergenceOf(a, b row) float64 {
	both := maps.Clone(a)
	maps.Copy(both, b)
	var x, y []float64
	for _, column := range slices.Sorted(maps.Keys(both)) {
		x, y = append(x, a[column]), append(y, b[column])
	}
	return metric.Exact(metricOf(metric.KL), x, y)
}

func TestDivergenceFollowsTheDefinition(t *testing.T) {
	m, rows := metricOf(metric.KL), nested(newRandom(1), 150)
	f, queries, finite := newFixture[float64](t, m, rows), matrixOf[float64](m, rows[:30]), 0
	for query := range queries.Rows() {
		for _, n := range f.exhaust(&queries, query).ranked {
			want := divergenceOf(rows[query], rows[n.Row])
			if !math.IsInf(want, 1) {
				finite++
			}
			if n.Distance != want && !(math.Abs(n.Distance-want) <= 1e-12) {
				t.Fatalf("from row %d to %d: got %v, want %v", query, n.Row, n.Distance, want)
			}
		}
	}
	if finite < 1000 {
		t.Errorf("only %d pairs were finite", finite)
	}
}

func TestTheRarestColumnsRuleOutRowsThatLackAny(t *testing.T) {
	m, rows := metricOf(metric.KL), crowded(newRandom(1), 500)
	f, queries := newFixture[float32](t, m, rows), matrixOf[float32](m, rows[:20])
	var w Worker[float32]
	w.load(everyCore, f.Segments[0].Table, Group[float32]{Queries: &queries, Hi: 20}, false)
	for i := range w.group {
		if q := &w.group[i]; q.lists()+q.inPanels != leastRarest || q.Norm() != leastRarest {
			t.Errorf("query %d kept %d of %d columns, with the norm %v", i, q.lists()+q.inPanels, len(q.weights), q.Norm())
		}
	}
	if _, done := f.search(everyCore, topK(5), &queries); done.exact > queries.Rows() {
		t.Errorf("it measured %d pairs, where each query is covered by itself alone", done.exact)
	}
}

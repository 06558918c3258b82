package search

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// These tests hold the work of a search, which is counted and not timed, against
// the pairs that there are. A bound that is too loose fails them.

func atMost(t *testing.T, what string, got, most int) {
	t.Helper()
	if got > most {
		t.Errorf("%s: %d, want at most %d", what, got, most)
	}
}

func TestAThresholdSkipsUnderEveryBoundedMetric(t *testing.T) {
	rows := text(newRandom(1), 4000, 16)
	for _, kind := range []metric.Kind{
		metric.Cosine, metric.Dot, metric.Euclidean, metric.SquaredEuclidean, metric.Jaccard, metric.Dice, metric.Hellinger,
		metric.Manhattan, metric.BrayCurtis, metric.Canberra, metric.Hamming, metric.Correlation, metric.JensenShannon,
	} {
		t.Run(metric.Names[kind], func(t *testing.T) {
			f := newFixture[float32](t, metricOf(kind), rows)
			f.buildAll(floorOf(0))
			queries, pairs := matrixOf[float32](f.Metric, rows[:100]), 100*len(rows)
			nearest, _ := f.search(everyCore, topK(2).by(byScan), &queries)
			var radii []float64
			for _, list := range nearest {
				radii = append(radii, f.Metric.Sign()*float64(list[1].Distance))
			}
			slices.Sort(radii)
			lists, done := f.search(everyCore, within(radii[20]).by(byAllPairs), &queries)
			atMost(t, "scanned", done.scanned, 0)
			atMost(t, "tested", done.tested, pairs/50)
			atMost(t, "candidates", done.candidates, pairs/600)
			atMost(t, "rescored", done.rescored, len(slices.Concat(lists...))*5/4)
		})
	}
}

func TestATopKSkipsAsItsThresholdRises(t *testing.T) {
	rows := text(newRandom(1), 20_000, 16)
	f := newFixture[float32](t, metricOf(metric.Cosine), rows)
	f.buildAll(floorOf(0))
	queries, pairs := matrixOf[float32](f.Metric, rows[:100]), 100*len(rows)
	_, two := f.search(everyCore, topK(2).by(byAllPairs), &queries)
	_, ten := f.search(everyCore, topK(10).by(byAllPairs), &queries)
	atMost(t, "scanned", two.scanned+ten.scanned, 0)
	atMost(t, "tested for 2", two.tested, ten.tested/2)
	atMost(t, "tested for 10", ten.tested, pairs/4)
	atMost(t, "candidates", ten.candidates, pairs/175)
	atMost(t, "rescored", ten.rescored, 100*16)
}

func TestAScanSkipsThePanels(t *testing.T) {
	for _, kind := range []metric.Kind{metric.Cosine, metric.Manhattan} {
		f := newFixture[float32](t, metricOf(kind), manyRows)
		queries := matrixOf[float32](f.Metric, manyRows[:50])
		_, done := f.search(everyCore, topK(2).by(byScan), &queries)
		atMost(t, "completed", done.completed, done.scanned/4)
	}
}

func TestMaxScoreSkipsTheFrequentColumnsOfAShortQuery(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Dot), manyRows)
	f.Segments[0].invest(everyCore, investment{maxima: true})
	var short []row
	for i := range 50 {
		short = append(short, row{i % 8: 1, 40 + i: 1, 2000 + i: 1})
	}
	queries, inLists := matrixOf[float32](f.Metric, short), 0
	for _, column := range queries.Columns.Narrow {
		if info := f.Segments[0].infos[column]; info.at > 0 {
			inLists += int(info.count)
		}
	}
	_, done := f.search(everyCore, topK(1).by(byMaxScore), &queries)
	atMost(t, "scanned", done.scanned, len(short)*len(manyRows)/10)
	atMost(t, "postings", done.postings, inLists/4)

	frequent := matrixOf[float32](f.Metric, []row{{20: 1, 21: 1}})
	_, done = f.search(everyCore, topK(1).by(byMaxScore), &frequent)
	atMost(t, "scanned for columns in panels", done.scanned, len(manyRows)/3)
}

// In a path each row meets four others. The rest rank by their own norms.
func TestARowThatMeetsFewTouchesFew(t *testing.T) {
	random, rows := newRandom(1), make([]row, width-2)
	for i := range rows {
		rows[i] = row{i: 1 + random.Float64(), i + 1: 1, i + 2: 1}
	}
	for _, kind := range []metric.Kind{metric.Cosine, metric.Euclidean, metric.Jaccard} {
		for _, overlapping := range []bool{false, true} {
			f, goal := newFixture[float32](t, metricOf(kind), rows), topK(10)
			f.Segments[0].invest(everyCore, investment{normOrder: true})
			goal.Overlapping = overlapping
			_, done := f.search(everyCore, goal, nil)
			atMost(t, "scanned", done.scanned, 0)
			atMost(t, "postings", done.postings, 9*len(rows))
		}
	}
}

func TestANarrowFilterCostsItsRows(t *testing.T) {
	f := newFixture[float32](t, metricOf(metric.Cosine), manyRows)
	query, goal := matrixOf[float32](f.Metric, manyRows[:1]), topK(3)
	goal.Allowed = NewSubset([]int{7, 9000, 20_000, 39_999, 1 << 40})
	_, done := f.search(everyCore, goal, &query)
	if done != (work{rescored: 4}) {
		t.Errorf("four rows took %+v", done)
	}
	var run []int
	for row := 30_000; row < 33_000; row++ {
		run = append(run, row)
	}
	goal.Allowed = NewSubset(run)
	_, done = f.search(everyCore, goal, &query)
	atMost(t, "scanned for a run of rows", done.scanned+done.rescored, 3*len(run))
	goal.Allowed = NewSubset(newRandom(1).Perm(len(manyRows))[:2000])
	_, done = f.search(everyCore, goal.by(byScan), &query)
	atMost(t, "completed for scattered rows", done.completed, 2000)
}

func TestLopsidedRowsAreNotAllComputedFromTheDefinition(t *testing.T) {
	const count = 3000
	random := newRandom(1)
	equal := slices.Repeat(text(random, 1, 16), count)
	for name, test := range map[string]struct {
		rows  []row
		exact int // for each query
	}{
		"equal": {equal, 12},
		"empty": {make([]row, count), 12},
		"near":  {mapped(equal, func(_ int, v float64) float64 { return v * (1 + 1e-4*random.Float64()) }), count / 8},
	} {
		for _, kind := range []metric.Kind{metric.Cosine, metric.Euclidean, metric.Manhattan} {
			f := newFixture[float32](t, metricOf(kind), test.rows)
			queries := matrixOf[float32](f.Metric, test.rows[:20])
			_, done := f.search(everyCore, topK(10), &queries)
			atMost(t, name+" under "+metric.Names[kind], done.exact, 20*test.exact)
		}
	}
}

func TestALongRowIsFoldedBetweenTheColumnsOfAShortOne(t *testing.T) {
	long, short := row{}, row{5: 2, 1000: -1, width - 1: 3}
	for column := range width - 1 {
		long[column] = math.Sin(float64(column))
	}
	for _, kind := range []metric.Kind{metric.Euclidean, metric.Manhattan, metric.Chebyshev, metric.Minkowski} {
		m := metricOf(kind)
		both := matrixOf[float64](m, []row{long, short})
		var whole exactScratch[float64]
		n := whole.align(both.row(0), both.row(1))
		x, y := newLongRow(m, &both, 0).align(nil, nil, both.row(1))
		atMost(t, "values", len(x), n/20)
		if got, want := metric.Exact(m, x, y), metric.Exact(m, whole.x[:n], whole.y[:n]); math.Abs(got-want) > 1e-13*want {
			t.Errorf("%s: folded it is %v, and whole %v", metric.Names[kind], got, want)
		}
	}
}

func TestSelfSearchConsidersEachPairOnce(t *testing.T) {
	random := newRandom(1)
	for name, test := range map[string]struct {
		rows []row
		goal Goal
	}{
		"radius": {text(random, 6000, 16), within(0.05)},
		"top k":  {crowded(random, 6000), topK(3)},
	} {
		f := newFixture[float32](t, metricOf(metric.Cosine), test.rows)
		own, pairs := must(f.Matrix(everyCore)), len(test.rows)*len(test.rows)
		test.goal.IncludeSelf = true
		want, _ := f.search(everyCore, test.goal.by(byScan), &own)
		// The radius lies exactly on the farthest pair that needs a hint.
		test.goal.Radius = 0
		for _, n := range slices.Concat(want[len(want)/2:]...) {
			if n.Row < len(want)/4 {
				test.goal.Radius = max(test.goal.Radius, float64(n.Distance))
			}
		}
		want, _ = f.search(everyCore, test.goal.by(byScan), &own)
		twoThreads := call.New(context.Background(), "test", []call.Option{call.ThreadsKey.Set(2)})
		got, done := f.search(twoThreads, test.goal.by(byScan), nil)
		for query := range want {
			same(t, got[query], want[query], name, query)
		}
		atMost(t, name+": scanned", done.scanned, pairs*6/10)
		atMost(t, name+": rescored", done.rescored, len(slices.Concat(want...))+len(want))
	}
}

func TestASelfJoinTakesTheRestOfABatch(t *testing.T) {
	rows := text(newRandom(1), 8000, 16)
	f := newFixture[float32](t, metricOf(metric.Cosine), rows)
	f.buildAll(floorOf(8))
	own, goal := must(f.Matrix(everyCore)), within(0.2).by(byAllPairs)
	goal.IncludeSelf = true
	want, apart := f.search(everyCore, goal, &own)
	got, joined := f.search(everyCore.Serial(), goal, nil)
	for query := range want {
		same(t, got[query], want[query], query)
	}
	atMost(t, "tested outside the join", joined.tested, apart.tested/20)
	atMost(t, "rescored", joined.rescored, len(slices.Concat(want...))*21/20)
}

func TestSelfSearchGoesOnWhereItsPairsDoNotFit(t *testing.T) {
	random := newRandom(1)
	ties := append(crowded(random, 600), slices.Repeat(crowded(random, 2), 300)...)
	small := call.New(context.Background(), "test", []call.Option{call.ThreadsKey.Set(1), call.LimitKey.Set(1 << 20)})
	for _, goal := range []Goal{topK(2).by(byScan), within(0.01).by(byScan), within(0.01).by(byAllPairs)} {
		f := newFixture[float32](t, metricOf(metric.Cosine), ties)
		f.buildAll(floorOf(8))
		own := must(f.Matrix(everyCore))
		got, _ := f.search(small, goal, nil)
		for query := 0; query < len(ties); query += 37 {
			same(t, got[query], f.want(f.exhaust(&own, query), goal, query), goal, query)
		}
	}
}

func TestOneLongRowDoesNotWidenEveryRadius(t *testing.T) {
	rows := append(text(newRandom(1), 2000, 16), row{0: 1e4})
	lists, done := newFixture[float32](t, metricOf(metric.Dot), rows).search(everyCore, within(-200).by(byScan), nil)
	atMost(t, "rescored", done.rescored, len(slices.Concat(lists...)))
}

func TestAWaveStaysSmallWhereListsAreSuddenlyLong(t *testing.T) {
	const limit = 1 << 20
	rows := text(newRandom(1), 2000, 16)
	f := newFixture[float32](t, metricOf(metric.Cosine), append(rows, slices.Repeat(rows[:1], 2000)...))
	f.buildAll(floorOf(10))
	small := call.New(context.Background(), "test", []call.Option{call.LimitKey.Set(limit)})
	must(0, f.Search(small, within(0.01), nil, false, func(_ int, lists [][]Neighbor[float32]) error {
		atMost(t, "bytes", NeighborBytes*len(slices.Concat(lists...)), limit+small.Threads()*NeighborBytes*len(rows))
		return nil
	}))
}

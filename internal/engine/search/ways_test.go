package search

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

var firstSeed = flag.Int("seed", 0, "of the tests that hold each way against the exhaustive search")

// eachCase deals each metric on each kind of data to one instruction set and type, so
// that each of those meets every metric and every kind. Another seed deals otherwise.
func eachCase(t *testing.T, count int, single, double func(*testing.T, *rand.Rand, metric.Metric, []row)) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		levels := int(kernel.Supported()) + 1
		for i, name := range slices.Sorted(maps.Keys(kinds)) {
			rows := kinds[name](newRandom(*firstSeed), count)
			for kind := metric.Euclidean; kind <= metric.KL; kind++ {
				turn, random := *firstSeed+i+int(kind), newRandom(*firstSeed<<16+i<<8+int(kind))
				if test := single; turn%levels == int(kernel.Current()) {
					if turn/levels%2 == 1 {
						test = double
					}
					t.Run(name+"/"+metric.Names[kind], func(t *testing.T) { test(t, random, metricOf(kind), rows) })
				}
			}
		}
	})
}

// history returns some rows in one table, or else added in parts and some deleted.
func history[T Float](t *testing.T, random *rand.Rand, m metric.Metric, rows []row) *fixture[T] {
	if random.IntN(2) == 0 {
		return newFixture[T](t, m, rows)
	}
	n := len(rows)
	f := newFixture[T](t, m, rows[:n-n/10], rows[n-n/10:n-3], rows[n-3:])
	f.Collection = must(f.Delete(everyCore, random.Perm(n)[:n/(2+random.IntN(10))]))
	return f
}

// goalsFor returns goals whose radii lie exactly on a row of a query.
func goalsFor[T Float](f *fixture[T], random *rand.Rand, e exhaustive[T]) []Goal {
	goals := []Goal{
		topK(1), topK(2 + random.IntN(10)), topK(sortedHeap + 1 + random.IntN(20)),
		within(f.radiusAt(e, 1)), within(f.radiusAt(e, random.IntN(20))), {K: 3, Radius: f.radiusAt(e, random.IntN(6))},
	}
	for i := range goals {
		goals[i].Overlapping, goals[i].IncludeSelf = random.IntN(5) == 0, random.IntN(3) == 0
		if random.IntN(4) == 0 {
			from, step := random.IntN(f.Rows), 2+38*random.IntN(2)
			goals[i].Allowed = NewSubset(slices.DeleteFunc(random.Perm(f.Rows), func(row int) bool { return row < from || row%step != 0 }))
		}
	}
	return goals
}

func TestEachWayGivesTheBitsOfTheExhaustiveSearch(t *testing.T) {
	eachCase(t, 900, eachWayIsExact[float32], eachWayIsExact[float64])
}

func eachWayIsExact[T Float](t *testing.T, random *rand.Rand, m metric.Metric, rows []row) {
	const strangers = 3
	f := history[T](t, random, m, rows[:len(rows)-strangers])
	f.buildAll(floorOf(random.IntN(3) * random.IntN(8)))
	for _, r := range slices.Concat(rows[:5], rows[len(rows)-2*strangers:]) {
		query := matrixOf[T](m, []row{r})
		e := f.exhaust(&query, 0)
		for _, goal := range goalsFor(f, random, e) {
			want := f.want(e, goal, -1)
			for forced := cheapest; forced <= byAllPairs; forced++ {
				if forced != byRescoring || goal.Allowed != nil {
					same(t, must(f.SearchOne(everyCore, goal.by(forced), &query)), want, goal.by(forced), r)
				}
			}
		}
	}
}

func TestStoredTablesGiveTheBitsOfThoseInMemory(t *testing.T) {
	eachCase(t, 600, storedIsExact[float32], storedIsExact[float64])
}

func storedIsExact[T Float](t *testing.T, random *rand.Rand, m metric.Metric, rows []row) {
	f := history[T](t, random, m, rows[:len(rows)-2])
	f.reopen(t)
	for _, r := range slices.Concat(rows[:2], rows[len(rows)-3:]) {
		query := matrixOf[T](m, []row{r})
		e := f.exhaust(&query, 0)
		for _, goal := range goalsFor(f, random, e) {
			for _, forced := range []way{cheapest, byScan, byTermAtATime} {
				same(t, must(f.SearchOne(everyCore, goal.by(forced), &query)), f.want(e, goal, -1), goal.by(forced), r)
			}
		}
	}
	own := must(f.Matrix(everyCore))
	e := f.exhaust(&own, f.Rows-1)
	goal := goalsFor(f, random, e)[random.IntN(6)]
	lists, _ := f.search(everyCore, goal, nil)
	same(t, lists[f.Rows-1], f.want(e, goal, f.Rows-1), goal)
}

func TestSelfSearchGivesTheBitsOfTheExhaustiveSearch(t *testing.T) {
	eachCase(t, 480, selfSearchIsExact[float32], selfSearchIsExact[float64])
}

func selfSearchIsExact[T Float](t *testing.T, random *rand.Rand, m metric.Metric, rows []row) {
	f := history[T](t, random, m, rows)
	f.buildAll(floorOf(random.IntN(8)))
	own, checked := must(f.Matrix(everyCore)), map[int]exhaustive[T]{}
	for _, query := range append(random.Perm(f.Rows)[:16], f.Rows-1) {
		checked[query] = f.exhaust(&own, query)
	}
	goals := goalsFor(f, random, checked[f.Rows-1])
	for i, forced := range []way{byScan, byAllPairs, way(random.IntN(2)) * byTermAtATime} {
		goal := goals[(random.IntN(3)+3*i)%len(goals)].by(forced)
		lists, _ := f.search(everyCore.Serial(), goal, nil)
		for query, e := range checked {
			same(t, lists[query], f.want(e, goal, query), goal, query)
		}
	}
}

// MaxScore and the floor of common columns need more rows than the other tests have.
func TestLargeTablesGiveTheBitsOfTheExhaustiveSearch(t *testing.T) {
	random := newRandom(*firstSeed)
	rows := text(random, 26_000, 9)
	signed := mapped(rows, func(_ int, v float64) float64 { return v * float64(1-random.IntN(9)/8*2) })
	for _, kind := range []metric.Kind{metric.Dot, metric.Cosine, metric.Euclidean, metric.Manhattan, metric.Jaccard} {
		t.Run(metric.Names[kind], func(t *testing.T) {
			largeTableIsExact[float32](t, random, metricOf(kind), rows)
			largeTableIsExact[float64](t, random, metricOf(kind), [][]row{signed, rows}[kind%2])
		})
	}
}

func largeTableIsExact[T Float](t *testing.T, random *rand.Rand, m metric.Metric, rows []row) {
	f := history[T](t, random, m, rows)
	f.buildAll(floorOf(1))
	for _, r := range text(random, 12, 5) {
		query := matrixOf[T](m, []row{r})
		e := f.exhaust(&query, 0)
		for _, goal := range goalsFor(f, random, e) {
			want := f.want(e, goal, -1)
			for _, forced := range []way{cheapest, byScan, byTermAtATime, byMaxScore, byAllPairs} {
				same(t, must(f.SearchOne(everyCore, goal.by(forced), &query)), want, goal.by(forced), r)
			}
		}
	}
}

package link

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/testkit/people"
)

func TestEditDistanceFollowsItsDefinition(t *testing.T) {
	var define func(a, b []rune) int
	define = func(a, b []rune) int {
		if len(a) == 0 || len(b) == 0 {
			return len(a) + len(b)
		}
		if a[0] == b[0] {
			return define(a[1:], b[1:])
		}
		least := min(define(a[1:], b), define(a, b[1:]), define(a[1:], b[1:]))
		if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
			least = min(least, define(a[2:], b[2:]))
		}
		return 1 + least
	}
	random, c := rand.New(rand.NewPCG(1, 2)), new(comparer)
	word := func() (letters []rune) {
		for range random.IntN(8) {
			letters = append(letters, 'a'+random.Int32N(3))
		}
		return letters
	}
	for range 3000 {
		a, b, limit := word(), word(), 1+random.IntN(4)
		if got, want := min(c.editDistance(a, b, limit), limit+1), min(define(a, b), limit+1); got != want {
			t.Fatalf("%q and %q up to %d: got %d, want %d", string(a), string(b), limit, got, want)
		}
	}
}

func TestAssignmentLooksBeyondTheBestPair(t *testing.T) {
	for _, c := range []struct {
		evidence [4]float32 // of the pairs 0-2, 0-3, 1-2 and 1-3
		want     []int32
	}{{[4]float32{70, 65, 65, 20}, []int32{1, 2}}, {[4]float32{100, 60, 60, 10}, []int32{0, 3}}} {
		l := linker{
			c:       call.New(t.Context(), "test", nil),
			records: &records{texts: make([]string, 4), left: 2, starts: []int32{0, 1, 2, 3, 4}, rows: []int32{0, 1, 0, 1}},
			firsts:  []int32{0, 2, 4, 6, 8}, incident: []int32{0, 1, 2, 3, 0, 2, 1, 3},
		}
		for i, actual := range c.evidence {
			l.pairs = append(l.pairs, pair{left: int32(i / 2), right: int32(2 + i%2), evidence: evidence{actual: actual, most: 100}})
		}
		got, err := l.assign()
		if slices.Sort(got); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, %v, want %v", c.evidence, got, err, c.want)
		}
	}
}

func recordsOf(t *testing.T, c call.Call, left, right [][]string, columns []int) *records {
	r, err := newRecords(c, []source{{Table: Table{Rows: left}, compared: columns}, {Table: Table{Rows: right}, compared: columns}})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Neither the shards nor the short search from the right may lose one of a record's nearest.
func TestCandidatesHoldEachRecordsNearest(t *testing.T) {
	c := call.New(t.Context(), "test", nil)
	left, right, _ := people.New(1).Tables(300, 100)
	r := recordsOf(t, c, left, right, []int{0, 1, 2, 3, 4, 5, 6})
	for _, how := range []reach{{3, 0.05, 600, 1 << 20}, {3, 0.07, 600, 5000}, {5, 0.03, 600, 5000}} {
		pairs, err := findCandidates(c, r, how)
		if err != nil {
			t.Fatal(err)
		}
		found := map[[2]int32]bool{}
		for _, p := range pairs {
			found[[2]int32{p.left, p.right}], found[[2]int32{p.right, p.left}] = true, true
		}
		for record, hits := range allCosines(t, finder{c: c, records: r, reach: how}) {
			slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(b.cosine, a.cosine) })
			for _, h := range hits[:neighbours] {
				if h.cosine > 1.001*max(how.floor, hits[neighbours].cosine) && !found[[2]int32{int32(record), h.record}] {
					t.Fatalf("%v: record %d lacks %v", how, record, h)
				}
			}
		}
	}
}

func TestSearchOfLargeTablesKeepsThePartners(t *testing.T) {
	const n = 1000
	c := call.New(t.Context(), "test", nil)
	left, right, truth := people.New(2).Tables(n, n)
	for _, columns := range [][]int{{0, 1, 2, 3, 4, 5, 6}, {0, 1}} {
		r := recordsOf(t, c, left, right, columns)
		pairs, err := findCandidates(c, r, reach{4, 0.2, 0, 1 << 20}) // All n-grams are common.
		kept := slices.DeleteFunc(pairs, func(p pair) bool { return int(r.rowsOf(p.right)[0]) != truth[r.rowsOf(p.left)[0]][1] })
		if err != nil || len(kept) < n*95/100 {
			t.Errorf("columns %v: got %d of %d partners, %v", columns, len(kept), n, err)
		}
	}
}

// allCosines returns those of each record with all of the other table.
func allCosines(t *testing.T, f finder) [][]hit {
	var err error
	if f.grams, err = f.countGrams(f.c, f.gramLength, true); err != nil {
		t.Fatal(err)
	}
	rows, squares := make([][]int32, f.len()), make([]float32, f.len())
	weight := func(slot int32) float32 { return f.grams.rarity(f.grams.counts[slot]) }
	for record := range rows {
		for _, hash := range f.grams.list(nil, int32(record), new(spelling)) {
			if slot := f.grams.slot(hash); !slices.Contains(rows[record], slot) {
				rows[record], squares[record] = append(rows[record], slot), squares[record]+weight(slot)*weight(slot)
			}
		}
	}
	all, has := make([][]hit, f.len()), make([]int, len(f.grams.counts))
	for a := range f.left {
		for _, slot := range rows[a] {
			has[slot] = a + 1
		}
		for b := f.left; b < f.len(); b++ {
			dot := float32(0)
			for _, slot := range rows[b] {
				if has[slot] == a+1 {
					dot += weight(slot) * weight(slot)
				}
			}
			cosine := dot / float32(math.Sqrt(float64(squares[a]*squares[b])))
			all[a], all[b] = append(all[a], hit{int32(b), cosine}), append(all[b], hit{int32(a), cosine})
		}
	}
	return all
}

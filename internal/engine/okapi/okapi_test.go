package okapi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

var everyCore = call.New(context.Background(), "test", nil)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

const vocabulary = 3000

var termTexts = func() (all [][]byte) {
	for term := range vocabulary {
		all = append(all, fmt.Appendf(nil, "t%04d", term))
	}
	return all
}()

func zipf(r *rand.Rand) int { return int(math.Pow(vocabulary, r.Float64())) - 1 }

// A model is documents by id, each as entries in order.
type model map[string][]uint64

// draw returns documents with ids from first on. Some are empty, some equal, and a few have huge counts.
func draw(r *rand.Rand, first, count int) model {
	docs, last := model{}, []uint64(nil)
	for id := first; id < first+count; id++ {
		if r.IntN(10) > 0 {
			counts := map[int]int{}
			for range r.IntN(12) {
				counts[zipf(r)] += 1 + r.IntN(4)/3*r.IntN(4) + r.IntN(2000)/1999*(250+r.IntN(10))
			}
			last = nil
			for _, term := range slices.Sorted(maps.Keys(counts)) {
				last = append(last, uint64(term)<<32|uint64(counts[term]))
			}
		}
		docs[strconv.Itoa(id)] = last
	}
	return docs
}

func (m model) segment() *Segment {
	var docs [][]uint64
	ids := slices.Collect(maps.Keys(m))
	for _, id := range ids {
		docs = append(docs, m[id])
	}
	return must(Build(everyCore, ids, termTexts, docs))
}

// rank scores every document from the definition.
func (m model) rank(s *Collection, query map[int]int) (all []Result) {
	length, documents := 0, map[int]int{}
	for _, entries := range m {
		for _, e := range entries {
			if length += int(uint32(e)); query[int(e>>32)] > 0 {
				documents[int(e>>32)]++
			}
		}
	}
	for id, entries := range m {
		own, score := 0, 0.0
		for _, e := range entries {
			own += int(uint32(e))
		}
		for _, e := range entries {
			if times := query[int(e>>32)]; times > 0 {
				n, d, c := float64(len(m)), float64(documents[int(e>>32)]), float64(uint32(e))
				damping := s.K1 * (1 - s.B + s.B*float64(own)/(float64(length)/n))
				score += float64(float64(times) * math.Log1p((n-d+0.5)/(d+0.5)) * (c * (s.K1 + 1) / (c + damping)))
			}
		}
		if score > 0 {
			all = append(all, Result{id, score})
		}
	}
	slices.SortFunc(all, func(a, b Result) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return all
}

func drawQuery(r *rand.Rand, size int) (counts map[int]int, terms []Term) {
	counts = map[int]int{}
	for range size {
		counts[zipf(r)/(1+r.IntN(2)*r.IntN(100))]++
	}
	for _, term := range slices.Sorted(maps.Keys(counts)) {
		terms = append(terms, Term{termTexts[term], counts[term]})
	}
	return counts, terms
}

// check holds each way against the definition, to the bit.
func (m model) check(t *testing.T, r *rand.Rand, s *Collection, size int) {
	t.Helper()
	counts, terms := drawQuery(r, size)
	all := m.rank(s, counts)
	step := []int{2, 500}[r.IntN(2)]
	isLeftOut := func(result Result) bool { return must(strconv.Atoi(result.ID))%step != 0 }
	var ids []string
	for id := 0; id < len(m)+6000; id += step {
		ids = append(ids, strconv.Itoa(id))
	}
	filter, some := NewFilter(ids), slices.DeleteFunc(slices.Clone(all), isLeftOut)
	for _, k := range []int{1, 10, 1 + r.IntN(3000)} {
		for forced := cheapest; forced <= byFilter; forced++ {
			for goal, want := range map[Goal][]Result{{k, nil, forced % byFilter}: all, {k, filter, forced}: some} {
				if got := must(s.Search(everyCore, terms, goal)); !slices.Equal(got, want[:min(k, len(want))]) {
					t.Fatalf("%v for %+v:\ngot  %v\nwant %v", counts, goal, got[:min(12, len(got))], want[:min(12, len(want))])
				}
			}
		}
	}
}

// large fills over two windows, so that it has bitmaps.
var large = sync.OnceValues(func() (model, *Segment) {
	m := draw(rand.New(rand.NewPCG(1, 1)), 0, 140_000)
	return m, m.segment()
})

func TestEachWayGivesTheBitsOfTheDefinition(t *testing.T) {
	m, segment := large()
	r := rand.New(rand.NewPCG(2, 2))
	kerneltest.EachLevel(t, func(t *testing.T) {
		for i, size := range []int{1, 2, 3, 4, 6, 30} {
			s := []Collection{{K1: 1.2, B: 0.75}, {K1: 0, B: 0}, {K1: 100, B: 1}}[(i+r.IntN(2))%3]
			m.check(t, r, must(s.Put(everyCore, []*Segment{segment})), size)
		}
	})
}

func TestScoresDoNotDependOnTheHistory(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	m, s := model{}, &Collection{K1: 1.2, B: 0.75}
	for step := range 150 {
		added := draw(r, r.IntN(4000), 1+r.IntN(1+r.IntN(2)*r.IntN(1500)))
		maps.Copy(m, added)
		s = must(s.Put(everyCore, []*Segment{added.segment()}))
		var gone, want []string
		for id := range r.IntN(1 + step%10/9*4000 + 20) {
			gone = append(gone, strconv.Itoa(id*(1+step%3)))
			if _, ok := m[gone[id]]; !ok {
				want = append(want, gone[id])
			}
			delete(m, gone[id])
		}
		next, unknown, err := s.Delete(everyCore, gone)
		if err != nil || !slices.Equal(unknown, want) || next.Len() != len(m) {
			t.Fatalf("step %d: %d documents, want %d; unknown %v, want %v; error %v", step, next.Len(), len(m), unknown, want, err)
		}
		s = next
		held := 0
		for _, p := range s.parts {
			held += p.docs
		}
		if 3*held > 4*len(m) || len(s.parts) > 6 {
			t.Fatalf("step %d: %d segments hold %d documents for %d", step, len(s.parts), held, len(m))
		}
		if step%3 == 0 {
			m.check(t, r, s, 1+r.IntN(8))
		}
	}
	must(0, s.Verify(everyCore))
}

func TestEarlierMomentsKeepTheirCountsOfLargeLists(t *testing.T) {
	m, segment := large()
	r, before := rand.New(rand.NewPCG(4, 4)), must(Collection{K1: 1.2, B: 0.75}.Put(everyCore, []*Segment{segment}))
	defer func() { segment.parsed = nil }() // Its lists remember this history.
	now, moments, wanted := maps.Clone(m), []*Collection{before}, [][]Result{m.rank(before, map[int]int{0: 1, 20: 1})[:5]}
	for _, count := range []int{5, 9000, 5} {
		var gone []string
		for range count {
			gone = append(gone, strconv.Itoa(r.IntN(len(m))))
			delete(now, gone[len(gone)-1])
		}
		next, _, err := moments[len(moments)-1].Delete(everyCore, gone)
		moments, wanted = append(moments, must(next, err)), append(wanted, now.rank(next, map[int]int{0: 1, 20: 1})[:5])
	}
	for _, i := range []int{1, 2, 3, 1, 0, 3} {
		if got := must(moments[i].Search(everyCore, []Term{{termTexts[0], 1}, {termTexts[20], 1}}, Goal{K: 5})); !slices.Equal(got, wanted[i]) {
			t.Errorf("moment %d: got %v, want %v", i, got, wanted[i])
		}
	}
	merged := must(merge(everyCore, moments[3].parts))
	now.check(t, r, must(Collection{K1: 1.2, B: 0.75}.Put(everyCore, []*Segment{merged})), 3)
}

func TestShortQueriesTouchFewPostings(t *testing.T) {
	_, segment := large()
	r, s, w := rand.New(rand.NewPCG(5, 5)), must(Collection{K1: 1.2, B: 0.75}.Put(everyCore, []*Segment{segment})), newSearcher()
	postings := 0
	for range 100 {
		_, terms := drawQuery(r, 3)
		must(w.search(everyCore, s, terms, Goal{K: 10}))
		for _, term := range terms {
			postings += must(segment.list(term.Text)).size
		}
	}
	if w.work.candidates > postings/4 || w.work.scored > postings/20 {
		t.Errorf("%+v for %d postings", w.work, postings)
	}
}

// A list that passes must be safe to walk, whatever its bytes.
func FuzzList(f *testing.F) {
	var dense []posting
	for doc := range leastBitmap {
		dense = append(dense, posting(3*doc)<<32|posting(1+doc%300))
	}
	f.Add(appendList(nil, append(dense, 70_000<<32|2)), 70_001)
	f.Add(appendList(nil, []posting{1<<32 | 1, 5<<32 | 400, 9<<32 | 255}), 10)
	f.Fuzz(func(t *testing.T, data []byte, docs int) {
		var l list
		if !l.parse(slices.Clone(data), docs&mostDocs) {
			return
		}
		last := -1
		for i := range l.containers {
			c := &l.containers[i]
			for at, low := range c.documents(new([]uint16)) {
				doc := c.first() + int(low)
				if count := c.counts[at]; doc <= last || doc >= docs&mostDocs || l.countOf(doc) != count || l.whole(doc, count) < max(1, uint32(count)) {
					t.Fatalf("document %d after %d, with the count %d", doc, last, count)
				}
				last = doc
			}
		}
	})
}

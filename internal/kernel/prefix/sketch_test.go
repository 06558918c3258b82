package prefix

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

var sketchSizes = []int{1, 2, lineEntries - 1, lineEntries, lineEntries + 1, 3 * lineEntries, 200, longestSketch}

// guarded is kerneltest.Guarded for structures.
func guarded[E any](t *testing.T, s []E) []E {
	return unsafe.Slice((*E)(unsafe.Pointer(&kerneltest.Guarded(t, memory.Bytes(s))[0])), len(s))
}

type vector struct {
	slots      []uint16
	amplitudes []float64
}

// randomVector returns a vector of length 1. Its slots may collide, or share a bucket.
func randomVector(r *rand.Rand, n int) (v vector) {
	stride, kinds := []int{1, 1, buckets}[r.IntN(3)], []int{1, 16, Slots}[r.IntN(3)]
	skew, squares := float64(4*r.IntN(3)), 0.0
	for i := range n {
		v.slots = append(v.slots, uint16(r.IntN(kinds)*stride%Slots))
		v.amplitudes = append(v.amplitudes, math.Exp(skew*r.NormFloat64()))
		squares += v.amplitudes[i] * v.amplitudes[i]
	}
	for i := range n {
		v.amplitudes[i] /= math.Sqrt(squares)
	}
	return v
}

// step is the most by which a sketch may raise an amplitude.
func (v vector) step() float64 { return slices.Max(v.amplitudes)/63 + 0x1p-21 }

func (v vector) draw(row int) []Line {
	sketch := slices.Repeat([]Line{{entries: [lineEntries]uint16{lineEntries - 1: 1<<16 - 1}}}, Lines(len(v.slots)))
	Draw(sketch, int32(row), v.slots, v.amplitudes, slices.Max(v.amplitudes))
	return sketch
}

// bySlot adds up the amplitudes in each slot, each raised by so much.
func (v vector) bySlot(raise float64) (sums [Slots]float64) {
	for i, slot := range v.slots {
		sums[slot] += v.amplitudes[i] + raise
	}
	return sums
}

func (v vector) times(sums *[Slots]float64, raise float64) (product float64) {
	for i, slot := range v.slots {
		product += (v.amplitudes[i] + raise) * sums[slot]
	}
	return product
}

func TestSketchesRoundAmplitudesUpALittle(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	var got vector
	for row := range 400 {
		v, scale := randomVector(r, sketchSizes[row%len(sketchSizes)]), []float64{1, 1.9, 1e-9}[row%3]
		for i := range v.amplitudes {
			v.amplitudes[i] *= scale
		}
		sketch, from := v.draw(row), v.slots[r.IntN(len(v.slots))]
		first := slices.Index(v.slots, from)
		got.slots, got.amplitudes = Read(got.slots, got.amplitudes, sketch, from)
		if sketch[0].Row() != int32(row) || !slices.Equal(got.slots, v.slots[first:]) {
			t.Fatalf("got row %d with slots %v, want %d with %v", sketch[0].Row(), got.slots, row, v.slots[first:])
		}
		for i, want := range v.amplitudes[first:] {
			if raised := got.amplitudes[i] - want; raised < 0 || raised > v.step() {
				t.Fatalf("row %d: %v was read as %v", row, want, got.amplitudes[i])
			}
		}
	}
}

func TestTooLongARowHasAnEmptySketch(t *testing.T) {
	v := randomVector(rand.New(rand.NewPCG(1, 5)), longestSketch+1)
	sketch := v.draw(7)
	if slots, _ := Read(nil, nil, sketch, v.slots[0]); len(sketch) != 1 || len(slots) != 0 || sketch[0].Row() != 7 {
		t.Errorf("got %d lines with %d entries for row %d", len(sketch), len(slots), sketch[0].Row())
	}
}

func TestVerifyDropsOnlySketchesBelowTheThreshold(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	sizes := append([]int{longestSketch + 1}, sketchSizes...)
	var rows []vector
	var lines []Line
	var refs []Ref
	for row := range 8 * len(sizes) {
		rows = append(rows, randomVector(r, sizes[row%len(sizes)]))
		sketch := rows[row].draw(row)
		refs, lines = append(refs, RefTo(len(lines), len(sketch))), append(lines, sketch...)
	}
	lines, refs = guarded(t, lines), kerneltest.Guarded(t, refs)
	room := guarded(t, make([]Hit, len(refs)))

	var inGo [][]Hit
	kerneltest.EachLevel(t, func(t *testing.T) {
		r, q := rand.New(rand.NewPCG(1, 7)), new(Query)
		for round := range 400 {
			query := rows[r.IntN(len(rows))]
			if round%2 == 0 { // Many entries in one slot make a heavy weight.
				query = randomVector(r, 1+r.IntN(1<<r.IntN(15)))
			}
			q.Set(query.slots, query.amplitudes)
			exact, raised := query.bySlot(0), query.bySlot(0x1p-16)
			// One row is all but tied with the threshold.
			threshold := max(1e-12, rows[r.IntN(len(rows))].times(&exact, 0)*(1-1e-12))
			first := r.IntN(len(refs) + 1)
			hits := q.Verify(room[first:], lines, refs[first:], threshold)
			if round == len(inGo) {
				inGo = append(inGo, slices.Clone(hits))
			} else if !slices.Equal(hits, inGo[round]) {
				t.Fatalf("round %d: got %v, but %v in Go", round, hits, inGo[round])
			}
			for row := first; row < len(rows); row++ {
				v := rows[row]
				least, most := v.times(&exact, 0), v.times(&raised, v.step())*(1+1e-12)
				if len(v.slots) > longestSketch {
					least, most = 1<<20, math.Inf(1)
				}
				if len(hits) > 0 && hits[0].Row == int32(row) {
					if bound := hits[0].Bound(); bound <= threshold || bound < least || bound > most {
						t.Fatalf("round %d: row %d passed %v with %v, want %v to %v", round, row, threshold, bound, least, most)
					}
					hits = hits[1:]
				} else if least > threshold {
					t.Fatalf("round %d: row %d was dropped with %v > %v", round, row, least, threshold)
				}
			}
			if len(hits) > 0 {
				t.Fatalf("round %d: hits out of order: %v", round, hits)
			}
		}
	})
}

// The vector code's first bound is coarse, and must not drop what the second keeps.
func TestVerifyTurnsExactlyAtTheBound(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		r, q, hits := rand.New(rand.NewPCG(1, 8)), new(Query), make([]Hit, 1)
		for round := range 400 {
			v := randomVector(r, sketchSizes[round%len(sketchSizes)])
			sketch := v.draw(0)
			q.Set(v.slots, v.amplitudes)
			count := func(threshold float64) int {
				return len(q.Verify(hits, sketch, []Ref{RefTo(0, len(sketch))}, threshold))
			}
			if count(0.5) != 1 {
				t.Fatalf("round %d: a row is not near itself", round)
			}
			if bound := hits[0].Bound(); count(bound) != 0 || count(math.Nextafter(bound, 0)) != 1 {
				t.Fatalf("round %d: the row does not drop out just at %v", round, bound)
			}
		}
	})
}

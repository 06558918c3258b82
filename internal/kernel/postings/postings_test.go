package postings

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// someDocs returns about so many documents, from the last ones of a span.
func someDocs(t *testing.T, r *rand.Rand, count, span int) []uint16 {
	docs := make([]uint16, count)
	for i := range docs {
		docs[i] = uint16(Window - 1 - r.IntN(span))
	}
	slices.Sort(docs)
	return kerneltest.Guarded(t, slices.Compact(docs))
}

func bitmapOf(docs []uint16) (Bitmap, Ranks) {
	b, ranks := make(Bitmap, BitmapBytes), make(Ranks, Words)
	for _, doc := range docs {
		b[doc/8] |= 1 << (doc % 8)
	}
	if Rank(ranks, b) != len(docs) {
		panic("the bits were miscounted")
	}
	return b, ranks
}

var sizes = []int{0, 1, 2, 15, 16, 17, 33, 100, 1000, 20_000}

func TestIntersectAndLookUp(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 1))
		for _, m := range sizes {
			for _, n := range sizes {
				for _, span := range []int{20, 2000, Window} {
					a, b := someDocs(t, r, m, span), someDocs(t, r, n, max(span, Window*r.IntN(2)))
					var want []Match
					for i, doc := range a {
						if j, ok := slices.BinarySearch(b, doc); ok {
							want = append(want, Match{uint16(i), uint16(j)})
						}
					}
					room := make([]Match, len(a)+1)
					if got := Intersect(room, a, b); !slices.Equal(got, want) {
						t.Fatalf("%d and %d documents: got %v, want %v", len(a), len(b), got, want)
					}
					if bitmap, ranks := bitmapOf(b); !slices.Equal(LookUp(room, a, bitmap, ranks), want) {
						t.Fatalf("%d documents in a bitmap of %d: want %v", len(a), len(b), want)
					}
				}
			}
		}
	})
}

func TestChecksSeeEachPosition(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for n := 2; n < 100; n++ {
			docs, counts := kerneltest.Guarded(t, make([]uint16, n)), kerneltest.Guarded(t, slices.Repeat([]byte{7}, n))
			for i := range docs {
				docs[i] = uint16(600 * i)
			}
			for i := range n {
				counts[i], counts[(i+1)%n] = 200, 3
				if least, most := Extremes(counts); least != 3 || most != 200 {
					t.Fatalf("extremes %d and %d of %v", least, most, counts)
				}
				counts[i], counts[(i+1)%n] = 7, 7
				if docs[i] = uint16(600 * (i - 1)); IsRising(docs) {
					t.Fatalf("%v rises", docs)
				}
				if docs[i] = uint16(600 * i); !IsRising(docs) {
					t.Fatalf("%v does not rise", docs)
				}
			}
		}
	})
}

func TestNarrow(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(2, 2))
		for _, n := range append(sizes, 1<<20) {
			docs := someDocs(t, r, n, Window)
			bitmap, ranks := bitmapOf(docs)
			counts := kerneltest.Guarded(t, make([]byte, len(docs)))
			for i := range counts {
				counts[i] = byte(1 + r.IntN(255))
			}
			for _, least := range []byte{0, 1, 2, 128, 255} {
				first := r.IntN(Words)
				mask, want := make([]uint64, Words-first), make([]uint64, Words-first)
				for i := range mask {
					mask[i] = r.Uint64()
				}
				for i, doc := range docs {
					if word := int(doc/64) - first; word >= 0 && counts[i] >= least {
						want[word] |= mask[word] & (1 << (doc % 64))
					}
				}
				if Narrow(mask, first, bitmap, ranks, counts, least); !slices.Equal(mask, want) {
					t.Fatalf("%d documents, at least %d: got %x, want %x", n, least, mask, want)
				}
			}
		}
	})
}

func TestSelectAndKeep(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		r, worth := rand.New(rand.NewPCG(3, 3)), &Worth{1, 2, 3, 4, 5, 6, 7, 8}
		for _, size := range sizes {
			from := someDocs(t, r, size, Window)
			counts := kerneltest.Guarded(t, make([]byte, len(from)))
			for i := range counts {
				counts[i] = byte(1 + r.IntN(1+r.IntN(2)*245+9))
			}
			docs, sums := kerneltest.Guarded(t, make([]uint16, len(from))), kerneltest.Guarded(t, make([]float32, len(from)))
			n := Select(docs, sums, from, counts, worth, 2)
			for _, need := range []float32{2, 5} {
				var wantDocs []uint16
				var wantSums []float32
				for i, count := range counts {
					if sum := float32(min(count, 8)); sum >= need {
						wantDocs, wantSums = append(wantDocs, from[i]), append(wantSums, sum)
					}
				}
				if !slices.Equal(docs[:n], wantDocs) || !slices.Equal(sums[:n], wantSums) {
					t.Fatalf("at least %v of %v: got %v and %v", need, counts, docs[:n], sums[:n])
				}
				n = Keep(docs[:n], sums, 5)
			}
		}
	})
}

//go:build linux

package main

import (
	"math/rand/v2"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/dense"
	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefix"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/kernel/sddmm"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// uniform returns numbers between 0 and 1.
func uniform[T element.Float](n int) []T {
	r, x := newRandom(), make([]T, n, n+elementary.Slack)
	for i := range x {
		x[i] = T(r.Float64())
	}
	return x
}

// some returns so many different numbers below an end, in order.
func some[I ~uint16 | ~int32](r *rand.Rand, count, end int) (chosen []I) {
	for _, i := range r.Perm(end)[:count] {
		chosen = append(chosen, I(i))
	}
	slices.Sort(chosen)
	return chosen
}

func typedKernels[T element.Float]() []trial {
	const rows = 4096
	sums := func() ([]T, []T, []score.Entry[T]) {
		return uniform[T](rows), uniform[T](rows), make([]score.Entry[T], rows)
	}
	return []trial{
		{"`Scatter`: 16 lists of 256 postings", func() func() {
			r, lists, cursors := newRandom(), []score.Entry[T]{}, make([]score.Cursor[T], 16)
			for i := range cursors {
				cursors[i] = score.Cursor[T]{At: len(lists), Weight: 1}
				for _, row := range append(some[int32](r, 256, rows), score.End) {
					lists = append(lists, score.Entry[T]{At: row, Value: 1})
				}
			}
			sums := make([]T, rows)
			return func() { score.Scatter(score.Product, 0, sums, 0, lists, cursors) }
		}},
		{"`AddPanels` of products: 512 rows, 32 columns", panels[T](score.Product)},
		{"The same of minima", panels[T](score.Min)},
		{"The same for `canberra`", panels[T](score.Canberra)},
		{"The same for `jensenshannon`", panels[T](score.Entropy)},
		{"`Scan`: 4,096 rows, of which 0.2% pass", func() func() {
			sums, x, hits := sums()
			return func() { score.Scan(sums, x, x, score.Filter[T]{X: 0.5, Limit: -0.499}, hits) }
		}},
		{"`Finish`: 4,096 roots", func() func() {
			sums, x, hits := sums()
			out := make([]T, rows)
			return func() { score.Finish(out, sums, x, &score.Rule[T]{Form: score.Root, Base: 1, X: 1, Scale: 2}, hits) }
		}},
		{"`LeastKeys` of 4,096 rows, and `LeastAbove`", func() func() {
			sums, x, _ := sums()
			least := make([]T, score.Tile[T]())
			return func() {
				score.LeastKeys(least, sums, x, &score.Rule[T]{X: 0.5})
				score.LeastAbove(least, 10)
			}
		}},
		{"`spmm.Rows`: 64 rows of 16 entries, 64 wide", func() func() {
			a := sparseRows[T]()
			p := spmm.Product[T]{X: panel[T](denseRows, 64), Y: panel[T](a.Len(), 64), Width: 64}
			return func() { spmm.Rows(a, &p) }
		}},
		{"`spmm.Dots`: those rows times a vector", func() func() {
			a, x := sparseRows[T](), uniform[T](denseRows)
			y := make([]T, a.Len())
			return func() { spmm.Dots(y, a, x) }
		}},
		{"`sddmm.Pass`: those entries, 32 deep", func() func() {
			a := sparseRows[T]()
			pass := sddmm.Pass[T, int32]{
				Out: a.Values, Indices: a.Indices, Starts: a.Pointers[:a.Len()], Ends: a.Pointers[1:],
				Left: panel[T](a.Len(), 32).Data, Right: panel[T](denseRows, 32).Data, LeftStride: 32, RightStride: 32, Depth: 32,
			}
			return pass.Dots
		}},
		{"`Exp` of 4,096", func() func() {
			x := uniform[T](rows)
			return func() { elementary.Exp(x, -3) }
		}},
		{"`krylov.Descend` of 4,096", func() func() {
			r, q := uniform[T](rows), uniform[T](rows)
			return func() { krylov.Descend(r, q, q, 0.5) }
		}},
	}
}

func panels[T element.Float](op score.Op) func() func() {
	return func() func() {
		const rows, columns = 512, 32
		tile, entries := score.Tile[T](), make([]score.Entry[T], columns)
		for i, weight := range uniform[T](columns) {
			entries[i] = score.Entry[T]{At: int32(i * tile), Value: weight}
		}
		sums, weights, spans := make([]T, rows), uniform[T](rows*columns), []int32{0, columns}
		return func() {
			score.AddPanels(op, sums, weights, entries, spans, score.Walk{Steps: rows / tile, Sums: tile, Panel: columns * tile})
		}
	}
}

const denseRows = 256

func sparseRows[T element.Float]() spmm.CSR[T, int32] {
	r, a := newRandom(), spmm.CSR[T, int32]{Pointers: []int32{0}}
	for range 64 {
		a.Indices = append(a.Indices, some[int32](r, 16, denseRows)...)
		a.Pointers = append(a.Pointers, int32(len(a.Indices)))
	}
	a.Values = uniform[T](len(a.Indices))
	return a
}

func panel[T element.Float](rows, width int) spmm.Panel[T] {
	return spmm.Panel[T]{Data: uniform[T](rows * width), Stride: width}
}

// otherKernels have one type.
func otherKernels() []trial {
	const rowEntries = 20
	slots := func(r *rand.Rand) []uint16 { return some[uint16](r, rowEntries, prefix.Slots) }
	amplitudes := slices.Repeat([]float64{0.2}, rowEntries)
	return []trial{
		{"`Block.Test`: 512 signatures, 20 probes", func() func() {
			r, probes := newRandom(), []prefix.Probe{}
			unsliced, blocks := prefix.Views(make([]uint64, prefix.Words(1)))
			for i := range unsliced {
				var signature prefix.Signature
				for _, slot := range slots(r) {
					signature = signature.With(slot)
				}
				unsliced[i].Set(signature, 0, 100, 100)
			}
			blocks[0].Slice()
			for _, slot := range slots(r) {
				probes = append(probes, prefix.NewProbe(slot, 10, 10))
			}
			return func() { blocks[0].Test(new(prefix.Mask), 0, prefix.BlockSize/prefix.ChunkSize, probes, &blocks[0], 0) }
		}},
		{"`Verify`: 256 sketches that fail", func() func() {
			r, query, lines, refs := newRandom(), new(prefix.Query), make([]prefix.Line, 256), []prefix.Ref{}
			for i := range lines {
				prefix.Draw(lines[i:i+1], int32(i), slots(r), amplitudes, amplitudes[0])
				refs = append(refs, prefix.RefTo(i, 1))
			}
			query.Set(slots(r), amplitudes)
			hits := make([]prefix.Hit, len(refs))
			return func() { query.Verify(hits, lines, refs, 0.5) }
		}},
		{"`Intersect`: 2,000 documents with 8,000", func() func() {
			r := newRandom()
			a, b := some[uint16](r, 2000, postings.Window), some[uint16](r, 8000, postings.Window)
			room := make([]postings.Match, len(a)+1)
			return func() { postings.Intersect(room, a, b) }
		}},
		{"`Keep`: half of 4,096 documents", func() func() {
			docs, sums := make([]uint16, 4096), uniform[float32](4096)
			return func() { postings.Keep(docs, sums, 0.5) }
		}},
		{"`dense.Update`: 96 × 4, 64 deep, `float64`", func() func() {
			const rows, columns, depth = 96, dense.TileColumns, 64
			a, b, c := uniform[float64](rows*depth), uniform[float64](depth*columns), uniform[float64](rows*columns)
			return func() { dense.Update(c, rows, a, rows, dense.TileRows, b, 1, depth, rows, columns, depth) }
		}},
	}
}

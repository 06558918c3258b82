package score

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// eachType runs a check for both types at every level.
func eachType(t *testing.T, single, double func(*testing.T)) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		t.Run("float32", single)
		t.Run("float64", double)
	})
}

// guarded is kerneltest.Guarded for structures too.
func guarded[E any](t *testing.T, s []E) []E {
	return unsafe.Slice((*E)(unsafe.Pointer(&kerneltest.Guarded(t, memory.Bytes(s))[0])), len(s))
}

func sameBits[T Float](a, b T) bool {
	return math.Float64bits(float64(a)) == math.Float64bits(float64(b))
}

// weight returns a weight that the op takes. It is not 0, and often equals another.
func weight[T Float](r *rand.Rand, op Op) T {
	w := T(math.Exp(2 * r.NormFloat64()))
	if r.IntN(4) == 0 {
		w = T(1 + r.IntN(2))
	}
	if op != Min && op != Entropy && r.IntN(2) == 0 {
		return -w
	}
	return w
}

// define returns op(a, b) as the list of ops defines it.
func define(op Op, p, a, b float64) float64 {
	x, y, gap := math.Abs(a), math.Abs(b), math.Abs(a-b)
	switch {
	case op == SquaredGap:
		return -gap * gap
	case op == Gap:
		return -gap
	case b == 0, op == SignedMin && a*b < 0:
		return 0
	case op == Product:
		return a * b
	case op == Min, op == SignedMin:
		return min(x, y)
	case op == Canberra:
		return 1 - gap/(x+y)/2
	case op == Match && a == b:
		return 1
	case op == Match:
		return 0.5
	case op == Power:
		return (math.Pow(x, p) + math.Pow(y, p) - math.Pow(gap, p)) / 2
	}
	return (a*math.Log2((a+b)/a) + b*math.Log2((a+b)/b)) / 2
}

// orderFor goes through an order for each formula of Power.
func orderFor(op Op, round int) float64 {
	if op != Power {
		return 1
	}
	return []float64{0.5, 3, 0.1, 4, 1.5, 2.3}[round]
}

// checkSum holds a kernel's total to the bits of Sum, and to the definition.
func checkSum[T Float](t *testing.T, got T, op Op, p float64, a, b []T) {
	t.Helper()
	if sum := Sum(op, p, a, b); !sameBits(got, sum) {
		t.Fatalf("op %d of %v and %v: got %v, but Sum gives %v", op, a, b, got, sum)
	}
	var want, size float64
	for i := range a {
		part := define(op, p, float64(a[i]), float64(b[i]))
		want, size = want+part, size+math.Abs(part)
		if op.IsElementary() { // These cancel within a part.
			size += math.Pow(math.Abs(float64(a[i]))+math.Abs(float64(b[i])), p)
		}
	}
	if tolerance := map[int]float64{4: 1e-5, 8: 1e-12}[sizeOf[T]()]; !(math.Abs(float64(got)-want) <= tolerance*size) {
		t.Fatalf("op %d of %v and %v: got %v, want %v", op, a, b, got, want)
	}
}

// randomLists returns posting lists over some rows, and a cursor at the start of each.
func randomLists[T Float](t *testing.T, r *rand.Rand, op Op, rows, lists int) (postings []Entry[T], cursors []Cursor[T]) {
	for range lists {
		cursors = append(cursors, Cursor[T]{At: len(postings), Weight: weight[T](r, op)})
		density := r.Float64()
		for row := range int32(rows) {
			if r.Float64() < density {
				postings = append(postings, Entry[T]{row, weight[T](r, op)})
			}
		}
		postings = append(postings, Entry[T]{At: End})
	}
	return guarded(t, postings), guarded(t, cursors)
}

func checkScatter[T Float](t *testing.T) {
	const block, rows = 100, 300
	r, sums := rand.New(rand.NewPCG(2, 1)), guarded(t, make([]T, block))
	for _, op := range []Op{Product, Min, SignedMin, Canberra, Match, Power, Entropy} {
		for round, lists := range []int{1, 2, 3, 5, 9, 40} {
			p := orderFor(op, round)
			postings, cursors := randomLists[T](t, r, op, rows, lists)
			var a, b [rows][]T
			for _, c := range cursors {
				for i := c.At; postings[i].At != End; i++ {
					row := postings[i].At
					a[row], b[row] = append(a[row], c.Weight), append(b[row], postings[i].Value)
				}
			}
			added := 0
			for first := 0; first < rows; first += block {
				clear(sums)
				added += Scatter(op, p, sums, first, postings, cursors)
				for i, got := range sums {
					checkSum(t, got, op, p, a[first+i], b[first+i])
				}
			}
			if added != len(postings)-lists {
				t.Errorf("op %d: added %d of %d postings", op, added, len(postings)-lists)
			}
		}
	}
}

func TestSumHasTheBitsOfScatter(t *testing.T) {
	eachType(t, checkScatter[float32], checkScatter[float64])
}

func checkPanels[T Float](t *testing.T) {
	const tiles = 3
	r, tile := rand.New(rand.NewPCG(2, 2)), Tile[T]()
	for op := Product; op <= Entropy; op++ {
		for round, columns := range []int{1, 2, 3, 8, 41, 70} {
			p := orderFor(op, round)
			stride := columns * tile
			panels := guarded(t, make([]T, tiles*stride))
			for i := range panels {
				if r.IntN(4) > 0 {
					panels[i] = weight[T](r, op)
				}
			}
			var entries, hits []Entry[T]
			for column := range columns {
				if column == columns-1 || r.IntN(4) > 0 {
					entries = append(entries, Entry[T]{int32(column * tile), weight[T](r, op)})
				}
			}
			entries = guarded(t, entries)
			totals, sums := guarded(t, make([]T, tiles*tile)), guarded(t, make([]T, tiles*tile))
			for _, row := range r.Perm(len(sums)) {
				sums[row] = weight[T](r, op)
				hits = append(hits, Entry[T]{int32(row), sums[row]})
			}
			span, walk := guarded(t, []int32{0, int32(len(entries))}), Walk{Steps: tiles, Sums: tile, Panel: stride, Order: p}
			AddPanels(op, totals, panels, entries, span, walk)
			AddPanels(op, sums, panels, entries, span, walk)
			AddLanes(op, p, hits, panels, stride, entries)
			for _, hit := range hits {
				row := int(hit.At)
				if !sameBits(hit.Value, sums[row]) {
					t.Fatalf("op %d, %d columns, row %d: got %v, but AddPanels gives %v", op, columns, row, hit.Value, sums[row])
				}
				var a, b []T
				for _, e := range entries {
					// A search leaves out the columns that a row lacks, which only the gaps count.
					if w := panels[row/tile*stride+int(e.At)+row%tile]; w != 0 || op == Gap || op == SquaredGap {
						a, b = append(a, e.Value), append(b, w)
					}
				}
				checkSum(t, totals[row], op, p, a, b)
			}
		}
	}
}

func TestSumAndAddLanesHaveTheBitsOfAddPanels(t *testing.T) {
	eachType(t, checkPanels[float32], checkPanels[float64])
}

func exactFMA[T Float](a, b, c T) *big.Float {
	x := new(big.Float).SetPrec(4400).SetFloat64(float64(a))
	return x.Add(x.Mul(x, big.NewFloat(float64(b))), big.NewFloat(float64(c)))
}

func TestFMARoundsOnce(t *testing.T) {
	r, traps := rand.New(rand.NewPCG(2, 3)), 0
	for round := range 20000 {
		a, b, c := weight[float64](r, Product), weight[float64](r, Product), weight[float64](r, Product)
		if want, _ := exactFMA(a, b, c).Float64(); fma(a, b, c) != want {
			t.Fatalf("%v·%v + %v: got %v, want %v", a, b, c, fma(a, b, c), want)
		}
		// From subnormal results to those that overflow.
		scale := r.IntN(270) - 145
		x, y, z := float32(math.Ldexp(a, scale/2)), float32(math.Ldexp(b, scale/2)), float32(math.Ldexp(c, scale))
		if round%2 == 0 { // The product is a hair less than half of z's last digit.
			_, exponent := math.Frexp(float64(z))
			hair, half := float64(1+r.IntN(200))*0x1p-23, max(exponent-25, -150)
			x, y = float32(math.Ldexp(1+hair, half/2)), float32(math.Copysign(math.Ldexp(1-hair, half-half/2), b))
		}
		want, _ := exactFMA(x, y, z).Float32()
		if got := fma(x, y, z); got != want {
			t.Fatalf("%x·%x + %x: got %x, want %x", x, y, z, got, want)
		}
		if float32(float64(x)*float64(y)+float64(z)) != want {
			traps++
		}
	}
	if traps < 1000 {
		t.Errorf("rounding twice would have spoilt only %d cases", traps)
	}
}

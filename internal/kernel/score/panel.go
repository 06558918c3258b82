package score

import "github.com/lacuna-sparse/lacuna/internal/kernel"

// Tile returns the number of rows in a panel: 256 bytes of them. In each
// column, the weights of those rows are adjacent.
func Tile[T Float]() int { return 256 / sizeOf[T]() }

// A Walk says how AddPanels moves: one query along many panels, or many queries
// across one panel. Strides count elements. Assembly relies on this layout.
type Walk struct {
	Steps                 int
	Sums, Panel, Spans    int     // the strides
	Prefetch, PrefetchGap int     // where to read ahead in panels, and how far to move that at each step
	Order                 float64 // of Power
}

// AddPanels does, for each step i of the walk and each row r of a tile,
//
//	for _, e := range entries[spans[i*w.Spans]:spans[i*w.Spans+1]] {
//		total += op(e.Value, panels[i*w.Panel+e.At+r])
//	}
//	sums[i*w.Sums+r] += total
//
// Assembly does not check the bounds.
func AddPanels[T Float](op Op, sums, panels []T, entries []Entry[T], spans []int32, w Walk) {
	if w.Steps == 0 || len(entries) == 0 {
		return
	}
	if op.IsElementary() {
		addElementaryPanels(op, sums, panels, entries, spans, w)
		return
	}
	if kernel.Vectorized() {
		addPanelsVector(op, sums, panels, entries, spans, w)
		return
	}
	tile := Tile[T]()
	for i := range w.Steps {
		if span := entries[spans[i*w.Spans]:spans[i*w.Spans+1]]; len(span) > 0 {
			addPanel(op, sums[i*w.Sums:][:tile], panels[i*w.Panel:], span)
		}
	}
}

// AddFull is a quicker AddPanels of the Product, with the same rounding, for
// queries that each have an entry in all of some adjacent columns of one panel.
// Their sums lie stride apart. It does the first few, and returns how many.
func AddFull[T Float](sums []T, stride int, panel []T, entries []Entry[T], queries int) int {
	if queries < 4 || !kernel.Vectorized() {
		return 0
	}
	addFullVector(sums, panel[entries[0].At:], entries, len(entries)/queries, stride, queries/4)
	return queries &^ 3
}

func addPanel[T Float](op Op, sums, panel []T, entries []Entry[T]) {
	if op != Product {
		for r := range sums {
			sums[r] += lane(op, panel[r:], entries)
		}
		return
	}
	for r := 0; r < len(sums); r += 8 {
		var t0, t1, t2, t3, t4, t5, t6, t7 T
		for _, e := range entries {
			a, b := e.Value, (*[8]T)(panel[int(e.At)+r:])
			t0, t1, t2, t3 = t0+T(a*b[0]), t1+T(a*b[1]), t2+T(a*b[2]), t3+T(a*b[3])
			t4, t5, t6, t7 = t4+T(a*b[4]), t5+T(a*b[5]), t6+T(a*b[6]), t7+T(a*b[7])
		}
		s := (*[8]T)(sums[r:])
		s[0], s[1], s[2], s[3] = s[0]+t0, s[1]+t1, s[2]+t2, s[3]+t3
		s[4], s[5], s[6], s[7] = s[4]+t4, s[5]+t5, s[6]+t6, s[7]+t7
	}
}

// lane returns the total that AddPanels finds for the one row whose weights
// begin at panel[0].
func lane[T Float](op Op, panel []T, entries []Entry[T]) (total T) {
	for _, e := range entries {
		switch a, b := e.Value, panel[e.At]; op {
		case Product:
			total += T(a * b)
		case Min:
			total += min(a, b)
		case SignedMin:
			total += signedMin(a, b)
		case Canberra:
			total += canberra(a, b)
		case Match:
			total += match(a, b)
		case SquaredGap:
			total -= T((a - b) * (a - b))
		default:
			total -= Abs(a - b)
		}
	}
	return total
}

// AddLanes is AddPanels for single rows, rounded in the same way. It adds to the
// Value of each hit, whose At is a row of panels whose tiles lie stride apart.
func AddLanes[T Float](op Op, p float64, hits []Entry[T], panels []T, stride int, entries []Entry[T]) {
	fused := op.isFused()
	for i, hit := range hits {
		row, tile := uint(hit.At), uint(Tile[T]())
		panel := panels[row/tile*uint(stride)+row%tile:]
		if op.IsElementary() {
			hits[i].Value += elementaryLane(op, p, panel, entries)
			continue
		}
		if !fused {
			hits[i].Value += lane(op, panel, entries)
			continue
		}
		var total T
		for _, e := range entries {
			x, y := factors(op, e.Value, panel[e.At])
			total = fma(x, y, total)
		}
		hits[i].Value += total
	}
}

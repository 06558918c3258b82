package spgemm

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

const (
	sampledProducts, samplesPerTask = 256, 32
	leastEstimated                  = 1 << 20 // products; fewer are as quick to count
	// An estimate is of no use if it costs over this share of a count, or leaves over this share of the room empty.
	mostCost, mostWaste = 1.0 / 8, 1.0 / 8
)

// estimate returns a number that C's entries are very unlikely to exceed, or 0 if counting them is better.
//
// Each product adds its row's entries divided by its row's products to the total. So the mean of that
// ratio over evenly spread products estimates the total without bias, however unlike the rows are.
func (p *Product[I]) estimate(c call.Call) (int, error) {
	if p.products < leastEstimated {
		return 0, nil
	}
	rows, cost := p.sample(), 0
	for _, row := range slices.Compact(slices.Clone(rows)) {
		cost += p.productsOf(row)
	}
	if float64(cost) > mostCost*float64(p.products) {
		return 0, nil
	}
	cuts, ratios := []int{0}, make([]float64, len(rows))
	for end := samplesPerTask; end <= len(rows); end++ { // A row is counted once, and so by one task.
		if end == len(rows) || end >= cuts[len(cuts)-1]+samplesPerTask && rows[end] != rows[end-1] {
			cuts = append(cuts, end)
		}
	}
	newSpace := func() (*space[I], error) { return newSpace[I](c, p.width, false) }
	err := eachTask(c, cuts, newSpace, func(s *space[I], lo, hi int) error {
		for i := lo; i < hi; i++ {
			if row := rows[i]; i > lo && row == rows[i-1] {
				ratios[i] = ratios[i-1]
			} else {
				ratios[i] = float64(countNew(s.stamps, p.a.row(row), p.b.Pointers, p.b.Indices, I(row+1))) / float64(p.productsOf(row))
			}
		}
		return nil
	})
	var mean, squares float64
	for _, ratio := range ratios {
		mean, squares = mean+ratio/sampledProducts, squares+ratio*ratio/sampledProducts
	}
	// Three standard errors, and the products between two samples, of which nothing is known.
	margin := 3*math.Sqrt(max(0, squares-mean*mean)/sampledProducts) + 1.0/sampledProducts
	if margin > mostWaste*mean {
		return 0, err
	}
	return int(min(1, mean+margin) * float64(p.products)), err
}

func (p *Product[I]) productsOf(row int) int { return totalLength(p.b.Pointers, p.a.row(row)) }

// sample returns the row of one product in each of some equal runs. Its place in the run
// follows the golden ratio, so that no period in the rows can bias the sample.
func (p *Product[I]) sample() []int {
	rows := make([]int, sampledProducts)
	chunk, before := 0, 0 // the products before the chunk
	for i := range rows {
		_, within := math.Modf(float64(i+1) * math.Phi)
		product := int((float64(i) + within) / sampledProducts * float64(p.products))
		for ; before+p.chunks[chunk] <= product; chunk++ {
			before += p.chunks[chunk]
		}
		rows[i] = chunk * p.chunkRows
		for end := before + p.productsOf(rows[i]); end <= product; end += p.productsOf(rows[i]) {
			rows[i]++
		}
	}
	return rows
}

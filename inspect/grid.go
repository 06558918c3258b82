package inspect

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A grid cuts a matrix into cells, and has the share of each that is stored.
type grid struct {
	height, width int
	density       []float64
	least, most   float64 // among the cells with an entry
}

// flattest is the ratio of a picture's sides beyond which it is not to scale.
const flattest = 6

// fit returns the sides of the largest picture of a matrix within a box, whose
// units are aspect times as high as wide.
func (p *structure) fit(height, width int, aspect float64) (int, int) {
	ratio := min(max(float64(max(1, p.rows))/float64(max(1, p.columns)), 1.0/flattest), flattest) / aspect
	wide := min(float64(width), float64(height)/ratio)
	return max(1, int(math.Round(wide*ratio))), max(1, int(math.Round(wide)))
}

// grid makes as many cells as asked, or one for each element if that is fewer.
func (p *structure) grid(c call.Call, height, width int) (*grid, error) {
	g := &grid{height: max(1, min(height, p.rows)), width: max(1, min(width, p.columns)), least: math.Inf(1)}
	var err error
	if g.density, err = call.Make[float64](c, g.height*g.width); err != nil {
		return nil, err
	}
	err = p.each(c, func(row, column int) {
		down, _ := scale(row, g.height, p.rows)
		across, _ := scale(column, g.width, p.columns)
		g.density[down*g.width+across]++
	})
	depth := 1.0
	for _, length := range p.shape[min(2, len(p.shape)):] {
		depth = min(depth*float64(length), 1e250) // Densities must stay above 0.
	}
	for i, count := range g.density {
		if count > 0 {
			// Cells differ in size, which would show as stripes in plain counts.
			density := count / (span(i/g.width, g.height, p.rows) * span(i%g.width, g.width, p.columns) * depth)
			g.density[i], g.least, g.most = density, min(g.least, density), max(g.most, density)
		}
	}
	return g, err
}

// scale divides i × to by from, for i at most from, without overflow.
func scale(i, to, from int) (quotient int, exact bool) {
	high, low := bits.Mul64(uint64(i), uint64(to))
	q, remainder := bits.Div64(high, low, uint64(from))
	return int(q), remainder == 0
}

// span returns how many of an axis's indices fall in one of its cells.
func span(cell, cells, length int) float64 {
	start := func(cell int) int {
		index, exact := scale(cell, length, cells)
		if !exact {
			index++
		}
		return index
	}
	return float64(start(cell+1) - start(cell))
}

// isEven reports whether the densities differ too little to be worth shades.
func (g *grid) isEven() bool { return g.most < 1.5*g.least }

// shade returns where the density under a point of a picture lies, from 0 for the
// least to 1 for the most on a logarithmic scale. It reports false for no entries.
func (g *grid) shade(y, height, x, width int) (float64, bool) {
	density := g.density[y*g.height/height*g.width+x*g.width/width]
	if density == 0 || g.isEven() {
		return 1, density > 0
	}
	return math.Log(density/g.least) / math.Log(g.most/g.least), true
}

func (p *structure) title() string {
	return fmt.Sprintf("%s, %s (%s)",
		number.Shape(p.shape), number.Counted(p.count, "entry", "entries"), number.Percent(p.density()))
}

package inspect

import (
	"context"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Summary describes a tensor. Its JSON is what "lacuna info --json" prints.
type Summary struct {
	Shape   []int   `json:"shape"`
	DType   string  `json:"dtype"`
	Entries int     `json:"entries"`
	Density float64 `json:"density"` // entries over elements, or 0 with no elements
	// Bytes is the memory of the tensor as CSR, or as COO where that takes less
	// or the rank is not 2.
	Bytes int `json:"bytes"`
	// Symmetry is the first that holds exactly of "symmetric", "hermitian",
	// "skew-symmetric", "pattern" (every entry has a mirror image, of whatever
	// value) and "none". Only a square matrix has another than "none".
	Symmetry     string `json:"symmetry"`
	EmptyRows    int    `json:"empty_rows"`
	EmptyColumns int    `json:"empty_columns"`
	StoredZeros  int    `json:"stored_zeros"`
	NaNs         int    `json:"nans"`
	Infs         int    `json:"infs"`
	// Values is the range of the finite stored values, or of their moduli if they
	// are complex. It is nil where there are none.
	Values     *Range     `json:"values"`
	RowLengths RowLengths `json:"row_lengths"`

	_ struct{}
}

// A Range is the least and the greatest of some numbers.
type Range struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// RowLengths describes the numbers of entries in the rows, empty ones included.
type RowLengths struct {
	Min    int     `json:"min"`
	Median int     `json:"median"` // the lower of two
	Mean   float64 `json:"mean"`
	Max    int     `json:"max"`
	// Histogram has the bins 0, 1, 2 to 3, 4 to 7 and so on, from the first that
	// has a row to the last.
	Histogram []Bin `json:"histogram"`

	_ struct{}
}

// A Bin counts the rows that have from Min to Max entries.
type Bin struct {
	Min  int `json:"min"`
	Max  int `json:"max"`
	Rows int `json:"rows"`

	_ struct{}
}

// Summarize describes a tensor. It copies nothing of a CSR matrix, and first
// brings any other tensor into the form of [format.File.ToSparse].
func Summarize(ctx context.Context, t format.Tensor, opts ...lacuna.Option) (*Summary, error) {
	c := call.New(ctx, "inspect.Summarize", opts)
	l, err := listOf(c, t, opts)
	if err != nil {
		return nil, err
	}
	s := &Summary{
		Shape: append([]int{}, l.shape...), DType: t.DType().String(), Entries: l.count,
		Density: l.density(), Bytes: l.indexBytes() + l.count*t.DType().Size(), Symmetry: noSymmetry,
	}
	rowsOfLength, err := l.rowsOfLength(c)
	if err != nil {
		return nil, err
	}
	s.EmptyRows, s.RowLengths = rowsOfLength[0], describeLengths(rowsOfLength, l.structure)
	occupied, err := l.occupiedColumns(c)
	if err != nil {
		return nil, c.Wrap(err)
	}
	s.EmptyColumns = l.columns - occupied
	if err := l.describeValues(s); err != nil {
		return nil, c.Wrap(err)
	}
	return s, nil
}

func (p *structure) density() float64 {
	if p.count == 0 {
		return 0
	}
	elements := 1.0
	for _, length := range p.shape {
		elements *= float64(length)
	}
	return float64(p.count) / elements
}

func (p *structure) indexBytes() int {
	indices, size := p.count*len(p.shape), 4
	if len(p.shape) == 2 && p.rows < p.count {
		indices = p.count + p.rows + 1
	}
	if slices.Max(append([]int{p.count}, p.shape...)) > math.MaxInt32 {
		size = 8
	}
	return indices * size
}

// rowsOfLength counts the rows of each length. The lengths sum to the entries, so
// few of them can differ.
func (p *structure) rowsOfLength(c call.Call) (map[int]int, error) {
	counts, occupied, current, length := map[int]int{}, 0, 0, 0
	endRow := func() {
		if length > 0 {
			counts[length]++
			occupied++
		}
	}
	err := p.each(c, func(row, _ int) {
		if row != current {
			endRow()
			current, length = row, 0
		}
		length++
	})
	if endRow(); occupied < p.rows {
		counts[0] = p.rows - occupied
	}
	return counts, err
}

func describeLengths(rowsOfLength map[int]int, p *structure) RowLengths {
	lengths := slices.Sorted(maps.Keys(rowsOfLength))
	if len(lengths) == 0 {
		return RowLengths{Histogram: []Bin{}}
	}
	r := RowLengths{Min: lengths[0], Max: lengths[len(lengths)-1], Mean: float64(p.count) / float64(p.rows)}
	first := bits.Len(uint(r.Min))
	for bin := first; bin <= bits.Len(uint(r.Max)); bin++ {
		r.Histogram = append(r.Histogram, Bin{Min: 1 << bin >> 1, Max: 1<<bin - 1})
	}
	shorter := 0
	for _, length := range lengths {
		if shorter <= (p.rows-1)/2 {
			r.Median = length
		}
		shorter += rowsOfLength[length]
		r.Histogram[bits.Len(uint(length))-first].Rows += rowsOfLength[length]
	}
	return r
}

// occupiedColumns counts the columns that have an entry, in two words an entry
// at most: by a bitmap where that fits, and else by sorting.
func (p *structure) occupiedColumns(c call.Call) (occupied int, err error) {
	if p.columns/64 <= p.count {
		seen, err := call.Make[uint64](c, p.columns/64+1)
		if err != nil {
			return 0, err
		}
		err = p.each(c, func(_, column int) { seen[column/64] |= 1 << (column % 64) })
		for _, word := range seen {
			occupied += bits.OnesCount64(word)
		}
		return occupied, err
	}
	words, err := call.Raw[uint64](c, 2*p.count)
	if err != nil {
		return 0, err
	}
	columns := words[:0]
	if err := p.each(c, func(_, column int) { columns = append(columns, uint64(column)) }); err != nil {
		return 0, err
	}
	err = radix.Sort(c, columns, words[p.count:], 0, bits.Len(uint(p.columns)))
	return len(slices.Compact(columns)), err
}

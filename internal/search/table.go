package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/internal/metric"
	"github.com/lacuna-sparse/lacuna/internal/parallel"
)

// A Table is a matrix prepared for one metric. It never changes.
type Table[T Float] struct {
	Matrix[T]
	metric metric.Metric

	columns numbering
	// For each column number: where its posting list begins, which is 0 if that
	// is empty, or the complement of its offset in a panel.
	homes    []int
	postings []score.Entry[T]
	panels   []T
	dense    int // columns in a panel
	strip    int // columns of a panel that are summed, and kept in cache, together

	terms   []T
	lengths []T // of each row's weights in the panels
	rowFacts
}

// rowFacts sums up some rows.
type rowFacts struct {
	leastTerm, mostTerm, mostLength float64
	longest                         int
	inPanels                        int     // entries
	irregular                       []int32 // in order
}

func (f *rowFacts) add(g rowFacts) {
	f.leastTerm, f.mostTerm = min(f.leastTerm, g.leastTerm), max(f.mostTerm, g.mostTerm)
	f.mostLength, f.longest = max(f.mostLength, g.mostLength), max(f.longest, g.longest)
	f.inPanels += g.inPanels
	f.irregular = append(f.irregular, g.irregular...)
}

// stripColumns makes a strip 24 KiB, which leaves room in the first-level cache.
const stripColumns = 96

// NewTable prepares a checked matrix, which it keeps.
func NewTable[T Float](c call.Call, mt metric.Metric, m Matrix[T]) (*Table[T], error) {
	if m.Rows() >= score.End {
		return nil, c.Errorf(fault.TooLarge, "a matrix of %d rows is too large to search: the most is %d", m.Rows(), score.End-1)
	}
	b := builder[T]{Table: &Table[T]{Matrix: m, metric: mt}, c: c}
	var err error
	if b.columns, b.numbers, err = numberColumns(c, mt.Width, m.Columns); err != nil {
		return nil, err
	}
	for _, step := range []func() error{b.count, b.layOut, b.fill} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return b.Table, nil
}

// builder makes a table by counting sort, over parts of whole tiles.
type builder[T Float] struct {
	*Table[T]
	c       call.Call
	numbers []int32   // of each entry's column
	places  [][]int32 // for each part and column: its entries, then those before it
}

// rowsOf returns the rows of a part.
func (b *builder[T]) rowsOf(part int) (lo, hi int) {
	cut := func(i int) int {
		if i == len(b.places) {
			return b.Rows()
		}
		if b.Pointers.Wide == nil {
			return parallel.Cut(b.Pointers.Narrow, i, len(b.places)) &^ (score.Tile[T]() - 1)
		}
		return parallel.Cut(b.Pointers.Wide, i, len(b.places)) &^ (score.Tile[T]() - 1)
	}
	return cut(part), cut(part + 1)
}

func (b *builder[T]) count() error {
	// The counts of all parts together take no more room than the entries.
	nnz, blank := len(b.Values), b.columns.count
	parts := max(1, min(max(b.c.Threads(), nnz>>22), nnz>>15, nnz/(blank+1)))
	b.places = make([][]int32, parts)
	return b.c.Try(parts, func(_, part int) error {
		counts, err := call.Make[int32](b.c, blank+1)
		if err != nil {
			return err
		}
		lo, hi := b.rowsOf(part)
		for _, number := range b.numbers[b.Pointers.At(lo):b.Pointers.At(hi)] {
			counts[number]++
		}
		for row := lo; row < hi && b.metric.HasBlanks(); row++ {
			if from, to := b.Span(row); metric.IsZero(b.Values[from:to]) {
				counts[blank]++
			}
		}
		b.places[part] = counts
		return nil
	})
}

// layOut gives each column its home, and allocates the table.
func (b *builder[T]) layOut() (err error) {
	counts, err := call.Make[int32](b.c, b.columns.count+1)
	if err != nil {
		return err
	}
	for _, places := range b.places {
		for number, count := range places {
			places[number], counts[number] = counts[number], counts[number]+count
		}
	}
	if b.homes, err = call.Make[int](b.c, len(counts)); err != nil {
		return err
	}
	tile := score.Tile[T]()
	padded := (b.Rows() + tile - 1) &^ (tile - 1)
	if b.metric.Op(true).HasPanels() {
		for _, number := range frequentColumns(counts, padded, len(b.Values)) {
			b.homes[number] = ^(b.dense * tile)
			b.inPanels += int(counts[number])
			b.dense++
		}
	}
	// A sum is most accurate in strips as long as they are many.
	b.strip = max(stripColumns, int(math.Sqrt(float64(b.dense))))
	size := 1
	for number, count := range counts {
		if b.homes[number] == 0 && count > 0 {
			b.homes[number] = size
			size += int(count) + 1
		}
	}
	words, err := call.Raw[T](b.c, 2*size) // An entry is as large as two values.
	if err != nil {
		return err
	}
	b.postings = score.Entries(words)
	for number, home := range b.homes {
		if home > 0 {
			b.postings[home+int(counts[number])] = score.Entry[T]{At: score.End}
		}
	}
	if b.panels, err = call.Raw[T](b.c, padded*b.dense); err != nil {
		return err
	}
	if err := b.c.Afford(2*b.Rows(), len(memory.Bytes(words[:1]))); err != nil {
		return err
	}
	b.terms, b.lengths = memory.Raw[T](b.Rows()), memory.Raw[T](b.Rows())
	return nil
}

func (b *builder[T]) fill() error {
	facts := make([]rowFacts, len(b.places))
	err := b.c.For(len(b.places), func(_, part int) { facts[part] = b.fillPart(part) })
	b.leastTerm = math.Inf(1)
	for _, f := range facts {
		b.add(f)
	}
	return err
}

func (b *builder[T]) fillPart(part int) rowFacts {
	var weights []T
	facts := rowFacts{leastTerm: math.Inf(1)}
	tile, blank := score.Tile[T](), []int32{int32(b.columns.count)}
	lo, hi := b.rowsOf(part)
	for row := lo; row < hi; row++ {
		lane := row & (tile - 1)
		panel := b.panels[(row-lane)*b.dense:][:tile*b.dense]
		if lane == 0 {
			if b.c.Err() != nil {
				break
			}
			clear(panel)
		}
		from, to := b.Span(row)
		weights = slices.Grow(weights[:0], to-from+1)[:to-from]
		term, class := metric.Weigh(b.metric, b.Values[from:to], weights)
		length := b.place(row, b.numbers[from:to], weights, b.places[part], panel, lane)
		switch class {
		case metric.Blank:
			length = b.place(row, blank, append(weights[:0], 1), b.places[part], panel, lane)
		case metric.Irregular:
			facts.irregular = append(facts.irregular, int32(row))
		}
		b.terms[row], b.lengths[row] = term, T(length)
		if t := float64(term); t < facts.leastTerm || t > facts.mostTerm || length > facts.mostLength {
			facts.add(rowFacts{leastTerm: t, mostTerm: t, mostLength: length})
		}
		facts.longest = max(facts.longest, to-from)
	}
	return facts
}

// place stores a row's weights, and returns the length of those in the panel.
func (t *Table[T]) place(row int, numbers []int32, weights []T, places []int32, panel []T, lane int) float64 {
	homes, postings := t.homes, t.postings
	var squares float64
	for i, number := range numbers {
		weight := weights[i]
		if home := homes[number]; home < 0 {
			panel[^home+lane] = weight
			squares += float64(weight) * float64(weight)
		} else {
			postings[home+int(places[number])] = score.Entry[T]{At: int32(row), Value: weight}
			places[number]++
		}
	}
	if t.metric.Op(true) != score.Product {
		return 0 // It would not be used, and might overflow.
	}
	return math.Sqrt(squares)
}

// isCrowded reports whether a row has so many entries in panels that it pays to
// take many queries across each panel.
func (t *Table[T]) isCrowded() bool { return t.inPanels > 16*t.Rows() }

func (t *Table[T]) strips() int { return (t.dense + t.strip - 1) / t.strip }

func (t *Table[T]) isIrregular(row int) bool {
	if len(t.irregular) == 0 {
		return false
	}
	_, found := slices.BinarySearch(t.irregular, int32(row))
	return found
}

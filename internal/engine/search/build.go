package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// NewTable prepares a checked matrix, which it keeps.
func NewTable[T Float](c call.Call, mt metric.Metric, m Matrix[T]) (*Table[T], error) {
	return newTable(c, mt, m, true)
}

func newTable[T Float](c call.Call, mt metric.Metric, m Matrix[T], withPanels bool) (*Table[T], error) {
	if m.Rows() >= score.End {
		return nil, c.Errorf(fault.TooLarge, "a matrix of %d rows is too large to search: the most is %d", m.Rows(), score.End-1)
	}
	b := builder[T]{Table: &Table[T]{Matrix: m, metric: mt}, c: c, withPanels: withPanels}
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
	c          call.Call
	withPanels bool
	numbers    []int32 // of each entry's column
	positions  [][]int // for each part and column: its entries, then those before it
}

// rowsOf returns the rows of a part.
func (b *builder[T]) rowsOf(part int) (lo, hi int) {
	return b.cut(part, len(b.positions)), b.cut(part+1, len(b.positions))
}

// cut returns where a part begins, when the rows are cut into equal parts of whole tiles.
func (m *Matrix[T]) cut(part, parts int) int {
	switch {
	case part == parts:
		return m.Rows()
	case m.Pointers.Wide == nil:
		return parallel.Cut(m.Pointers.Narrow, part, parts) &^ (score.Tile[T]() - 1)
	}
	return parallel.Cut(m.Pointers.Wide, part, parts) &^ (score.Tile[T]() - 1)
}

// partsFor returns into how many parts a counting sort by so many columns cuts the
// rows. The counts of all parts together take no more room than the entries.
func (m *Matrix[T]) partsFor(c call.Call, columns int) int {
	nnz := len(m.Values)
	return max(1, min(max(c.Threads(), nnz>>22), nnz>>15, nnz/(2*columns+1)))
}

func (b *builder[T]) count() error {
	blank := b.columns.count
	parts := b.partsFor(b.c, blank)
	b.positions = make([][]int, parts)
	return b.c.Try(parts, func(_, part int) error {
		counts, err := call.Make[int](b.c, blank+1)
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
		b.positions[part] = counts
		return nil
	})
}

// layOut decides where each column lies, and allocates the table.
func (b *builder[T]) layOut() (err error) {
	counts, err := call.Make[int32](b.c, b.columns.count+1)
	if err != nil {
		return err
	}
	for _, positions := range b.positions {
		for number, count := range positions {
			positions[number], counts[number] = int(counts[number]), counts[number]+int32(count)
		}
	}
	if b.infos, err = call.Make[columnInfo](b.c, len(counts)); err != nil {
		return err
	}
	b.layOutPanels(counts, b.withPanels)
	size := 1
	for number, count := range counts {
		info := &b.infos[number]
		if info.count, info.number = count, int32(number); info.at == 0 && count > 0 {
			info.at = size
			size += int(count) + 1
		}
	}
	words, err := call.Raw[T](b.c, 2*size) // An entry is as large as two values.
	if err != nil {
		return err
	}
	if !b.withPanels { // These go to a file, padding and all.
		clear(words)
	}
	b.postings = score.Entries(words)
	for _, info := range b.infos {
		if info.at > 0 {
			b.postings[info.at+int(info.count)] = score.Entry[T]{At: score.End}
		}
	}
	if b.panels, err = call.Raw[T](b.c, max(b.paddedRows(), b.columnStride)*b.dense); err != nil {
		return err
	}
	if err := b.c.Afford(2*b.Rows(), len(memory.Bytes(words[:1]))); err != nil {
		return err
	}
	b.norms, b.lengths = memory.Raw[T](b.Rows()), memory.Raw[T](b.Rows())
	return nil
}

func (m *Matrix[T]) paddedRows() int {
	return (m.Rows() + score.Tile[T]() - 1) &^ (score.Tile[T]() - 1)
}

// layOutPanels gives the frequent columns their places in the panels, if those are wanted, and returns their numbers.
func (t *Table[T]) layOutPanels(counts []int32, wanted bool) (frequent []int32) {
	tile, padded := score.Tile[T](), t.paddedRows()
	if wanted {
		frequent = frequentColumns(counts, padded, len(t.Values), panelShare[T](t.metric))
	}
	for _, number := range frequent {
		t.inPanels += int(counts[number])
	}
	t.dense = len(frequent)
	t.columnStride, t.tileStride = tile, tile*t.dense
	if !t.isCrowded() && t.dense*(padded+tile) < math.MaxInt32 {
		// One query at a time then walks along a few columns, which should be streams.
		t.columnStride, t.tileStride = padded|tile, tile
	}
	for i, number := range frequent {
		t.infos[number].at = ^(i * t.columnStride)
	}
	// A sum is most accurate in strips as long as they are many.
	t.strip = max(stripColumns, int(math.Sqrt(float64(t.dense))))
	return frequent
}

func (b *builder[T]) fill() error {
	facts := make([]rowFacts, len(b.positions))
	err := b.c.For(len(b.positions), func(_, part int) { facts[part] = b.fillPart(part) })
	b.leastNorm, b.leastWeighty = math.Inf(1), math.Inf(1)
	for _, f := range facts {
		b.add(f)
	}
	return err
}

func (b *builder[T]) fillPart(part int) rowFacts {
	var weights, panel []T
	facts := rowFacts{leastNorm: math.Inf(1), leastWeighty: math.Inf(1)}
	tile, blank := score.Tile[T](), []int32{int32(b.columns.count)}
	p := scatterer[T]{starts: b.positions[part], postings: b.postings}
	for number, info := range b.infos {
		if info.at < 0 {
			p.starts[number] = 0
		}
		p.starts[number] += info.at
	}
	hasLengths := b.metric.Op(true) == score.Product // Other ops do not use them, and they might overflow.
	lo, hi := b.rowsOf(part)
	for row := lo; row < hi; row++ {
		if row&(tile-1) == 0 {
			if b.c.Err() != nil {
				break
			}
			panel = b.panelsFrom(row)
			b.clearTile(panel)
		}
		from, to := b.Span(row)
		numbers := b.numbers[from:to]
		weights = slices.Grow(weights[:0], to-from+1)
		norm, class := metric.Weigh(b.metric, b.Values[from:to], weights)
		squares := p.scatter(row, numbers, weights, panel)
		switch class {
		case metric.Blank:
			squares = p.scatter(row, blank, append(weights, 1), panel)
		case metric.Irregular:
			facts.irregular = append(facts.irregular, int32(row))
		}
		length := 0.0
		if hasLengths {
			length = math.Sqrt(squares)
		}
		b.norms[row], b.lengths[row] = norm, T(length)
		facts.addRow(float64(norm), length)
		facts.longest = max(facts.longest, to-from)
		panel = panel[min(1, len(panel)):]
	}
	p.flush(p.waiting)
	return facts
}

func (t *Table[T]) clearTile(panel []T) {
	if t.columnStride == score.Tile[T]() {
		clear(panel[:t.dense*t.columnStride])
		return
	}
	for column := range t.dense {
		clear(panel[column*t.columnStride:][:score.Tile[T]()])
	}
}

// A scatterer stores the weights of one part.
type scatterer[T Float] struct {
	starts   []int // as in the table, but where the part's next posting goes
	postings []score.Entry[T]

	// Postings that wait for their positions to be fetched.
	waiting   int
	positions [prefetch.Batch]int
	entries   [prefetch.Batch]score.Entry[T]
}

// scatter stores a row's weights, and returns the sum of the squares of those in
// the panel, which begins at the row's own lane.
func (p *scatterer[T]) scatter(row int, numbers []int32, weights, panel []T) (squares float64) {
	starts, n := p.starts, p.waiting
	for i, weight := range weights[:len(numbers)] {
		start := starts[numbers[i]]
		if start < 0 {
			panel[^start] = weight
			squares += float64(weight) * float64(weight)
			continue
		}
		starts[numbers[i]] = start + 1
		p.positions[n%prefetch.Batch], p.entries[n%prefetch.Batch] = start, score.Entry[T]{At: int32(row), Value: weight}
		if n++; n == prefetch.Batch {
			p.flush(n)
			n = 0
		}
	}
	p.waiting = n
	return squares
}

func (p *scatterer[T]) flush(n int) {
	prefetch.At(p.postings, p.positions[:n])
	for i, position := range p.positions[:n] {
		p.postings[position] = p.entries[i]
	}
}

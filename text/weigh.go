package text

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// appendRow appends to dst a string's entries by column, in order and each column
// once. The entries may lie in dst's own spare room.
func appendRow(dst, entries []entry, columns []int) ([]entry, row) {
	r, start := row{}, len(dst)
	for _, e := range entries {
		r.length += e.count()
		if column := columns[e.term()]; column >= 0 {
			dst = append(dst, newEntry(column, e.count()))
		} else if column == unknown {
			r.unknown += float64(e.count() * e.count())
		}
	}
	placed := dst[start:]
	slices.Sort(placed)
	for _, e := range placed {
		if r.entries > 0 && placed[r.entries-1].term() == e.term() { // Hashes collided.
			placed[r.entries-1] += entry(e.count())
		} else {
			placed[r.entries] = e
			r.entries++
		}
	}
	return dst[:start+r.entries], r
}

// weigh writes the columns and the weights of a string's placed entries.
func weigh[T tensor.Float, I int | int32 | int64](
	v *vocabulary, kind string, entries []entry, r row, columns []I, values []T,
) {
	for i, e := range entries {
		columns[i] = I(e.term())
	}
	switch kind {
	case counts:
		for i, e := range entries {
			values[i] = T(e.count())
		}
	case bm25:
		k1, b := v.Weights.K1, v.Weights.B
		damping := k1 * (1 - b + b*float64(r.length)*float64(v.fitted)/float64(v.length))
		for i, e := range entries {
			count := float64(e.count())
			values[i] = T(v.rarities[e.term()] * count * (k1 + 1) / (count + damping))
		}
	default:
		var squares float64
		if r.unknown > 0 && !v.DropUnknown {
			squares = r.unknown * v.rarity(0) * v.rarity(0)
		}
		for _, e := range entries {
			weight := v.unscaled(e)
			squares += weight * weight
		}
		scale := 1 / math.Sqrt(squares)
		for i, e := range entries {
			values[i] = T(v.unscaled(e) * scale)
		}
	}
}

func (v *vocabulary) unscaled(e entry) float64 {
	if v.hashing {
		return float64(e.count())
	}
	return float64(e.count()) * v.rarities[e.term()]
}

// matrixOf returns the rows of the counted strings, and uses the census up.
func matrixOf[T tensor.Float](c call.Call, v *vocabulary, kind string, all *census) (*sparse.Compressed[T], error) {
	err := c.Try(len(all.counters), func(_, task int) error { return v.translate(c, all.counters[task]) })
	if err != nil {
		return nil, err
	}
	err = c.For(len(all.parts), func(_, task int) {
		p := &all.parts[task]
		rest := p.entries
		p.entries = p.entries[:0]
		for i, r := range p.rows {
			p.entries, p.rows[i] = appendRow(p.entries, rest[:r.entries], p.counter.columns)
			rest = rest[r.entries:]
		}
	})
	if err != nil {
		return nil, err
	}
	total := 0
	for i := range all.parts {
		all.parts[i].offset = total
		total += len(all.parts[i].entries)
	}
	if max(total, v.width, all.strings) > math.MaxInt32 {
		return assemble[T, int64](c, v, kind, all, total)
	}
	return assemble[T, int32](c, v, kind, all, total)
}

func assemble[T tensor.Float, I int32 | int64](
	c call.Call, v *vocabulary, kind string, all *census, total int,
) (*sparse.Compressed[T], error) {
	pointers, err := call.Make[I](c, all.strings+1)
	if err != nil {
		return nil, err
	}
	columns, err := call.Raw[I](c, total)
	if err != nil {
		return nil, err
	}
	values, err := call.Raw[T](c, total)
	if err != nil {
		return nil, err
	}
	err = c.For(len(all.parts), func(_, task int) {
		p := &all.parts[task]
		at := p.offset
		for i, r := range p.rows {
			weigh(v, kind, p.entries[at-p.offset:][:r.entries], r, columns[at:], values[at:])
			at += r.entries
			pointers[p.first+i+1] = I(at)
		}
	})
	if err != nil {
		return nil, err
	}
	m, err := sparse.UnsafeCompressed(sparse.CSR, []int{all.strings, v.width}, pointers, columns, values)
	return m, c.Wrap(err)
}

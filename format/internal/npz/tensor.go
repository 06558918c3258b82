package npz

import (
	"bytes"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// tensor reads the large members.
func (a *archive) tensor(h head) (codec.Tensor, error) {
	if err := a.preload("data", "indices", "indptr", "row", "col", "coords"); err != nil {
		return nil, err
	}
	data, err := a.numbers("data")
	if err != nil {
		return nil, err
	}
	build := a.compressed
	switch h.format {
	case "coo":
		build = a.coordinates
	case "dia":
		build = a.diagonals
	}
	t, err := build(h, data)
	if err != nil || !data.isBool {
		return t, err
	}
	return a.asTruths(t)
}

// asTruths makes 1 of what repeated booleans add up to.
func (a *archive) asTruths(t codec.Tensor) (_ codec.Tensor, err error) {
	if codec.InfoOf(t).Layout == codec.COOLayout {
		if t, err = codec.ToCOO(a.c, t, a.s); err != nil {
			return nil, err
		}
	}
	return t, codec.WithValues(a.c, t, func(v codec.Values) error { // Nobody else has them yet.
		for i := range v.Len() {
			v.SetInt(i, min(v.Int(i), 1))
		}
		return nil
	})
}

func misfit(h head, data array) error {
	return codec.Malformedf(`the member "data" has the shape %v, which does not fit a %s tensor of shape %v`,
		data.shape, h.format, h.shape)
}

func (a *archive) compressed(h head, data array) (codec.Tensor, error) {
	pointers, err := a.integers("indptr", 1, 2)
	if err != nil {
		return nil, err
	}
	indices, err := a.integers("indices", 1)
	if err != nil {
		return nil, err
	}
	m := codec.Lines{
		Layout: layouts[h.format], Shape: h.shape, BatchAxes: h.batchAxes, Wide: h.indexBits == 64,
		Pointers: pointers.values, Indices: indices.values, Values: data.values,
	}
	isVector := len(h.shape) == 1 && h.format == "csr"
	if isVector {
		m.Shape = []int{1, h.shape[0]}
	}
	denseAxes := len(m.Shape) - 2 - m.BatchAxes
	if m.BatchAxes < 0 || denseAxes < 0 || !h.own && len(m.Shape) != 2 {
		return nil, codec.Malformedf("a %s tensor with %d batch axes cannot have the shape %v",
			h.format, m.BatchAxes, h.shape)
	}
	entryAxes, _ := a.entryAxes(h)
	leading := len(data.shape) - entryAxes
	if leading != 1 && leading != 1+m.BatchAxes ||
		!slices.Equal(data.shape[len(data.shape)-denseAxes:], m.Shape[len(m.Shape)-denseAxes:]) {
		return nil, misfit(h, data)
	}
	if codec.HasBlocks(m.Layout) {
		m.Block = [2]int(data.shape[leading:])
	}
	// SciPy's arrays may have spare room after the last line.
	if lines := pointers.values.Len(); !h.own && len(pointers.shape) == 1 && lines > 0 && data.shape[0] == m.Indices.Len() {
		if used := pointers.values.Int(lines - 1); 0 <= used && used < m.Indices.Len() {
			m.Indices, m.Values = m.Indices.Cut(0, used), m.Values.Cut(0, m.Values.Len()/m.Indices.Len()*used)
		}
	}
	t, err := m.Tensor(a.c, a.s)
	if err != nil || !isVector {
		return t, err
	}
	return codec.Entries{Shape: h.shape, Axes: 1, Count: m.Indices.Len(), Coords: m.Indices, Values: m.Values}.
		Tensor(a.c, a.s)
}

func (a *archive) coordinates(h head, data array) (codec.Tensor, error) {
	axes, count, err := a.axes()
	if err != nil {
		return nil, err
	}
	if len(axes) > len(h.shape) || !slices.Equal(data.shape, append([]int{count}, h.shape[len(axes):]...)) {
		return nil, codec.Malformedf(`%d coordinates on %d axes and "data" of shape %v do not fit the shape %v`,
			count, len(axes), data.shape, h.shape)
	}
	e := codec.Entries{Shape: h.shape, Axes: len(axes), Count: count, Values: data.values}
	indexType := codec.IndexType(h.shape[:len(axes)]...)
	if h.indexBits == 64 {
		indexType = tensor.Int64
	}
	if e.Coords, err = codec.NewValues(a.c, indexType, count*len(axes)); err != nil {
		return nil, err
	}
	for axis, coords := range axes {
		if coords, err = coords.As(a.c, indexType); err != nil {
			return nil, codec.Malformedf("a coordinate is out of range for the shape %v: %w", h.shape, err)
		}
		codec.Spread(e.Coords, axis, len(axes), coords)
	}
	return e.Tensor(a.c, a.s)
}

// axes returns the coordinates along each axis, from either form that SciPy saves.
func (a *archive) axes() (axes []codec.Values, count int, err error) {
	if !a.has("coords") {
		rows, err := a.integers("row", 1)
		if err != nil {
			return nil, 0, err
		}
		columns, err := a.integers("col", 1)
		if err == nil && rows.shape[0] != columns.shape[0] {
			err = codec.Malformedf(`"row" has %d entries but "col" has %d`, rows.shape[0], columns.shape[0])
		}
		return []codec.Values{rows.values, columns.values}, rows.shape[0], err
	}
	coords, err := a.integers("coords", 2)
	if err != nil {
		return nil, 0, err
	}
	if coords.shape[0] > codec.MaxRank {
		return nil, 0, codec.Malformedf(`"coords" has %d axes, above the limit of %d`, coords.shape[0], codec.MaxRank)
	}
	count = coords.shape[1]
	for axis := range coords.shape[0] {
		axes = append(axes, coords.values.Cut(axis*count, (axis+1)*count))
	}
	return axes, count, nil
}

// diagonals lists the entries of a DIA matrix, whose data[d, j] lies in column j
// of diagonal offsets[d]. Its zeros only fill the band, and are left out.
func (a *archive) diagonals(h head, data array) (codec.Tensor, error) {
	offsets, err := a.integers("offsets", 1)
	if err != nil {
		return nil, err
	}
	if len(h.shape) != 2 || len(data.shape) != 2 || data.shape[0] != offsets.shape[0] {
		return nil, misfit(h, data)
	}
	e := codec.Entries{Shape: h.shape, Axes: 2}
	if e.Coords, err = codec.NewValues(a.c, codec.IndexType(h.shape...), 2*data.values.Len()); err != nil {
		return nil, err
	}
	size, length := data.values.Type.Size(), data.shape[1]
	zero := make([]byte, size)
	for d := range offsets.shape[0] {
		offset := offsets.values.Int(d)
		for column := max(offset, 0); column < min(length, h.shape[1]); column++ {
			value := data.values.Bytes[(d*length+column)*size:][:size]
			if row := column - offset; uint(row) < uint(h.shape[0]) && !bytes.Equal(value, zero) {
				e.Coords.SetInt(2*e.Count, row)
				e.Coords.SetInt(2*e.Count+1, column)
				copy(data.values.Bytes[e.Count*size:], value)
				e.Count++
			}
		}
		if err := a.c.Err(); err != nil {
			return nil, err
		}
	}
	e.Coords, e.Values = e.Coords.Cut(0, 2*e.Count), data.values.Cut(0, e.Count)
	return e.Tensor(a.c, a.s)
}

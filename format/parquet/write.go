package parquet

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// groupBytes bounds the cells of a row group, which is held in memory.
const groupBytes = 64 << 20

var nodes = map[tensor.DType]parquet.Node{
	0: parquet.String(), tensor.Int64: parquet.Int(64),
	tensor.Float32: parquet.Leaf(parquet.FloatType), tensor.Float64: parquet.Leaf(parquet.DoubleType),
}

// schema keeps the columns in their order, where a parquet.Group sorts them by name.
type schema struct {
	parquet.Group
	names []string
}

func (s schema) Fields() []parquet.Field {
	fields := s.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(s.names, a.Name()) - slices.Index(s.names, b.Name()) })
	return fields
}

func write(out io.Writer, columns []records.Column, _ *codec.Settings, fill records.Filler) error {
	root := schema{Group: parquet.Group{}}
	for _, column := range columns {
		root.Group[column.Name], root.names = parquet.Optional(nodes[column.DType]), append(root.names, column.Name)
	}
	// Every reader has Snappy, and the first version of pages.
	w := parquet.NewWriter(out, parquet.NewSchema("schema", root), parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DefaultEncoding(&parquet.Plain))
	batch, held := []parquet.Row{make(parquet.Row, len(columns))}, 0
	err := fill(func(row []records.Cell) error {
		const cellBytes = 8
		for i, cell := range row {
			batch[0][i], held = valueOf(cell, columns[i].DType, i), held+cellBytes+len(cell.Text)
		}
		if _, err := w.WriteRows(batch); err != nil || held < groupBytes {
			return err
		}
		held = 0
		return w.Flush()
	})
	if err != nil {
		return err
	}
	return w.Close()
}

func valueOf(cell records.Cell, dtype tensor.DType, column int) (v parquet.Value) {
	switch {
	case cell.Missing:
		return v.Level(0, 0, column)
	case dtype == tensor.Int64:
		v = parquet.Int64Value(cell.Int)
	case dtype == tensor.Float32:
		v = parquet.FloatValue(float32(cell.Float))
	case dtype == tensor.Float64:
		v = parquet.DoubleValue(cell.Float)
	default:
		v = parquet.ByteArrayValue([]byte(cell.Text))
	}
	return v.Level(0, 1, column)
}

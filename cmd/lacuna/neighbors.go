package main

import (
	"context"
	"io"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// neighborTable is the table that knn prints.
type neighborTable[T tensor.Float] struct{ queries, neighbors labels }

// print writes the lists that find hands over, as they come.
func (t *neighborTable[T]) print(ctx context.Context, a *app, out output, find blockSearch[T]) error {
	c, aligned := call.New(ctx, "knn", a.options()), a.isShown(out) && out.format == "tsv"
	return a.print(ctx, out, func(w io.Writer) error {
		err := find(func(first int, lists [][]distance.Neighbor[T]) error {
			if first == 0 {
				if err := t.writeHeader(w, aligned, lists); err != nil {
					return err
				}
			}
			return writeLists(c, w, lists, func(text []byte, i int, list []distance.Neighbor[T]) []byte {
				return t.appendLines(text, first+i, list)
			})
		})
		if err == nil && t.queries.count == 0 {
			return t.writeHeader(w, aligned, nil)
		}
		return err
	})
}

// writeHeader settles the widths of the cells, given the first lists.
func (t *neighborTable[T]) writeHeader(w io.Writer, aligned bool, lists [][]distance.Neighbor[T]) error {
	if aligned {
		if t.queries.width, t.neighbors.width = len("query"), len("neighbor"); len(lists) < t.queries.count {
			t.queries.fitAll()
			t.neighbors.fitAll()
		}
		for i, list := range lists {
			for _, n := range list {
				t.queries.fit(i)
				t.neighbors.fit(n.Row)
			}
		}
	}
	_, err := w.Write(append(t.neighbors.appendText(t.queries.appendText(nil, "query"), "neighbor"), "distance\n"...))
	return err
}

func (t *neighborTable[T]) appendLines(text []byte, query int, list []distance.Neighbor[T]) []byte {
	start := len(text)
	text = t.queries.append(text, query)
	label := text[start:]
	for i, n := range list {
		if i > 0 {
			text = append(text, label...)
		}
		text = append(number.Append(t.neighbors.append(text, n.Row), n.Distance), '\n')
	}
	return text
}

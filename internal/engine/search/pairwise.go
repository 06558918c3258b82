package search

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Pairwise writes the distance from query g.Lo+i to row r of the table to
// out[i*stride+r]. If the call is cancelled it leaves out unfinished.
func (w *Worker[T]) Pairwise(c call.Call, t *Table[T], g Group[T], out []T, stride int) {
	w.load(c, t, g, false)
	defer w.release()
	w.sweep(func(row int) int { return row }, func(q *query[T], b block[T]) {
		if !b.complete {
			w.addPanels(w.op, q, b)
		}
		distances := out[q.position*stride+b.first:]
		for _, inexact := range q.Finish(distances, b.sums, t.norms[b.first:], w.hits) {
			distances[inexact.At], _ = w.exactDistance(q, b.first+int(inexact.At))
		}
	})
	for i := range w.group {
		q, distances := &w.group[i], out[i*stride:][:t.Rows()]
		if q.class == metric.Irregular {
			for row := range distances {
				distances[row], _ = w.exactDistance(q, row)
			}
			continue
		}
		for _, row := range t.irregular {
			distances[row], _ = w.exactDistance(q, int(row))
		}
	}
}

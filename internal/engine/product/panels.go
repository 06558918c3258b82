package product

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	// So many rows of one tile of the dense side fill three quarters of a first
	// cache of 32 KiB. The rest is for the entries and sums that pass through.
	panelRows = 96
	// A task takes a band of rows, whose partial sums stay in the second cache.
	leastBandRows, mostBandRows = 64, 512
	// Panels pay where a row has so many entries in each, to be worth loading and
	// storing its sums, and a column so many, to be worth packing its dense row.
	leastPanelEntries, leastColumnEntries = 6, 4
	// A narrower dense side is cached well enough as it is.
	leastPanelBytes = spmm.TileBytes / 2
)

// panels is a dense-ish matrix cut into matrices of panelRows columns, which lie
// one after another as if they were further rows.
type panels[I element.Index] struct {
	count             int
	pointers, indices []I
	sources           []I // the entry of the whole matrix that each one is
}

// cutPanels returns nil for a matrix that would not gain.
func cutPanels[I element.Index](c call.Call, pointers, indices []I, width int) (*panels[I], error) {
	rows, nnz := len(pointers)-1, len(indices)
	if width <= panelRows || nnz/width < leastColumnEntries {
		return nil, nil
	}
	p := &panels[I]{count: ceilDiv(width, panelRows)}
	if nnz/rows < leastPanelEntries*p.count {
		return nil, nil
	}
	var err error
	if p.pointers, err = call.Make[I](c, p.count*rows+1); err != nil {
		return nil, err
	}
	if p.indices, err = call.Raw[I](c, nnz); err != nil {
		return nil, err
	}
	if p.sources, err = call.Raw[I](c, nnz); err != nil {
		return nil, err
	}
	eachRow := func(do func(row int, lo, hi I)) error {
		return c.Ranges(rows, ceilDiv(fillGrain, nnz/rows), func(_, row, end int) {
			for ; row < end; row++ {
				do(row, pointers[row], pointers[row+1])
			}
		})
	}
	if err := eachRow(func(row int, lo, hi I) {
		for _, index := range indices[lo:hi] {
			p.pointers[int(index/panelRows)*rows+row+1]++
		}
	}); err != nil {
		return nil, err
	}
	for i := 1; i < len(p.pointers); i++ {
		p.pointers[i] += p.pointers[i-1]
	}
	return p, eachRow(func(row int, entry, _ I) {
		for stacked := row; stacked < p.count*rows; stacked += rows {
			for k := p.pointers[stacked]; k < p.pointers[stacked+1]; k, entry = k+1, entry+1 {
				p.indices[k], p.sources[k] = indices[entry]%panelRows, entry
			}
		}
	})
}

func tileColumns[T any]() int { return spmm.TileBytes / sizeOf[T]() }

// cutPanels chooses the tasks. Each packs its tile of the dense side anew, so
// bands are as tall as the cache and the threads allow.
func (j *job[T, I]) cutPanels(threads int) {
	j.strips, j.parts = ceilDiv(j.Y.Columns, tileColumns[T]()), ceilDiv(j.Y.Rows, mostBandRows)
	for j.parts*j.strips%threads != 0 && j.parts*j.strips < 4*threads && (j.parts+1)*leastBandRows <= j.Y.Rows {
		j.parts++
	}
}

// doPanels computes one tile of columns for one band of rows.
func (j *job[T, I]) doPanels(w *scratch[T, I], band, strip int) {
	tile, all := tileColumns[T](), j.plan.panels
	lo, hi := j.share(band, j.Y.Rows)
	if !j.room(w, &w.panel, panelRows*tile) || !j.room(w, &w.sums, min(j.Y.Rows, mostBandRows)*tile) {
		return
	}
	column := strip * tile
	stack := spmm.CSR[T, I]{Pointers: all.pointers, Indices: all.indices, Values: j.plan.panelValues}
	p := spmm.Product[T]{
		X: spmm.Panel[T]{Data: w.panel, Stride: tile}, Y: spmm.Panel[T]{Data: w.sums, Stride: tile},
		Width: min(tile, j.Y.Columns-column),
	}
	for i := range all.count {
		j.X.part(i*panelRows, min(panelRows, j.X.Rows-i*panelRows), column, p.Width).copyTo(p.X)
		part := stack.Cut(i*j.Y.Rows+lo, i*j.Y.Rows+hi)
		if i == all.count-1 {
			j.tileRows(w, part, lo, column, p)
			return
		}
		spmm.Rows(part, &p)
		p.Start = p.Y
	}
}

package product

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	// A window has at most so many rows, so that its results stay in the first
	// cache while they are scattered, and about so many values.
	windowRows, windowWork = 2048, 1 << 14
	// Windows start at a multiple of this, which keeps threads off each other's cache lines.
	windowAlignment = 2 * spmm.SliceRows
	// Rows stay in order, and need no scatter, while at most one slot in so many is padding.
	slotsPerPadding = 16
	// A row beyond this length is left out of a slice that it would stretch by a third.
	longRow = 32
)

// A window is a run of rows: the unit of a planned product with a vector.
type window struct {
	lo, hi int

	spmm.Window          // It has no slices where the plain rows serve.
	apart       []uint16 // the rows that are in no slice, counted from lo
	sources     []int32  // the entry in each slot, or -1 for padding
	firstSlot   int
}

func cutWindows[I element.Index](c call.Call, pointers []I, block [2]int) ([]window, error) {
	var windows []window
	rows, entries := len(pointers)-1, ceilDiv(windowWork, block[0]*block[1])
	for lo := 0; lo < rows; lo = windows[len(windows)-1].hi {
		n := sort.Search(min(windowRows, rows-lo), func(n int) bool { return int(pointers[lo+n]-pointers[lo]) >= entries })
		var err error
		if windows, err = call.Grow(c, windows, 1); err != nil {
			return nil, err
		}
		windows = append(windows, window{lo: lo, hi: min(rows, lo+ceilDiv(n, windowAlignment)*windowAlignment)})
	}
	return windows, nil
}

// sliceWindows gives the windows their slices, and returns the number of slots.
func sliceWindows(c call.Call, windows []window, pointers, indices []int32) (slots int, err error) {
	err = c.Try(len(windows), func(_, i int) error {
		w := &windows[i]
		s := slicer{pointers: pointers[w.lo : w.hi+1], indices: indices}
		return s.build(c, w)
	})
	for i := range windows {
		windows[i].firstSlot = slots
		slots += len(windows[i].sources)
	}
	return slots, err
}

// A slicer lays out one window.
type slicer struct{ pointers, indices []int32 }

type slice = [spmm.SliceRows]uint16

func (s slicer) length(row uint16) int { return int(s.pointers[row+1] - s.pointers[row]) }

func (s slicer) steps(rows []uint16) (steps int) {
	for _, row := range rows {
		steps = max(steps, s.length(row))
	}
	return steps
}

func (s slicer) slots(rows []uint16) (slots int) {
	for part := range slices.Chunk(rows, spmm.SliceRows) {
		slots += spmm.SliceRows * s.steps(part)
	}
	return slots
}

// arrange sets the order of w's rows, and returns those that go into slices.
func (s slicer) arrange(w *window) []uint16 {
	rows := make([]uint16, w.hi-w.lo)
	for i := range rows {
		rows[i] = uint16(i)
	}
	slots, entries := s.slots(rows), int(s.pointers[len(rows)]-s.pointers[0])
	if len(rows)%spmm.SliceRows == 0 && (slots-entries)*slotsPerPadding <= slots {
		return rows
	}
	slices.SortStableFunc(rows, func(a, b uint16) int { return cmp.Compare(s.length(b), s.length(a)) })
	n := len(rows) % spmm.SliceRows
	for n < len(rows) && s.length(rows[n]) > longRow && 3*s.length(rows[n]) > 4*s.length(rows[n+spmm.SliceRows-1]) {
		n += spmm.SliceRows
	}
	w.apart, w.Order = rows[:n], rows[n:]
	slices.Sort(w.apart)
	return w.Order
}

// entry returns the entry of a row in a step, or -1 if the row has run out.
func (s slicer) entry(row uint16, step int) int32 {
	if step >= s.length(row) {
		return -1
	}
	return s.pointers[row] + int32(step)
}

// isRun reports whether the rows have consecutive columns in a step.
func (s slicer) isRun(rows *slice, step int) bool {
	for lane, row := range rows {
		if entry := s.entry(row, step); entry < 0 || s.indices[entry]-int32(lane) != s.indices[s.entry(rows[0], step)] {
			return false
		}
	}
	return true
}

// A header describes a slice: its steps of each kind, and the columns that its gathers span.
type header struct {
	runs, gathers int
	base, top     int32
}

func (s slicer) survey(rows *slice) header {
	h := header{base: math.MaxInt32}
	for step := range s.steps(rows[:]) {
		if s.isRun(rows, step) {
			h.runs++
			continue
		}
		h.gathers++
		for _, row := range rows {
			if entry := s.entry(row, step); entry >= 0 {
				h.base, h.top = min(h.base, s.indices[entry]), max(h.top, s.indices[entry])
			}
		}
	}
	h.base = min(h.base, h.top)
	return h
}

func (s slicer) build(c call.Call, w *window) (err error) {
	rows := s.arrange(w)
	w.Slices, w.Near = len(rows)/spmm.SliceRows, true
	headers, runs, gathers := make([]header, w.Slices), 0, 0
	for i := range headers {
		h := s.survey((*slice)(rows[i*spmm.SliceRows:]))
		headers[i], runs, gathers = h, runs+h.runs, gathers+h.gathers
		w.Near = w.Near && h.top-h.base <= math.MaxUint16
	}
	if w.Words, err = call.Make[uint32](c, w.Slices*spmm.HeaderWords+runs+gathers*w.GatherWords()); err != nil {
		return err
	}
	if w.sources, err = call.Raw[int32](c, (runs+gathers)*spmm.SliceRows); err != nil {
		return err
	}
	words, sources := w.Words, w.sources
	for i, h := range headers {
		s.write(w, (*slice)(rows[i*spmm.SliceRows:]), h, words, sources)
		words = words[spmm.HeaderWords+h.runs+h.gathers*w.GatherWords():]
		sources = sources[(h.runs+h.gathers)*spmm.SliceRows:]
	}
	return nil
}

// write fills in the words and sources of one slice. The words start as zeros,
// which leaves padding pointing at the base.
func (s slicer) write(w *window, rows *slice, h header, words []uint32, sources []int32) {
	words[0], words[1], words[2] = uint32(h.runs), uint32(h.gathers), uint32(h.base)
	runWords, gatherWords := words[spmm.HeaderWords:], words[spmm.HeaderWords+h.runs:]
	run, gather := 0, 0
	for step := range h.runs + h.gathers {
		if s.isRun(rows, step) {
			runWords[run] = uint32(s.indices[s.entry(rows[0], step)])
			for lane, row := range rows {
				sources[run*spmm.SliceRows+lane] = s.entry(row, step)
			}
			run++
			continue
		}
		for lane, row := range rows {
			entry := s.entry(row, step)
			if sources[(h.runs+gather)*spmm.SliceRows+lane] = entry; entry >= 0 {
				w.SetOffset(gatherWords[gather*w.GatherWords():], lane, uint32(s.indices[entry]-h.base))
			}
		}
		gather++
	}
}

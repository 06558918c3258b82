package search

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A SavedSegment is what a manifest says of a segment. docs/internals/index-file.md explains the fields.
type SavedSegment struct {
	indexfile.Segment
	First      int  `json:"first"`
	Signed     bool `json:"signed"`
	Fractional bool `json:"fractional"`
	Faint      bool `json:"faint"`
}

// tableSections is a table in a file.
type tableSections struct {
	pointers, columns, values  indexfile.Section
	occupied, counts, postings indexfile.Section
	norms, irregular           indexfile.Section
}

func (s *tableSections) with(numbers, deleted *indexfile.Section) indexfile.Sections {
	return indexfile.Sections{
		"pointers": &s.pointers, "columns": &s.columns, "values": &s.values, "occupied": &s.occupied, "counts": &s.counts,
		"postings": &s.postings, "norms": &s.norms, "irregular": &s.irregular, "numbers": numbers, "deleted": deleted,
	}
}

// Save adds the segments to a file.
func (s *Collection[T]) Save(c call.Call, w *indexfile.Writer) ([]SavedSegment, error) {
	saved := make([]SavedSegment, len(s.Segments))
	for i, own := range s.Segments {
		sections, err := own.sections(c)
		if err != nil {
			return nil, err
		}
		var rows []uint32
		for slot := range s.deleted.Between(own.First, own.First+own.count) {
			rows = append(rows, uint32(slot-own.First))
		}
		numbers, deleted := indexfile.InMemory(own.listed), indexfile.InMemory(rows)
		entry := indexfile.Segment{Rows: own.count, Deleted: len(rows), Sections: w.Add(sections.with(&numbers, &deleted))}
		saved[i] = SavedSegment{entry, own.base, own.Traits.Signed, own.Traits.Fractional, own.Traits.Faint}
	}
	return saved, nil
}

func (t *Table[T]) sections(c call.Call) (s tableSections, err error) {
	if t.stored != nil {
		return t.stored.tableSections, nil
	}
	if t, err = newTable(c, t.metric, t.Matrix, false); err != nil {
		return s, err
	}
	if err := c.Afford(len(t.infos), 8+4); err != nil {
		return s, err
	}
	occupied, counts := make([]int64, t.columns.count), make([]int32, 0, len(t.infos))
	for number := range occupied {
		occupied[number] = int64(number)
	}
	for column, number := range t.columns.occupied {
		occupied[number] = int64(column)
	}
	for number, info := range t.infos[:len(occupied)] {
		if info.count > 0 {
			occupied[len(counts)], counts = occupied[number], append(counts, info.count)
		}
	}
	return tableSections{
		pointers: intsInMemory(t.Pointers), columns: intsInMemory(t.Columns), values: indexfile.InMemory(t.Values),
		occupied: indexfile.InMemory(occupied[:len(counts)]), counts: indexfile.InMemory(append(counts, t.infos[len(occupied)].count)),
		postings: indexfile.InMemory(t.postings), norms: indexfile.InMemory(t.norms), irregular: indexfile.InMemory(t.irregular),
	}, nil
}

func intsInMemory(ints csr.Ints) indexfile.Section {
	if ints.Wide != nil {
		return indexfile.InMemory(ints.Wide)
	}
	return indexfile.InMemory(ints.Narrow)
}

// intsOf returns a section of so many integers of either width, unverified.
func intsOf(s *indexfile.Section, count int) (ints csr.Ints, ok bool) {
	if count > 0 && s.Size() == 8*count {
		return csr.Ints{Wide: indexfile.Unverified[int64](s)}, true
	}
	return csr.Ints{Narrow: indexfile.Unverified[int32](s)}, s.Size() == 4*count
}

// Open returns the collection that a file holds, which has given out so many numbers. It reads
// a few words for each row and column, and none of the entries.
func Open[T Float](c call.Call, f *indexfile.File, m metric.Metric, rows int, saved []SavedSegment) (*Collection[T], error) {
	s, next := NewCollection[T](m), 0
	var deletedSlots []int
	for _, entry := range saved {
		own := Segment[T]{Table: &Table[T]{metric: m, stored: new(stored[T])}, First: s.slots}
		own.Traits = metric.Traits{Signed: entry.Signed, Fractional: entry.Fractional, Faint: entry.Faint}
		var numbers, deleted indexfile.Section
		if err := f.Bind(own.stored.with(&numbers, &deleted), entry.Sections); err != nil {
			return nil, err
		}
		if err := own.openRows(entry.Rows); err != nil {
			return nil, err
		}
		dead, err := entry.DeletedRows(&deleted)
		if err = cmp.Or(err, own.openColumns(c), own.openNumbers(&numbers, entry.First, next)); err != nil {
			return nil, err
		}
		for _, row := range dead {
			deletedSlots = append(deletedSlots, own.First+row)
		}
		s.Segments, s.slots, next = append(s.Segments, own), s.slots+own.count, own.numberOf(own.count-1)+1
	}
	if rows < next || rows > mostNumbers {
		return nil, f.Damaged("it cannot have given out %d row numbers", rows)
	}
	s.Rows, s.Live, s.layout = rows, s.slots, new(layout)
	s.deleteSlots(deletedSlots)
	return s, nil
}

// rises reports whether each of some integers is above the one before it, and all lie from lo up to hi.
func rises[I int32 | int64](ints []I, lo, hi int) bool {
	for _, x := range ints {
		if int(x) < lo || int(x) >= hi {
			return false
		}
		lo = int(x) + 1
	}
	return true
}

func (t *Table[T]) openRows(rows int) (err error) {
	s := t.stored
	if t.norms, err = indexfile.Whole[T](&s.norms, rows); err != nil {
		return err
	}
	if t.irregular, err = indexfile.Whole[int32](&s.irregular, s.irregular.Size()/4); err != nil {
		return err
	}
	if _, err = s.pointers.Bytes(0, s.pointers.Size()); err != nil {
		return err
	}
	var pointersFit, columnsFit bool
	t.Values, t.lengths = indexfile.Unverified[T](&s.values), t.norms // The lengths are loaded, and multiplied by 0.
	t.Pointers, pointersFit = intsOf(&s.pointers, rows+1)
	t.Columns, columnsFit = intsOf(&s.columns, len(t.Values))
	valid := pointersFit && columnsFit && 0 < rows && rows < score.End && rises(t.irregular, 0, rows) &&
		t.Pointers.At(0) == 0 && t.Pointers.At(rows) == len(t.Values)
	t.leastNorm, t.leastWeighty = math.Inf(1), math.Inf(1)
	for row := 0; row < rows && valid; row++ {
		lo, hi := t.Span(row)
		valid, t.longest = lo <= hi && t.norms[row]*0 == 0, max(t.longest, hi-lo)
		t.addRow(float64(t.norms[row]), 0)
	}
	if !valid {
		return s.pointers.Damaged("the rows of a segment are not valid")
	}
	return nil
}

func (t *Table[T]) openColumns(c call.Call) error {
	s := t.stored
	occupied, err := indexfile.Whole[int64](&s.occupied, s.occupied.Size()/8)
	if err != nil {
		return err
	}
	counts, err := indexfile.Whole[int32](&s.counts, len(occupied)+1)
	if err != nil {
		return err
	}
	if len(counts) >= score.End || slices.Min(counts) < 0 || !rises(occupied, 0, t.metric.Width) {
		return s.counts.Damaged("the columns of a segment are not valid")
	}
	if t.infos, err = call.Make[columnInfo](c, len(counts)); err != nil {
		return err
	}
	size := 1
	for number, count := range counts {
		if t.infos[number] = (columnInfo{count: count, number: int32(number)}); count > 0 {
			t.infos[number].at, size = size, size+int(count)+1
		}
	}
	if t.postings = score.Entries(indexfile.Unverified[T](&s.postings)); len(t.postings) != size {
		return s.counts.Damaged("the counts of a segment's columns do not fit its postings")
	}
	t.columns, s.verified = numbering{count: len(occupied), listed: occupied}, make([]atomic.Uint64, len(counts)/64+1)
	if occupied == nil {
		t.columns.listed = []int64{}
	}
	lists := slices.Clone(t.infos)
	for _, number := range t.layOutPanels(counts, true) {
		s.frequent = append(s.frequent, lists[number])
	}
	return nil
}

// openNumbers takes the first number, and the least that it may be.
func (s *Segment[T]) openNumbers(section *indexfile.Section, first, least int) (err error) {
	if s.base, s.count = first, s.Rows(); section.Size() > 0 {
		var listed []int64
		listed, err = indexfile.Whole[int64](section, s.count)
		s.listed = slices.Clone(listed) // They outlive the file.
	}
	if err == nil && (first < least || first > mostNumbers || s.numberOf(0) != first || !rises(s.listed, first, mostNumbers)) {
		return section.Damaged("its rows' numbers are out of order")
	}
	return err
}

// Verify reads all of the stored tables, and holds their postings against their rows.
func (s *Collection[T]) Verify(c call.Call) error {
	return c.Try(len(s.Segments), func(_, i int) error { return s.Segments[i].verify(c.Serial()) })
}

func (t *Table[T]) verify(c call.Call) error {
	if t.stored == nil {
		return nil
	}
	met, err := call.Make[int32](c, len(t.infos)) // by column, the postings so far
	if err = cmp.Or(err, t.verifyRows(c), t.verifyLists(t.infos)); err != nil {
		return err
	}
	// Another processor may have rounded the weights otherwise.
	isNear := func(a, b T) bool { return score.Abs(a-b) <= 1e-6*(score.Abs(a)+score.Abs(b)) }
	isNext := func(number, row int, weight T) bool {
		list := t.listOf(t.infos[number])
		e := t.postings[list.at+int(min(met[number], list.count))]
		met[number]++
		return met[number] <= list.count && int(e.At) == row && isNear(e.Value, weight)
	}
	var weights []T
	agree := true
	for row := 0; row < t.Rows() && agree && c.Err() == nil; row++ {
		r := t.row(row)
		weights = resize(weights, len(r.values))
		norm, class := metric.Weigh(t.metric, r.values, weights)
		agree = isNear(norm, t.norms[row]) && t.isIrregular(row) == (class == metric.Irregular) &&
			(class != metric.Blank || isNext(t.columns.count, row, 1))
		for i, weight := range weights {
			number, ok := t.columns.number(r.columns.At(i))
			agree = agree && ok && isNext(number, row, weight)
		}
	}
	agree = agree && slices.EqualFunc(met, t.infos, func(n int32, info columnInfo) bool { return n == info.count })
	if err := c.Err(); err != nil || agree {
		return err
	}
	return t.stored.postings.Damaged("the postings of a segment do not agree with its rows")
}

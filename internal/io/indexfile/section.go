package indexfile

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A Section is an array in a file, or one in memory that may be written to a file. The zero value is empty.
type Section struct {
	file   *File // nil in memory
	offset int
	data   []byte
}

// Sections names the sections of one part of an index.
type Sections map[string]*Section

// Extents is the offset and the length of each of some sections, as a manifest lists them.
type Extents map[string][2]int

// InMemory returns the section that an array is.
func InMemory[E any](array []E) Section { return Section{data: memory.Bytes(array)} }

// Bind points sections at their extents in the file. One that has none is empty.
func (f *File) Bind(sections Sections, extents Extents) error {
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		offset, size := extents[name][0], extents[name][1]
		if offset < 0 || offset%alignment != 0 || size < 0 || size > len(f.body)-offset {
			return f.Damaged("its section %s lies outside it", name)
		}
		*sections[name] = Section{f, offset, f.body[offset:][:size:size]}
	}
	return nil
}

// Size returns the section's length in bytes.
func (s *Section) Size() int { return len(s.data) }

// Damaged returns the error for a section that breaks the format.
func (s *Section) Damaged(format string, args ...any) error { return s.file.Damaged(format, args...) }

// Bytes returns the bytes from lo up to hi, which have passed their checksums.
func (s *Section) Bytes(lo, hi int) ([]byte, error) {
	if lo < 0 || hi < lo || hi > len(s.data) {
		return nil, s.Damaged("an offset leads out of its section")
	}
	if s.file != nil {
		if err := s.file.verify(s.offset+lo, s.offset+hi); err != nil {
			return nil, err
		}
	}
	return s.data[lo:hi:hi], nil
}

// Slice is [Section.Bytes] in elements.
func Slice[E element.Plain](s *Section, lo, hi int) ([]E, error) {
	size := int(unsafe.Sizeof(E(0)))
	data, err := s.Bytes(lo*size, hi*size)
	return memory.As[E](data), err
}

// Whole returns all of a section, which must hold so many elements.
func Whole[E element.Plain](s *Section, count int) ([]E, error) {
	if size := int(unsafe.Sizeof(E(0))); len(s.data)%size != 0 || len(s.data)/size != count {
		return nil, s.Damaged("a section of %d bytes should hold %d numbers of %d", len(s.data), count, size)
	}
	return Slice[E](s, 0, count)
}

// Unverified returns all of a section. Only what [Slice] has returned of it may be read.
func Unverified[E element.Plain](s *Section) []E { return memory.As[E](s.data) }

// A Segment is what a manifest says of one part of an index.
type Segment struct {
	Rows     int     `json:"rows"`
	Deleted  int     `json:"deleted"` // of those
	Sections Extents `json:"sections"`
}

// DeletedRows reads the section that lists a segment's deleted rows.
func (s *Segment) DeletedRows(section *Section) ([]int, error) {
	listed, err := Whole[uint32](section, s.Deleted)
	rows := make([]int, len(listed))
	for i, row := range listed {
		if rows[i] = int(row); rows[i] >= s.Rows || i > 0 && rows[i] <= rows[i-1] {
			return nil, section.Damaged("its deleted rows are out of order or of range")
		}
	}
	return rows, err
}

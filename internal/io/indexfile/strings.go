package indexfile

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Strings is a list of byte strings, in two sections. The zero value is empty.
type Strings struct {
	bytes Section // the strings end to end
	ends  Section // of 32 bits where the bytes allow that, and else of 64
}

// NewStrings copies so many strings.
func NewStrings[S string | []byte](c call.Call, count int, at func(i int) S) (Strings, error) {
	size := 0
	for i := range count {
		size += len(at(i))
	}
	data, err := call.Raw[byte](c, size)
	if err != nil {
		return Strings{}, err
	}
	s := Strings{bytes: InMemory(data)}
	if s.isWide() {
		s.ends, err = join[uint64](c, data, count, at)
	} else {
		s.ends, err = join[uint32](c, data, count, at)
	}
	return s, err
}

func join[E uint32 | uint64, S string | []byte](c call.Call, data []byte, count int, at func(int) S) (Section, error) {
	ends, err := call.Raw[E](c, count)
	end := 0
	for i := range ends {
		end += copy(data[end:], at(i))
		ends[i] = E(end)
	}
	return InMemory(ends), err
}

func (s *Strings) isWide() bool { return s.bytes.Size() > math.MaxUint32 }

// List adds the two sections to others, under a name.
func (s *Strings) List(name string, sections Sections) {
	sections[name], sections[name+"_ends"] = &s.bytes, &s.ends
}

// Len returns the number of strings.
func (s *Strings) Len() int {
	if s.isWide() {
		return s.ends.Size() / 8
	}
	return s.ends.Size() / 4
}

// Size returns the bytes of all strings together.
func (s *Strings) Size() int { return s.bytes.Size() }

// At returns a string, which has passed its checksums and must not be changed.
func (s *Strings) At(i int) ([]byte, error) {
	lo, hi, err := s.span(i)
	if err != nil {
		return nil, err
	}
	return s.bytes.Bytes(lo, hi)
}

func (s *Strings) span(i int) (lo, hi int, err error) {
	if s.isWide() {
		return spanAt[uint64](&s.ends, i)
	}
	return spanAt[uint32](&s.ends, i)
}

func spanAt[E uint32 | uint64](section *Section, i int) (lo, hi int, err error) {
	switch ends, err := Slice[E](section, max(0, i-1), i+1); {
	case err != nil:
		return 0, 0, err
	case i == 0:
		return 0, int(ends[0]), nil
	default:
		return int(ends[0]), int(ends[1]), nil
	}
}

// SizeAt returns about the length of a string, for sharing out work. It reads and verifies nothing of that.
func (s *Strings) SizeAt(i int) int {
	lo, hi, _ := s.span(i) // At reports the error.
	return min(max(hi-lo, 0), s.Size())
}

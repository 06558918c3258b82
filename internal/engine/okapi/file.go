package okapi

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Save adds the segments to a file.
func (s *Collection) Save(w *indexfile.Writer) []indexfile.Segment {
	saved := make([]indexfile.Segment, len(s.parts))
	for i, p := range s.parts {
		sections, deleted := p.sections(), indexfile.InMemory(slices.Sorted(slices.Values(p.log)))
		sections["deleted"] = &deleted
		saved[i] = indexfile.Segment{Rows: p.docs, Deleted: len(p.log), Sections: w.Add(sections)}
	}
	return saved
}

// Open returns the collection that a file holds. It reads only the lengths, and which documents are deleted.
func Open(f *indexfile.File, k1, b float64, saved []indexfile.Segment) (*Collection, error) {
	s := &Collection{K1: k1, B: b, parts: make([]part, len(saved))}
	for i, entry := range saved {
		p := &s.parts[i]
		p.Segment = new(Segment)
		sections, deleted := p.sections(), new(indexfile.Section)
		sections["deleted"] = deleted
		if err := f.Bind(sections, entry.Sections); err != nil {
			return nil, err
		}
		if err := p.prepare(); err != nil {
			return nil, err
		}
		docs, err := entry.DeletedRows(deleted)
		if err != nil {
			return nil, err
		}
		if entry.Rows != p.docs {
			return nil, f.Damaged("a segment has %d documents, and not %d", p.docs, entry.Rows)
		}
		p.delete(docs)
	}
	s.count()
	return s, nil
}

// Verify reads everything, and holds the parts against each other.
func (s *Collection) Verify(c call.Call) error {
	if err := c.Try(len(s.parts), func(_, i int) error { return s.parts[i].verify(c) }); err != nil || len(s.parts) < 2 {
		return err
	}
	ids, err := s.IDs(c)
	for i := 1; i < len(ids); i++ {
		if ids[i] == ids[i-1] {
			return s.parts[0].damaged("it has the id %.80q twice", ids[i])
		}
	}
	return err
}

func (s *Segment) verify(c call.Call) error {
	lengths, err := call.Make[int](c, s.docs)
	if err != nil {
		return err
	}
	var (
		l    list
		name []byte
		room []uint16
	)
	for term := range s.terms.Len() {
		if name, err = s.termAfter(name, term); err == nil {
			err = s.parse(&l, term)
		}
		if err == nil {
			err = c.Err()
		}
		if err != nil {
			return err
		}
		for i := range l.containers {
			own := &l.containers[i]
			for at, low := range own.documents(&room) {
				lengths[own.first()+int(low)] += int(l.whole(own.first()+int(low), own.counts[at]))
			}
		}
	}
	agree, lastOfLength := true, map[uint32]int{}
	err = s.eachByID(func(doc int, _ []byte) {
		length := s.lengthOf(doc)
		agree, lastOfLength[length] = agree && lengths[doc] == int(length) && lastOfLength[length] <= doc, doc
	})
	if err == nil && !agree {
		return s.damaged("its documents' lengths and order do not agree with their postings and ids")
	}
	return err
}

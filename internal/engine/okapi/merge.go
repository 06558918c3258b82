package okapi

import (
	"bytes"
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A merger makes one segment of the live documents of some parts.
type merger struct {
	c       call.Call
	parts   []part
	numbers [][]int32 // by part and document: its new number, or -1
	width   int       // of those, in bits

	// For each new term, from sources[starts[term]] on: the parts that have it, each above its number there.
	sources []uint64
	starts  []int
	work    []int // the prefix sums of the terms' bytes in the parts
}

func merge(c call.Call, parts []part) (*Segment, error) {
	m, s := merger{c: c, parts: parts}, new(Segment)
	if err := m.renumber(s); err != nil {
		return nil, err
	}
	if err := m.mergeTerms(); err != nil {
		return nil, err
	}
	rooms := make([]mergeRoom, c.Threads())
	return s, s.invert(c, m.work, func(worker, term int) ([]byte, []posting, error) { return m.gather(&rooms[worker], term) })
}

func (m *merger) renumber(s *Segment) (err error) {
	var docs []document
	m.numbers = make([][]int32, len(m.parts))
	for i, p := range m.parts {
		if m.numbers[i], err = call.Make[int32](m.c, p.docs); err != nil {
			return err
		}
		if docs, err = call.Grow(m.c, docs, p.liveDocs()); err != nil {
			return err
		}
		err := p.eachByID(func(doc int, id []byte) {
			if m.numbers[i][doc] = -1; !p.deleted.Has(doc) {
				docs = append(docs, document{id, p.lengthOf(doc), i<<32 | doc})
			}
		})
		if err != nil {
			return err
		}
	}
	sources, err := s.number(m.c, docs)
	for doc, source := range sources {
		m.numbers[source>>32][uint32(source)] = int32(doc)
	}
	m.width = bits.Len(uint(len(docs)))
	return err
}

// eachByID visits every document once, in the order of the ids.
func (s *Segment) eachByID(visit func(doc int, id []byte)) error {
	var last []byte
	for rank := range s.docs {
		doc, id, err := s.ranked(rank)
		if err != nil {
			return err
		}
		if rank > 0 && compareIDs(last, id) >= 0 {
			return s.damaged("its ids are out of order")
		}
		visit(doc, id)
		last = id
	}
	return nil
}

// termAfter returns a term, which must come after the one before it.
func (s *Segment) termAfter(last []byte, number int) ([]byte, error) {
	term, err := s.terms.At(number)
	if err == nil && bytes.Compare(last, term) >= 0 {
		return nil, s.damaged("its terms are out of order")
	}
	return term, err
}

func (m *merger) mergeTerms() (err error) {
	total := 0
	for _, p := range m.parts {
		total += p.terms.Len()
	}
	if err := m.c.Afford(total, 3*8); err != nil {
		return err
	}
	m.sources, m.starts, m.work = make([]uint64, 0, total), make([]int, 1, total+1), make([]int, 1, total+1)
	heads, next := make([][]byte, len(m.parts)), make([]int, len(m.parts)) // No term is empty, so nil can end a part.
	advance := func(i int) {
		if last := heads[i]; next[i] == m.parts[i].terms.Len() || err != nil {
			heads[i] = nil
		} else {
			heads[i], err = m.parts[i].termAfter(last, next[i])
		}
	}
	for i := range heads {
		advance(i)
	}
	for len(m.sources) < total && err == nil {
		var least []byte
		for _, head := range heads {
			if head != nil && (least == nil || bytes.Compare(head, least) < 0) {
				least = head
			}
		}
		work := m.work[len(m.work)-1]
		for i, head := range heads {
			if bytes.Equal(head, least) {
				work += m.parts[i].lists.SizeAt(next[i])
				m.sources, next[i] = append(m.sources, uint64(i)<<32|uint64(next[i])), next[i]+1
				advance(i)
			}
		}
		m.starts, m.work = append(m.starts, len(m.sources)), append(m.work, work)
	}
	return err
}

// A mergeRoom is one thread's scratch space.
type mergeRoom struct {
	list       list
	docs       []uint16
	all, spare []posting
}

// gather returns a new term and its postings, which are valid until the room is used again.
func (m *merger) gather(room *mergeRoom, term int) (name []byte, all []posting, err error) {
	sources, l := m.sources[m.starts[term]:m.starts[term+1]], &room.list
	all = room.all[:0]
	for _, source := range sources {
		p, numbers := m.parts[source>>32], m.numbers[source>>32]
		if err := p.parse(l, int(uint32(source))); err != nil {
			return nil, nil, err
		}
		if all, err = call.Grow(m.c, all, l.size); err != nil {
			return nil, nil, err
		}
		for i := range l.containers {
			c := &l.containers[i]
			for at, low := range c.documents(&room.docs) {
				if doc := c.first() + int(low); numbers[doc] >= 0 {
					all = append(all, posting(numbers[doc])<<32|posting(l.whole(doc, c.counts[at])))
				}
			}
		}
	}
	if room.spare, err = call.Grow(m.c, room.spare[:0], len(all)); err != nil {
		return nil, nil, err
	}
	room.all = all
	name, err = m.parts[sources[0]>>32].terms.At(int(uint32(sources[0])))
	return name, sortAbove32(all, room.spare, m.width), err
}

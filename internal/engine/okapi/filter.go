package okapi

import (
	"slices"
	"sync"
	"weak"

	"github.com/lacuna-sparse/lacuna/internal/engine/segment"
)

// A Filter is a set of ids. It remembers their documents in the segments that it last met.
type Filter struct {
	ids   [][]byte
	mu    sync.Mutex
	known map[weak.Pointer[Segment]]*allowed
}

// allowed is the documents of one segment that a filter lets through.
type allowed struct {
	docs []int // in order
	bits segment.Bits
}

// NewFilter returns the set of some ids.
func NewFilter(ids []string) *Filter {
	return &Filter{ids: inOrder(ids), known: map[weak.Pointer[Segment]]*allowed{}}
}

func (f *Filter) in(s *Segment) (*allowed, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := weak.Make(s)
	if a := f.known[key]; a != nil {
		return a, nil
	}
	docs, err := (&part{Segment: s}).findAll(f.ids, nil)
	if err != nil {
		return nil, err
	}
	for old := range f.known {
		if old.Value() == nil {
			delete(f.known, old)
		}
	}
	slices.Sort(docs)
	f.known[key] = &allowed{docs, segment.Bits(nil).With(docs)}
	return f.known[key], nil
}

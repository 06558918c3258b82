package textio

import (
	"bytes"
	"io"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Parse takes the rest of the text in chunks of whole lines, each ending in LF.
// It runs parse on several chunks at once, and then keep on one at a time in the
// text's order. The two share a state S, which later chunks use again. The error
// is the first in the text's order; see [At].
func Parse[S any](r *Reader, parse, keep func(state *S, chunk []byte) error) error {
	if r.err != nil {
		return r.err
	}
	type slot struct {
		state S
		chunk []byte
		lines int
		err   error
	}
	first := r.lines
	if r.again {
		first = r.line[:len(r.line)+len(r.ending)+len(r.lines)]
	}
	r.lines, r.again = nil, false
	threads := r.c.Threads()
	if r.failed != nil { // All of the text is here already.
		threads = 1
	}
	return inOrder(r.c, threads, stages[slot]{
		take: func(s *slot) bool {
			if len(first) > 0 {
				s.chunk, s.err, first = first, nil, nil
			} else {
				s.chunk, s.err = r.fill(s.chunk, chunkSize)
			}
			if n := len(s.chunk); n > 0 { // Blanks end a number as well.
				r.unended = s.chunk[n-1] > ' '
			}
			return len(s.chunk) > 0 || s.err != nil
		},
		work: func(s *slot) {
			if s.err == nil {
				s.chunk = endWithLF(s.chunk)
				s.lines = bytes.Count(s.chunk, []byte{'\n'})
				s.err = parse(&s.state, s.chunk)
			}
		},
		finish: func(s *slot) error {
			if s.err == nil {
				s.err = keep(&s.state, s.chunk)
			}
			err := r.locate(s.err, s.chunk)
			r.number += s.lines
			return err
		},
	})
}

// endWithLF makes every line end in LF, in place. The CR of a CRLF turns into a space.
func endWithLF(chunk []byte) []byte {
	if chunk[len(chunk)-1] != '\n' {
		chunk = append(chunk, '\n')
	}
	for rest := chunk; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 {
			return chunk
		}
		rest[i] = '\n'
		if rest[i+1] == '\n' {
			rest[i] = ' '
		}
		rest = rest[i+1:]
	}
}

// Write writes a text of many parts, in order. It has several threads make them
// at once with format, which appends a part to dst.
func Write(c call.Call, w io.Writer, parts int, format func(dst []byte, part int) []byte) error {
	type slot struct {
		part int
		text []byte
	}
	next, meter := 0, c.Meter(parts)
	return inOrder(c, min(c.Threads(), parts), stages[slot]{
		take: func(s *slot) bool {
			s.part = next
			next++
			return s.part < parts
		},
		work: func(s *slot) { s.text = format(s.text[:0], s.part) },
		finish: func(s *slot) error {
			_, err := w.Write(s.text)
			meter.Add(1)
			return err
		},
	})
}

// The stages that every slot passes. Only work runs on several slots at once.
type stages[S any] struct {
	take   func(*S) bool // loads the slot, or reports that nothing is left
	work   func(*S)
	finish func(*S) error // in the order of take
}

// A pipeline lets no thread wait for its turn: one that is done early leaves its
// slot for whoever finishes the slots before it, and takes another.
type pipeline[S any] struct {
	stages[S]

	taking sync.Mutex
	taken  int

	mu       sync.Mutex
	freed    sync.Cond
	free     []*S // The last is the likeliest to be in a cache.
	ready    []*S // by turn, modulo the number of slots
	finished int
	stopped  bool
	err      error
}

func inOrder[S any](c call.Call, threads int, s stages[S]) error {
	p := &pipeline[S]{stages: s, ready: make([]*S, 2*threads)}
	p.freed.L = &p.mu
	slots := make([]struct {
		slot S
		_    [128]byte // keeps the slots of two threads off one cache line
	}, len(p.ready))
	for i := range slots {
		p.free = append(p.free, &slots[i].slot)
	}
	err := c.For(threads, func(_, _ int) {
		defer p.stop(nil) // also on a panic, lest the others wait for this thread's slot
		for c.Context().Err() == nil && p.step() {
		}
	})
	if err != nil {
		return err
	}
	return p.err
}

func (p *pipeline[S]) step() bool {
	slot := p.freeSlot()
	if slot == nil {
		return false
	}
	turn, ok := p.load(slot)
	if !ok {
		return false
	}
	p.work(slot)
	for slot = p.handIn(slot, turn); slot != nil; slot = p.recycle(slot) {
		if err := p.finish(slot); err != nil {
			p.stop(err)
			return false
		}
	}
	return true
}

func (p *pipeline[S]) freeSlot() (slot *S) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.free) == 0 && !p.stopped {
		p.freed.Wait()
	}
	if !p.stopped {
		slot, p.free = p.free[len(p.free)-1], p.free[:len(p.free)-1]
	}
	return slot
}

func (p *pipeline[S]) load(slot *S) (turn int, ok bool) {
	p.taking.Lock()
	defer p.taking.Unlock()
	p.taken++
	return p.taken - 1, p.take(slot)
}

// handIn returns slot if its turn has come, and else keeps it until then.
func (p *pipeline[S]) handIn(slot *S, turn int) *S {
	p.mu.Lock()
	defer p.mu.Unlock()
	if turn == p.finished {
		return slot
	}
	p.ready[turn%len(p.ready)] = slot
	return nil
}

// recycle frees a finished slot, and returns the next in turn if it is ready.
func (p *pipeline[S]) recycle(slot *S) (next *S) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, slot)
	p.freed.Signal()
	p.finished++
	waiting := &p.ready[p.finished%len(p.ready)]
	next, *waiting = *waiting, nil
	return next
}

// stop lets no thread take another slot. Those that were taken are still
// finished, up to the first that fails.
func (p *pipeline[S]) stop(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	if err != nil {
		p.err = err
	}
	p.freed.Broadcast()
}

package text

import (
	"context"
	"iter"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/okapi"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Document is a text, and the id under which an [Index] finds it. An id is any string but the empty one.
type Document struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	ID, Text string
}

// Put adds documents, each in place of the one with its id if there is one. Their ids must differ. On
// average it takes time in proportion to their terms and the logarithm of the index's size;
// a rare call merges much of the index.
func (x *Index) Put(ctx context.Context, docs []Document, opts ...lacuna.Option) error {
	c := call.New(ctx, "text.Index.Put", opts)
	return x.put(c, c.Meter(len(docs)), func(yield func(Document, error) bool) {
		for i := 0; i < len(docs) && yield(docs[i], nil); i++ {
		}
	})
}

// PutFrom is [Index.Put] for documents whose text need not fit in memory. An error among them ends
// the call and is returned, and the index stays as it was.
func (x *Index) PutFrom(ctx context.Context, docs iter.Seq2[Document, error], opts ...lacuna.Option) error {
	return x.put(call.New(ctx, "text.Index.PutFrom", opts), nil, docs)
}

// A batch ends at so many bytes of text, or documents. Counting takes a few times that much memory.
const bytesPerBatch, docsPerBatch = 64 << 20, 1 << 20

func (x *Index) put(c call.Call, meter *call.Meter, docs iter.Seq2[Document, error]) error {
	if err := x.change(c, nil); err != nil { // before the work, and not after it
		return err
	}
	b := batcher{c: c, settings: &x.settings, meter: meter, limit: min(bytesPerBatch, c.Limit()/8)}
	for doc, err := range docs {
		if err == nil {
			err = b.add(doc)
		}
		if err != nil {
			return c.Wrap(err)
		}
	}
	if err := b.flush(); err != nil {
		return c.Wrap(err)
	}
	b.seen = dictionary{} // Merging needs the room.
	return x.change(c, func(now *okapi.Collection) (*okapi.Collection, error) { return now.Put(c, b.segments) })
}

// Delete removes the documents with some ids, and returns those of the ids that no document has.
func (x *Index) Delete(ctx context.Context, ids []string, opts ...lacuna.Option) (unknown []string, err error) {
	c := call.New(ctx, "text.Index.Delete", opts)
	err = x.change(c, func(now *okapi.Collection) (next *okapi.Collection, err error) {
		next, unknown, err = now.Delete(c, ids)
		return next, err
	})
	if err != nil {
		return nil, err
	}
	return unknown, nil
}

// change replaces the documents by what next makes of them. With nil, it reports whether it could.
func (x *Index) change(c call.Call, next func(*okapi.Collection) (*okapi.Collection, error)) error {
	if err := x.store.Enter(c); err != nil {
		return err
	}
	defer x.store.Leave()
	if err := c.Err(); err != nil || next == nil {
		return err
	}
	x.changing.Lock()
	defer x.changing.Unlock()
	docs, err := next(x.docs.Load())
	if err == nil {
		x.docs.Store(docs)
	}
	return c.Wrap(err)
}

// A batcher turns documents into segments.
type batcher struct {
	c        call.Call
	settings *settings
	meter    *call.Meter
	limit    int
	seen     dictionary // all ids
	segments []*okapi.Segment

	ids, texts []string
	size       int
}

func (b *batcher) add(doc Document) error {
	position := b.seen.len()
	switch first, err := b.seen.add(&b.c, []byte(doc.ID)); {
	case err != nil:
		return err
	case doc.ID == "":
		return fault.Errorf(fault.Invalid, "document %d has no id", position)
	case first != position:
		return fault.Errorf(fault.Invalid, "documents %d and %d have the same id, %.80q", first, position, doc.ID)
	}
	b.ids, b.texts, b.size = append(b.ids, doc.ID), append(b.texts, doc.Text), b.size+len(doc.ID)+len(doc.Text)
	if b.size < b.limit && len(b.ids) < docsPerBatch {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	if len(b.ids) == 0 {
		return nil
	}
	s, err := segmentOf(call.New(b.c.Context(), "text.Index.Put", b.c.Resources()), b.settings, b.ids, b.texts)
	b.meter.Add(len(b.ids))
	clear(b.texts)
	b.segments, b.ids, b.texts, b.size = append(b.segments, s), b.ids[:0], b.texts[:0], 0
	return err
}

func segmentOf(c call.Call, s *settings, ids, texts []string) (*okapi.Segment, error) {
	all, err := takeCensus(c, s, texts)
	if err != nil {
		return nil, err
	}
	v := vocabulary{settings: *s, fitted: len(texts)}
	if err := v.learn(c, all, 1, math.Inf(1)); err != nil {
		return nil, err
	}
	if err := c.Try(len(all.counters), func(_, task int) error { return v.translate(c, all.counters[task]) }); err != nil {
		return nil, err
	}
	terms, err := call.Make[[]byte](c, v.width)
	if err != nil {
		return nil, err
	}
	for column := range terms {
		terms[column] = v.terms.term(column)
	}
	docs, err := call.Make[[]entry](c, len(texts))
	if err != nil {
		return nil, err
	}
	err = c.For(len(all.parts), func(_, task int) {
		p := &all.parts[task]
		for i, e := range p.entries {
			p.entries[i] = newEntry(p.counter.columns[e.term()], e.count())
		}
		rest := p.entries
		for i, r := range p.rows {
			docs[p.first+i], rest = rest[:r.entries], rest[r.entries:]
		}
	})
	if err != nil {
		return nil, err
	}
	return okapi.Build(c, ids, terms, docs)
}

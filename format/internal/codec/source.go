package codec

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/lacuna-sparse/lacuna/internal/io/compress"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Source is the decompressed content of a file or a stream. Reading from it
// reports progress, and fails once the call is cancelled.
type Source struct {
	io.Reader
	Name string
	// Size is the number of bytes in a plain file. It is Unset for a stream or a
	// compressed file, and At is then nil.
	Size int
	At   io.ReaderAt

	closers []func()
}

// Open opens a file. Unless it is binary, its first bytes tell whether it is
// compressed; else its name does.
func Open(c call.Call, path string, binary bool) (*Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	raw := &watched{c: c, r: file}
	src := &Source{Name: path, Size: Unset, closers: []func(){func() { _ = file.Close() }}}
	if stat, err := file.Stat(); err == nil && stat.Mode().IsRegular() && stat.Size() > 0 {
		raw.at, src.At, src.Size = file, raw, int(stat.Size())
	}
	raw.meter = c.Meter(max(src.Size, 0))
	if err := src.start(c, raw, binary); err != nil {
		src.Close()
		return nil, err
	}
	return src, nil
}

// NewSource is Open for a stream, which it never closes.
func NewSource(c call.Call, r io.Reader, name string, binary bool) (*Source, error) {
	src := &Source{Name: name, Size: Unset}
	if err := src.start(c, &watched{c: c, r: r, meter: c.Meter(0)}, binary); err != nil {
		return nil, err
	}
	return src, nil
}

func (s *Source) start(c call.Call, raw io.Reader, binary bool) error {
	buffered := bufio.NewReader(raw)
	head, err := buffered.Peek(magicLength)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.Reader = buffered
	method := sniff(head)
	if _, named := compress.Split(s.Name); method == "" || binary && named == "" {
		return nil
	}
	inflated, release, err := decompress(method, buffered)
	if err != nil {
		return err
	}
	s.Reader, s.Size, s.At = &watched{c: c, r: inflated}, Unset, nil
	s.closers = append(s.closers, release)
	return nil
}

// Whole gives a source that must be read out of order. Unless it is a plain file, it is held in memory.
func (s *Source) Whole(c call.Call) (at io.ReaderAt, size int, err error) {
	if s.At != nil {
		return s.At, s.Size, nil
	}
	whole, err := hold(c, s)
	if err != nil {
		return nil, 0, err
	}
	return whole, whole.size, nil
}

// Peek returns up to n of the first bytes. Call it before reading.
func (s *Source) Peek(n int) []byte {
	buffered := bufio.NewReader(s.Reader) // It keeps a reader that is one already.
	head, _ := buffered.Peek(n)           // A failure comes again with the next read.
	s.Reader = buffered
	return head
}

// Close releases what the source opened.
func (s *Source) Close() {
	for _, release := range s.closers {
		release()
	}
}

// mostAtOnce bounds one read, so that cancellation is seen soon.
const mostAtOnce = 16 << 20

type watched struct {
	c     call.Call
	r     io.Reader
	at    io.ReaderAt
	meter *call.Meter
}

func (w *watched) Read(p []byte) (int, error) {
	if err := w.c.Context().Err(); err != nil {
		return 0, err
	}
	n, err := w.r.Read(p[:min(len(p), mostAtOnce)])
	w.meter.Add(n)
	return n, err
}

func (w *watched) ReadAt(p []byte, offset int64) (int, error) {
	if err := w.c.Context().Err(); err != nil {
		return 0, err
	}
	n, err := w.at.ReadAt(p, offset)
	w.meter.Add(n)
	return n, err
}

// Package textio is the line reader and the chunked writer under every text
// format. It takes a header line by line, and a body in chunks on many threads.
package textio

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// MaxLine is the most bytes in one line, unless [Reader.Limit] allows fewer.
const MaxLine = 256 << 20

const (
	lineBlock = 16 << 10  // bytes read at a time for Next
	chunkSize = 192 << 10 // With what is parsed from it, a chunk stays in a core's L2 cache.
)

// A Reader yields the lines of a text as UTF-8. A line ends with LF, CRLF or CR,
// or with the text. A Reader is for one goroutine.
type Reader struct {
	c       call.Call
	source  io.Reader
	longest int
	failed  error // what ended the source, io.EOF included

	block   []byte // the storage of lines
	lines   []byte // whole lines that were read and not yet taken
	partial []byte // the start of the line after them

	line    []byte
	ending  string
	number  int
	again   bool
	unended bool // the last line that was read
	err     error
}

// ErrZeroByte refuses what is binary, or UTF-16 without its mark. The latter would
// pass for UTF-8 with a zero after each letter.
var ErrZeroByte = Errorf("the text has a zero byte at its start")

// NewReader reads text in the encoding that its byte-order mark gives, or else
// in the named one. No name means UTF-8, whose bytes are passed on unchecked.
func NewReader(c call.Call, source io.Reader, encoding string) (*Reader, error) {
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, c.Errorf(fault.Invalid,
				"unknown encoding %q; some known ones are utf-8, utf-16le, windows-1252, latin1 and shift_jis", encoding)
		}
		if named != unicode.UTF8 {
			decoder = named.NewDecoder()
		}
	}
	buffered := bufio.NewReaderSize(source, 16)
	r := &Reader{c: c, source: buffered, longest: MaxLine}
	// The decoder copies in small steps, so text that can have no mark goes around it.
	switch first, err := buffered.Peek(2); {
	case len(first) == 0 || err != nil && !errors.Is(err, io.EOF):
		r.failed = err
	case encoding == "" && bytes.IndexByte(first, 0) >= 0:
		return nil, ErrZeroByte
	case first[0] >= 0xef || decoder != transform.Nop:
		r.source = transform.NewReader(buffered, unicode.BOMOverride(decoder))
	}
	return r, nil
}

// Limit makes a line of more bytes than this an error.
func (r *Reader) Limit(longest int) { r.longest = longest }

// Next moves to the next line. It reports false at the end, or on an error.
func (r *Reader) Next() bool {
	if r.again {
		r.again = false
		r.number++
		return true
	}
	if len(r.lines) == 0 && r.err == nil {
		r.block, r.err = r.fill(r.block, lineBlock)
		r.lines, r.err = r.block, r.locate(r.err, nil)
	}
	if len(r.lines) == 0 {
		return false
	}
	end := lineEnd(r.lines)
	switch rest := r.lines[end:]; {
	case len(rest) == 0:
		r.ending = ""
	case rest[0] == '\n':
		r.ending = "\n"
	case len(rest) > 1 && rest[1] == '\n':
		r.ending = "\r\n"
	default:
		r.ending = "\r"
	}
	r.line, r.lines = r.lines[:end], r.lines[end+len(r.ending):]
	r.number, r.unended = r.number+1, r.ending == ""
	return true
}

// Unended reports whether the last line that was read, by Next or [Parse], lacks an ending.
func (r *Reader) Unended() bool { return r.unended }

// lineEnd returns the offset of the first CR or LF, or else the length of text.
// It looks in steps, lest a text with one kind of ending be searched whole for
// the other at every line.
func lineEnd(text []byte) int {
	const step = 256
	for start := 0; start < len(text); start += step {
		part := text[start:min(start+step, len(text))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return start + end
		}
	}
	return len(text)
}

// Line returns the current line without its ending. It is valid until Next.
func (r *Reader) Line() []byte { return r.line }

// Ending returns what ended the current line.
func (r *Reader) Ending() string { return r.ending }

// Number returns the current line's number, from 1.
func (r *Reader) Number() int { return r.number }

// Back undoes the last call of Next, which must have found a line.
func (r *Reader) Back() {
	r.again = true
	r.number--
}

// Err returns the error that stopped Next, if any.
func (r *Reader) Err() error { return r.err }

// Errorf returns an error for a malformed current line.
func (r *Reader) Errorf(format string, args ...any) error {
	return OnLine(r.number, Errorf(format, args...))
}

// fill returns about size bytes of whole lines, in block's storage if they fit.
// It returns none at the end.
func (r *Reader) fill(block []byte, size int) ([]byte, error) {
	if err := r.c.Err(); err != nil {
		return nil, fault.Cause(err)
	}
	block = append(block[:0], r.partial...)
	r.partial = r.partial[:0]
	for r.failed == nil {
		searched := max(len(block)-1, 0)
		room := size + 1 // Parse may add a line ending.
		if cap(block)-len(block) < room && len(block) > size {
			room += min(len(block), r.longest-len(block)) // Doubling leaves less garbage behind a long line.
		}
		var err error
		if block, err = call.Grow(r.c, block, max(room, size+1)); err != nil {
			return nil, fault.Cause(err)
		}
		for full := len(block) + size; len(block) < full && r.failed == nil; {
			var n int
			n, r.failed = r.source.Read(block[len(block):full])
			block = block[:len(block)+n]
		}
		if searched+lineEnd(block[searched:]) > r.longest {
			return nil, At(0, fault.Errorf(fault.TooLarge, "the line is too large: the limit is %s", memory.Size(r.longest)))
		}
		if r.failed != nil {
			break
		}
		// A CR at the very end may be half of a CRLF.
		fresh := bytes.TrimSuffix(block[searched:], []byte{'\r'})
		for end := len(fresh); end > 0; end-- {
			if char := fresh[end-1]; char == '\n' || char == '\r' {
				r.partial = append(r.partial, block[searched+end:]...)
				return block[:searched+end], nil
			}
		}
	}
	if !errors.Is(r.failed, io.EOF) {
		return nil, r.failed
	}
	return block, nil
}

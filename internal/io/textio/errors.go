package textio

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Errorf returns an error for malformed text.
func Errorf(format string, args ...any) error { return fault.Errorf(fault.Malformed, format, args...) }

// OnLine puts a line's number on err. A nil error stays nil.
func OnLine(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", number, fault.Cause(err))
}

// At marks err as found at an offset into a chunk, which [Parse] turns into the
// number of the line.
func At(offset int, err error) error { return &placed{err, offset} }

type placed struct {
	error
	offset int
}

func (p *placed) Unwrap() error { return p.error }

// locate numbers the line of an error from At, in the chunk after the current line.
func (r *Reader) locate(err error, chunk []byte) error {
	if p, ok := errors.AsType[*placed](err); ok {
		return OnLine(r.number+1+bytes.Count(chunk[:p.offset], []byte{'\n'}), p.error)
	}
	return err
}

// Quote returns a file's text as a message may show it: short, in quotes, and
// with no control characters.
func Quote[S string | []byte](text S) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(string(text))
}

package codec

import (
	"errors"
	"io"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

const heldPiece = 256 << 10

// held is a stream in memory. It lies in pieces, since one array would be copied each time it grew.
type held struct {
	pieces [][]byte // all but the last are whole
	size   int
}

func hold(c call.Call, r io.Reader) (*held, error) {
	h := new(held)
	for {
		at := h.size % heldPiece
		if h.size == len(h.pieces)*heldPiece {
			// The arrays that are read from the stream will need as much again.
			if err := c.Afford(h.size, 1); err != nil {
				return nil, err
			}
			h.pieces = append(h.pieces, make([]byte, heldPiece))
		}
		n, err := r.Read(h.pieces[len(h.pieces)-1][at:])
		if h.size += n; errors.Is(err, io.EOF) {
			return h, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (h *held) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := int(offset) + n
		if at < 0 || at >= h.size {
			return n, io.EOF
		}
		n += copy(p[n:min(len(p), n+h.size-at)], h.pieces[at/heldPiece][at%heldPiece:])
	}
	return n, nil
}

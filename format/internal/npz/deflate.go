package npz

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

const (
	deflateLevel    = 5
	pieceSize       = 1 << 20
	piecesPerThread = 4
	// finalBlock is an empty block that ends a deflate stream.
	finalBlock = "\x03\x00"
)

// A deflater compresses on all threads. Pieces that are flushed to a whole byte
// join into one deflate stream, and as they are cut at fixed offsets the stream
// does not depend on the number of threads. After Close it starts another.
type deflater struct {
	c       call.Call
	w       io.Writer
	pending []byte
	packers []*flate.Writer // one for each worker
	pieces  []bytes.Buffer
}

// newDeflater returns a deflater for about so many bytes in all.
func newDeflater(c call.Call, total int) *deflater {
	pieces := piecesPerThread * c.Threads()
	return &deflater{
		c: c, pending: make([]byte, 0, min(total, pieces*pieceSize)),
		packers: make([]*flate.Writer, c.Threads()), pieces: make([]bytes.Buffer, pieces),
	}
}

func (d *deflater) Write(p []byte) (int, error) {
	full := len(d.pieces) * pieceSize
	for rest := p; len(rest) > 0; {
		n := min(len(rest), full-len(d.pending))
		if d.pending, rest = append(d.pending, rest[:n]...), rest[n:]; len(d.pending) == full {
			if err := d.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (d *deflater) flush() error {
	pieces := d.pieces[:(len(d.pending)+pieceSize-1)/pieceSize]
	err := d.c.Try(len(pieces), func(worker, i int) (err error) {
		if d.packers[worker] == nil {
			if d.packers[worker], err = flate.NewWriter(nil, deflateLevel); err != nil {
				return err
			}
		}
		packer := d.packers[worker]
		packer.Reset(&pieces[i])
		if _, err := packer.Write(d.pending[i*pieceSize : min(len(d.pending), (i+1)*pieceSize)]); err != nil {
			return err
		}
		return packer.Flush()
	})
	d.pending = d.pending[:0]
	for i := 0; i < len(pieces) && err == nil; i++ {
		_, err = pieces[i].WriteTo(d.w)
	}
	return err
}

func (d *deflater) Close() error {
	if err := d.flush(); err != nil {
		return err
	}
	_, err := io.WriteString(d.w, finalBlock)
	return err
}

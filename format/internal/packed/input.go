// Package packed reads and writes the arrays of numbers in binary files, and
// never allocates for more of one than the file has shown that it may hold.
package packed

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// onTrust is what is allocated before any byte has arrived.
	onTrust = 256 << 10
	// growth is how many times the bytes that have arrived are allocated next.
	growth = 4
	// step is what one read asks for, so that cancellation is seen soon.
	step = 4 << 20
)

// An Input is a run of bytes, with what is known of its length.
type Input struct {
	r io.Reader
	// room is the most bytes that may be left, and backed the most that are
	// allocated for before they arrive.
	room, backed int
}

// FromSource returns the whole of a file or a stream.
func FromSource(src *codec.Source) *Input {
	if src.Size == codec.Unset {
		return NewInput(src, math.MaxInt, 0)
	}
	return NewInput(src, src.Size, src.Size)
}

// NewInput returns an input of at most room bytes. Something other than a header,
// such as the size of the file, must speak for the first backed of them.
func NewInput(r io.Reader, room, backed int) *Input { return &Input{r, room, max(backed, onTrust)} }

// Bytes reads the n bytes of what, aligned for every element type.
func (in *Input) Bytes(c call.Call, n int, what string) ([]byte, error) {
	if n < 0 || n > in.room {
		return nil, cutShort(what, n, in.room)
	}
	in.room -= n
	var data []byte
	for have := 0; have < n; {
		if have == len(data) {
			// Stepping down from n keeps the last copy to a quarter of the array.
			size := n
			for size > max(in.backed, growth*have) {
				size = (size-1)/growth + 1
			}
			larger, err := codec.RawBytes(c, size)
			if err != nil {
				return nil, err
			}
			copy(larger, data)
			data = larger
		}
		read, err := io.ReadFull(in.r, data[have:min(len(data), have+step)])
		if have += read; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, cutShort(what, n, have)
		}
		if err == nil {
			err = c.Err()
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

func cutShort(what string, need, have int) error {
	return codec.Malformedf("the file is cut short or its header is wrong: %d bytes are needed for %s, and %d are left",
		uint64(need), what, have)
}

// Length reads an unsigned little-endian number of 2, 4 or 8 bytes. One above
// limit is an error.
func (in *Input) Length(c call.Call, size, limit int, what string) (int, error) {
	raw, err := in.Bytes(c, size, what)
	if err != nil {
		return 0, err
	}
	var padded [8]byte
	copy(padded[:], raw)
	n := binary.LittleEndian.Uint64(padded[:])
	if n > uint64(limit) {
		return 0, codec.Malformedf("%s is %d, above the limit of %d", what, n, limit)
	}
	return int(n), nil
}

// Elements reads the bytes of an array whose elements have the given size.
func (in *Input) Elements(c call.Call, size int, shape []int, what string) ([]byte, error) {
	n, ok := memory.Product(append([]int{size}, shape...)...)
	if !ok {
		return nil, codec.Malformedf("the shape %v of %s is negative or too large to address", shape, what)
	}
	return in.Bytes(c, n, what)
}

// Array reads an array of numbers, widened to an element type.
func (in *Input) Array(c call.Call, s Scalar, shape []int, what string) (codec.Values, error) {
	raw, err := in.Elements(c, s.Size, shape, what)
	if err != nil {
		return codec.Values{}, err
	}
	return s.decode(c, raw)
}

// Skip passes over n bytes.
func (in *Input) Skip(n int, what string) error {
	if n > in.room {
		return cutShort(what, n, in.room)
	}
	in.room -= n
	skipped, err := io.CopyN(io.Discard, in.r, int64(n))
	if errors.Is(err, io.EOF) {
		return cutShort(what, n, int(skipped))
	}
	return err
}

// End returns an error unless all was read. Reaching the end also makes a
// decompressor verify its checksum.
func (in *Input) End() error {
	switch _, err := io.ReadFull(in.r, make([]byte, 1)); {
	case err == nil:
		return codec.Malformedf("there is more data than the header describes")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

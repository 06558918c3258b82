package codec

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

func TestHeldStreamReadsBackAcrossItsPieces(t *testing.T) {
	for _, size := range []int{0, 1, heldPiece, 2*heldPiece + 5} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		h, err := hold(call.Plain("test", nil), iotest.DataErrReader(bytes.NewReader(content)))
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, size+1)
		if n, err := h.ReadAt(got, int64(size/3)); !bytes.Equal(got[:n], content[size/3:]) || !errors.Is(err, io.EOF) {
			t.Errorf("of %d bytes, %d came back, or wrong ones, with the error %v", size, n, err)
		}
	}
}

func TestEndlessStreamIsTooLarge(t *testing.T) {
	c := call.Plain("test", []lacuna.Option{lacuna.MemoryLimit(4 * heldPiece)})
	if _, err := hold(c, rand.NewChaCha8([32]byte{})); !errors.Is(err, lacuna.ErrTooLarge) {
		t.Errorf("got the error %v", err)
	}
}

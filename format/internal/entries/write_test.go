package entries

import (
	"errors"
	"io"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The writers of svmlight and JSON Lines both go through WriteRows.
func TestRowTooLongToReadBackIsRefused(t *testing.T) {
	text := make([]byte, textio.MaxLine+1) // Its pages are never touched.
	list := NewList(call.New(t.Context(), "test", nil), 2, element.Float64)
	for length, want := range map[int]error{textio.MaxLine: nil, textio.MaxLine + 1: fault.TooLarge} {
		err := list.WriteRows(io.Discard, 1, func([]byte, int, int, int) []byte { return text[:length] })
		if !errors.Is(err, want) {
			t.Errorf("a row of %d bytes gives %v, want %v", length, err, want)
		}
	}
}

package textio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

func open(t *testing.T, source io.Reader) *Reader {
	r, err := NewReader(call.New(t.Context(), "test", nil), source, "")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// checkLines takes so many lines one by one, puts one back, and takes the rest in chunks.
func checkLines(t *testing.T, text string, singly int) {
	want := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	if want[len(want)-1] == "" {
		want = want[:len(want)-1]
	}
	var got []string
	r := open(t, iotest.HalfReader(strings.NewReader(text)))
	for r.Next() {
		if len(got) == singly {
			r.Back()
			break
		}
		got = append(got, string(r.Line()))
	}
	err := Parse(r, func(lines *[]string, chunk []byte) error {
		*lines = strings.Split(string(chunk[:len(chunk)-1]), "\n")
		return nil
	}, func(lines *[]string, _ []byte) error {
		got = append(got, *lines...)
		return nil
	})
	same := func(a, b string) bool { return a == b || a == b+" " }
	if err != nil || !slices.EqualFunc(got, want, same) || r.Number() != len(want) {
		t.Fatalf("%d lines, the last numbered %d, differ from the %d in the text: %v", len(got), r.Number(), len(want), err)
	}
}

func TestLinesAcrossBlocks(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		for shift := range 3 { // Some CRLF falls across each edge.
			text := strings.Repeat("-", shift) + strings.Repeat("x"+ending, 150_000)
			checkLines(t, text, 9000*shift)
		}
		checkLines(t, "a"+ending+strings.Repeat("long", chunkSize)+ending+"last", 1)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\n\rb\n\nc\r", uint8(2))
	f.Fuzz(func(t *testing.T, text string, singly uint8) { checkLines(t, "x"+text, int(singly)) })
}

func TestFirstErrorHasItsLine(t *testing.T) {
	text := strings.Repeat("good\r\n", 100_000) + strings.Repeat("bad\n", 200_000)
	bad := regexp.MustCompile("bad")
	err := Parse(open(t, strings.NewReader(text)), func(_ *int, chunk []byte) error {
		if at := bad.FindIndex(chunk); at != nil {
			return At(at[0], Errorf("bad"))
		}
		return nil
	}, func(*int, []byte) error { return nil })
	if !errors.Is(err, fault.Malformed) || err.Error() != "line 100001: bad" {
		t.Errorf("got %v", err)
	}
}

func TestBrokenSourceIsNoEnd(t *testing.T) {
	r := open(t, io.MultiReader(strings.NewReader("1 2"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if r.Next() || !errors.Is(r.Err(), io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", r.Line(), r.Err())
	}
}

func TestWriteKeepsOrderAndStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := call.New(ctx, "test", nil)
	var got, want strings.Builder
	for part := range 2000 {
		fmt.Fprint(&want, part)
	}
	err := Write(c, &got, 2000, func(dst []byte, part int) []byte { return strconv.AppendInt(dst, int64(part), 10) })
	if err != nil || got.String() != want.String() {
		t.Errorf("the parts are out of order: %v", err)
	}
	err = Write(c, io.Discard, 1<<40, func(dst []byte, _ int) []byte {
		cancel()
		return dst
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

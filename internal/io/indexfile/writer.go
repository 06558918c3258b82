package indexfile

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Writer takes the sections of a file. After an error it takes no more, and the write fails.
type Writer struct {
	c    call.Call
	out  *bufio.Writer
	size int
	page []byte // the start of the page that is being written
	sums []byte
	err  error
}

// Content adds the sections of an index to a file, and returns its manifest.
type Content func(w *Writer) (manifest any, err error)

// BaseKey has an index of vectors record the number from which the file of its rows counted
// columns, so that the command reads later files alike.
var BaseKey call.Key[*int]

// Add writes the sections that are not empty, and returns where they lie. Those from a
// file are verified, so that damage never gets a new checksum.
func (w *Writer) Add(sections Sections) Extents {
	const piece = 1 << 20
	extents := Extents{}
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		s := sections[name]
		if s.Size() == 0 {
			continue
		}
		w.write(make([]byte, -w.size&(alignment-1)))
		extents[name] = [2]int{w.size, s.Size()}
		for lo := 0; lo < s.Size() && w.err == nil; lo += piece {
			var data []byte
			if data, w.err = s.Bytes(lo, min(lo+piece, s.Size())); w.err == nil {
				w.err = w.c.Err()
			}
			w.write(data)
		}
	}
	return extents
}

func (w *Writer) write(data []byte) {
	if w.err != nil {
		return
	}
	_, w.err = w.out.Write(data)
	for w.size += len(data); len(data) > 0; {
		n := min(len(data), pageSize-len(w.page))
		if w.page, data = append(w.page, data[:n]...), data[n:]; len(w.page) == pageSize {
			w.endPage()
		}
	}
}

func (w *Writer) endPage() {
	w.sums, w.page = little.AppendUint32(w.sums, checksum(w.page)), w.page[:0]
}

// encode writes a whole file.
func encode(c call.Call, out io.Writer, content Content) (seal, error) {
	if err := checkByteOrder(); err != nil {
		return seal{}, err
	}
	w := &Writer{c: c, out: bufio.NewWriterSize(out, 1<<16)}
	w.write(little.AppendUint64([]byte(magic), Version))
	manifest, err := content(w)
	if err != nil {
		return seal{}, err
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return seal{}, err
	}
	start := w.size
	if w.write(text); len(w.page) > 0 {
		w.endPage()
	}
	footer := footerOf(start, w.size, w.sums)
	if w.write(slices.Concat(w.sums, footer[:])); w.err != nil {
		return seal{}, w.err
	}
	return footer, w.out.Flush()
}

// footerOf takes where the manifest begins and ends, and the checksums of the pages.
func footerOf(start, end int, sums []byte) seal {
	footer := little.AppendUint64(little.AppendUint64(nil, uint64(start)), uint64(end))
	footer = little.AppendUint32(footer, checksum(sums))
	return seal(append(little.AppendUint32(footer, checksum(footer)), magic...))
}

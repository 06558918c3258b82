package tns

import (
	"bytes"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// A header is what some files have above their entries: a line with the rank and
// perhaps the number of entries, and a line with the sizes.
type header struct {
	shape   []int // or nil
	entries int   // or codec.Unset
}

// A line was read ahead.
type line struct {
	text   []byte
	number int
}

// readHeader returns the lines that it has read and that are entries.
func readHeader(r *textio.Reader) (h header, ahead []line) {
	var numbers [][]int // of each line, or nil where it has other fields
	for len(ahead) < 3 {
		text := r.NextData('#')
		if text == nil {
			break
		}
		ahead, numbers = append(ahead, line{slices.Clone(text), r.Number()}), append(numbers, sizesIn(text))
	}
	if len(ahead) < 2 || len(numbers[0]) == 0 || len(numbers[0]) > 2 || numbers[1] == nil || len(numbers[1]) != numbers[0][0] {
		return h, ahead
	}
	// Two lines of two numbers may be entries of a vector. Then the third is too.
	if len(numbers[0]) == 2 && len(numbers[1]) == 2 && (len(ahead) == 2 || textio.CountFields(ahead[2].text) != 3) {
		return h, ahead
	}
	return header{numbers[1], append(numbers[0], codec.Unset)[1]}, ahead[2:]
}

func sizesIn(text []byte) (sizes []int) {
	for field := range bytes.FieldsSeq(text) {
		size, err := entries.Count("size", field)
		if err != nil || len(sizes) == codec.MaxRank {
			return nil
		}
		sizes = append(sizes, size)
	}
	return sizes
}

// fit returns the header's shape, if the entries bear it out.
func (h header) fit(list *entries.List) ([]int, error) {
	if h.entries != codec.Unset && h.entries != list.Len() {
		return nil, textio.Errorf("the header promises %d entries, but the file has %d", h.entries, list.Len())
	}
	for axis, length := range list.Extent() {
		if length > h.shape[axis] {
			return nil, textio.Errorf("the indices need the shape %v, but the header has %v", list.Extent(), h.shape)
		}
	}
	return h.shape, nil
}

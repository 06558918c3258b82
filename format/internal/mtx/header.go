package mtx

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	general   = "general"
	symmetric = "symmetric"
	skew      = "skew-symmetric"
	hermitian = "hermitian"

	// typeComment records an element type narrower than the banner's.
	typeComment = "% element type: "
)

var narrowTypes = map[element.Type]element.Type{
	element.Float64: element.Float32, element.Int64: element.Int32, element.Complex128: element.Complex64,
}

type header struct {
	vector, array, pattern bool
	symmetry               string
	dtype                  element.Type
	shape                  []int
	entries                int // the lines of the body
}

func readHeader(r *textio.Reader) (*header, error) {
	h := new(header)
	for h.dtype == 0 {
		if !r.Next() {
			return nil, cmp.Or(r.Err(), textio.Errorf("the file is empty: it should start with %%%%MatrixMarket"))
		}
		if line := bytes.TrimSpace(r.Line()); len(line) > 0 {
			if err := h.parseBanner(line); err != nil {
				return nil, textio.OnLine(r.Number(), err)
			}
		}
	}
	for r.Next() {
		if line := textio.Uncommented(r.Line(), '%'); textio.CountFields(line) > 0 {
			return h, textio.OnLine(r.Number(), h.parseSizes(line))
		}
		if narrow := narrowTypes[h.dtype]; narrow != 0 && string(bytes.TrimSpace(r.Line())) == typeComment+narrow.String() {
			h.dtype = narrow
		}
	}
	return nil, cmp.Or(r.Err(), r.Errorf("the file ends before the line of sizes"))
}

func (h *header) parseBanner(line []byte) error {
	const longest = 200
	words := strings.Fields(strings.ToLower(string(line[:min(len(line), longest)])))
	if len(words) == 0 || words[0] != "%%matrixmarket" && words[0] != "%matrixmarket" {
		return textio.Errorf("a Matrix Market file starts with %%%%MatrixMarket, not with %s", textio.Quote(line))
	}
	slots := [...][]string{
		{"matrix", "vector"},
		{"coordinate", "array"},
		{"real", "double", "integer", "unsigned-integer", "complex", "pattern"},
		{general, symmetric, skew, hermitian},
	}
	if len(words) != 1+len(slots) {
		return textio.Errorf("the banner should have four words after %%%%MatrixMarket, "+
			"such as \"matrix coordinate real general\", but has %d", len(words)-1)
	}
	for i, known := range slots {
		if !slices.Contains(known, words[1+i]) {
			return textio.Errorf("the banner has %s where one of %s belongs", textio.Quote(words[1+i]), strings.Join(known, ", "))
		}
	}
	h.vector, h.array, h.pattern, h.symmetry = words[1] == "vector", words[2] == "array", words[3] == "pattern", words[4]
	switch words[3] {
	case "integer", "unsigned-integer":
		h.dtype = element.Int64
	case "complex":
		h.dtype = element.Complex128
	default:
		h.dtype = element.Float64
	}
	switch {
	case h.vector && h.symmetry != general:
		return textio.Errorf("a vector cannot be %s", h.symmetry)
	case h.array && h.pattern:
		return textio.Errorf("an array cannot be a pattern: it would have nothing to list")
	}
	return nil
}

func (h *header) parseSizes(line []byte) error {
	names := []string{"number of rows", "number of columns"}
	if h.vector {
		names = []string{"length"}
	}
	rank := len(names)
	if !h.array {
		names = append(names, "number of entries")
	}
	if textio.CountFields(line) != len(names) {
		return textio.Errorf("expected the %s, but found %s", strings.Join(names, ", the "), textio.Quote(line))
	}
	sizes := make([]int, len(names))
	for i, name := range names {
		var field []byte
		var err error
		field, line = textio.Field(line)
		if sizes[i], err = entries.Count(name, field); err != nil {
			return err
		}
	}
	h.shape = sizes[:rank]
	if h.symmetry != general && sizes[0] != sizes[1] {
		return textio.Errorf("a %s matrix must be square, but this one is %d × %d", h.symmetry, sizes[0], sizes[1])
	}
	if !h.array {
		h.entries = sizes[rank]
		return nil
	}
	var ok bool
	if h.entries, ok = memory.Product(h.shape...); !ok {
		return fault.Errorf(fault.TooLarge, "an array of the shape %v is too large", h.shape)
	}
	if h.symmetry != general {
		h.entries = (h.entries-sizes[0])/2 + sizes[0]*(1-h.firstDiagonal())
	}
	return nil
}

// firstDiagonal says how far below the diagonal the triangle of an array starts.
func (h *header) firstDiagonal() int {
	if h.symmetry == skew {
		return 1
	}
	return 0
}

// expected describes a line of the body.
func (h *header) expected() string {
	value := "a value"
	if h.dtype.IsComplex() {
		value = "a real and an imaginary part"
	}
	switch {
	case h.array:
		return value
	case h.vector && h.pattern:
		return "an index alone, as the banner says pattern"
	case h.vector:
		return "an index and " + value
	case h.pattern:
		return "a row and a column alone, as the banner says pattern"
	}
	return "a row, a column and " + value
}

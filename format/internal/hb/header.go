package hb

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The second letters of the types that store one triangle.
const symmetric, hermitian, skew = 's', 'h', 'z'

var mirrored = []byte{symmetric, hermitian, skew}

type header struct {
	dtype                    element.Type
	symmetry                 byte
	isPattern, hasRightSides bool
	shape                    []int
	entries                  int

	pointerCards, rowCards, valueCards cards
}

func readHeader(r *textio.Reader) (*header, error) {
	h, skip := new(header), func([]byte) error { return nil }
	for i, parse := range []func([]byte) error{skip, h.parseLengths, h.parseSizes, h.parseFormats, skip} {
		if i == 4 && !h.hasRightSides {
			break
		}
		if !r.Next() {
			return nil, cmp.Or(r.Err(), textio.Errorf("the file ends inside its header, after %d lines", i))
		}
		if err := parse(bytes.ToLower(r.Line())); err != nil {
			return nil, textio.OnLine(r.Number(), err)
		}
	}
	return h, nil
}

func counts(line []byte, what string, least int) ([]int, error) {
	fields := bytes.Fields(line)
	if len(fields) < least {
		return nil, textio.Errorf("expected the %s of a Harwell-Boeing header, but found %s", what, textio.Quote(line))
	}
	numbers := make([]int, len(fields))
	for i, field := range fields {
		var err error
		if numbers[i], err = entries.Count("size", field); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// parseLengths takes the numbers of lines: in all, of pointers, of rows, of values and perhaps of right-hand sides.
func (h *header) parseLengths(line []byte) error {
	lengths, err := counts(line, "four or five numbers of lines", 4)
	h.hasRightSides = len(lengths) > 4 && lengths[4] > 0
	return err
}

var (
	matrixType = regexp.MustCompile(`^[rcipq][urshz][ae]$`)
	dtypes     = map[byte]element.Type{'c': element.Complex128, 'i': element.Int64}
)

func (h *header) parseSizes(line []byte) error {
	kind, rest := textio.Field(line)
	if !matrixType.Match(kind) {
		return textio.Errorf("expected a type such as RUA, but found %s", textio.Quote(kind))
	}
	if kind[2] == 'e' {
		return fault.Errorf(fault.Unsupported, "the matrix is a list of finite elements, and only assembled ones are read")
	}
	sizes, err := counts(rest, "numbers of rows, columns and entries", 3)
	if err != nil {
		return err
	}
	h.dtype, h.isPattern, h.symmetry = cmp.Or(dtypes[kind[0]], element.Float64), kind[0] == 'p' || kind[0] == 'q', kind[1]
	if h.shape, h.entries = sizes[:2], sizes[2]; slices.Contains(mirrored, h.symmetry) && sizes[0] != sizes[1] {
		return textio.Errorf("a symmetric matrix must be square, but this one is %d × %d", sizes[0], sizes[1])
	}
	return nil
}

func (h *header) parseFormats(line []byte) error {
	wanted := []*cards{&h.pointerCards, &h.rowCards, &h.valueCards}
	if h.isPattern {
		wanted = wanted[:2]
	}
	rest := bytes.ReplaceAll(line, []byte{' '}, nil)
	for _, c := range wanted {
		var ok bool
		if *c, rest, ok = cutFormat(rest); !ok {
			return textio.Errorf("expected %d Fortran formats such as (16I5) and (1P,3E25.16), but found %s", len(wanted), textio.Quote(line))
		}
	}
	return nil
}

package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	magic = "\x93NUMPY"
	// maxHeader is the longest header that is read, in bytes.
	maxHeader = 1 << 20
	// alignment is the multiple of bytes at which NumPy starts the data.
	alignment = 64
)

// A Header describes the array that follows it.
type Header struct {
	Descr   string // NumPy's name of the element type, such as "<f8"
	Fortran bool   // the first axis, not the last, runs fastest
	Shape   []int
}

// The header is the text of a Python dict with three keys, in any order.
var (
	descrField   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	fortranField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^()]*)\)`)
	descrSyntax  = regexp.MustCompile(`^([<>|=]?)([biufcSU])([0-9]{1,9})$`)
)

// ReadHeader reads the start of an .npy file, of version 1, 2 or 3.
func ReadHeader(c call.Call, in *packed.Input) (Header, error) {
	start, err := in.Bytes(c, len(magic)+2, "the npy header")
	if err != nil {
		return Header{}, err
	}
	if string(start[:len(magic)]) != magic {
		return Header{}, codec.Malformedf("this is not an npy array: it starts with %q", start)
	}
	version := int(start[len(magic)])
	if version < 1 || version > 3 {
		return Header{}, fault.Errorf(fault.Unsupported, "npy version %d is not known: 1, 2 and 3 are", version)
	}
	length, err := in.Length(c, 2*min(version, 2), maxHeader, "the length of the npy header")
	if err != nil {
		return Header{}, err
	}
	text, err := in.Bytes(c, length, "the npy header")
	if err != nil {
		return Header{}, err
	}
	return parseHeader(string(text))
}

func parseHeader(text string) (Header, error) {
	descr, fortran, shape :=
		descrField.FindStringSubmatch(text), fortranField.FindStringSubmatch(text), shapeField.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return Header{}, codec.Malformedf("the npy header %.200q lacks descr, fortran_order or shape",
			strings.TrimSpace(text))
	}
	h := Header{Descr: descr[1], Fortran: fortran[1] == "True", Shape: []int{}}
	lengths := strings.TrimSuffix(strings.TrimSpace(shape[1]), ",")
	if lengths == "" {
		return h, nil
	}
	if rank := strings.Count(lengths, ",") + 1; rank > codec.MaxRank {
		return Header{}, codec.Malformedf("the rank %d is above the limit of %d", rank, codec.MaxRank)
	}
	for field := range strings.SplitSeq(lengths, ",") {
		length, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(field), "L")) // Python 2 wrote 3L.
		if err != nil || length < 0 {
			return Header{}, codec.Malformedf("%.40q in the npy header's shape is not a length", field)
		}
		h.Shape = append(h.Shape, length)
	}
	return h, nil
}

// storage returns the parts of Descr. Its Kind is 0 for types with other syntax.
func (h Header) storage() packed.Scalar {
	parts := descrSyntax.FindStringSubmatch(h.Descr)
	if parts == nil {
		return packed.Scalar{}
	}
	size, _ := strconv.Atoi(parts[3])
	return packed.Scalar{Kind: packed.Kind(parts[2][0]), Size: size, BigEndian: parts[1] == ">"}
}

// IsText reports whether the elements are strings.
func (h Header) IsText() bool { return h.storage().Kind == 'S' || h.storage().Kind == 'U' }

// IsBool reports whether the elements are truth values.
func (h Header) IsBool() bool { return h.storage().Kind == packed.Bool }

// Type returns the element type that holds the array's numbers.
func (h Header) Type() (tensor.DType, error) {
	s := h.storage()
	var what string
	switch {
	case s.Type() != 0:
		return s.Type(), nil
	case h.Descr == "":
		what = "records with named fields: save one field"
	case strings.Contains(h.Descr, "O"):
		what = "pickled Python objects, which are never loaded: " +
			"save numbers with numpy.save, or a sparse matrix with scipy.sparse.save_npz"
	case h.IsText():
		what = fmt.Sprintf("strings (%s), not numbers", h.Descr)
	case s.Kind == packed.Float || s.Kind == packed.Complex:
		what = fmt.Sprintf("extended-precision numbers (%s): convert them with astype", h.Descr)
	default:
		what = fmt.Sprintf("elements of the unknown type %.40q", h.Descr)
	}
	return 0, fault.Errorf(fault.Unsupported, "the array holds %s", what)
}

// HeaderOf returns the header of a row-major array of t.
func HeaderOf(t tensor.DType, shape ...int) Header {
	return Header{Descr: fmt.Sprintf("<%c%d", packed.ScalarOf(t).Kind, t.Size()), Shape: shape}
}

// Write writes the header of a row-major array in version 1, in which any shape
// within the limit on rank fits.
func (h Header) Write(w io.Writer) error {
	lengths := strings.ReplaceAll(strings.Trim(fmt.Sprint(h.Shape), "[]"), " ", ", ")
	if len(h.Shape) == 1 {
		lengths += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", h.Descr, lengths)
	const before = len(magic) + 4
	text += strings.Repeat(" ", alignment-1-(before+len(text))%alignment) + "\n"
	_, err := w.Write(append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...))
	return err
}

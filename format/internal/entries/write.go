package entries

import (
	"io"
	"math"
	"slices"
	"sort"
	"sync/atomic"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// partSize is the number of entries whose text one thread makes at a time. The
// text stays in its L2 cache, and is still too long for a writer to buffer.
const partSize = 12 << 10

// AppendValue appends an entry's value, or its two parts with a space between.
func (l *List) AppendValue(dst []byte, entry int) []byte {
	switch l.dtype {
	case element.Float64:
		return number.Append(dst, math.Float64frombits(l.words.wide[entry]))
	case element.Float32:
		value := math.Float32frombits(l.words.narrow[entry])
		if l.untyped { // As float64, the shortest digits of a float32 are another number.
			return number.Append(dst, float64(value))
		}
		return number.Append(dst, value)
	case element.Int64:
		return number.Append(dst, int64(l.words.wide[entry]))
	case element.Int32:
		return number.Append(dst, int32(l.words.narrow[entry]))
	case element.Complex128:
		dst = append(number.Append(dst, math.Float64frombits(l.words.wide[2*entry])), ' ')
		return number.Append(dst, math.Float64frombits(l.words.wide[2*entry+1]))
	default:
		dst = append(number.Append(dst, math.Float32frombits(l.words.narrow[2*entry])), ' ')
		return number.Append(dst, math.Float32frombits(l.words.narrow[2*entry+1]))
	}
}

// WriteRuns writes the text that format appends for each run of entries.
func (l *List) WriteRuns(w io.Writer, format func(dst []byte, lo, hi int) []byte) error {
	return textio.Write(l.c, w, (l.count+partSize-1)/partSize, func(dst []byte, part int) []byte {
		return format(dst, part*partSize, min((part+1)*partSize, l.count))
	})
}

// WriteLines writes the text that [Lines] reads.
func (l *List) WriteLines(w io.Writer, base int) error {
	return l.WriteRuns(w, func(dst []byte, lo, hi int) []byte {
		for entry := lo; entry < hi; entry++ {
			for axis := range l.rank {
				dst = append(number.AppendIndex(dst, l.Coord(entry, axis)+base), ' ')
			}
			dst = append(l.AppendValue(dst, entry), '\n')
		}
		return dst
	})
}

// RowStart returns the first entry in a row or after it.
func (l *List) RowStart(row int) int {
	return sort.Search(l.count, func(entry int) bool { return l.Coord(entry, 0) >= row })
}

// WriteRows writes the text that format appends for each row of a matrix, which
// has the entries from lo up to hi. A row too long to be read back is an error.
func (l *List) WriteRows(w io.Writer, rows int, format func(dst []byte, row, lo, hi int) []byte) error {
	firstRow := func(part int) int { // A row weighs as much as an entry.
		return sort.Search(rows, func(row int) bool { return (row+l.RowStart(row))/partSize >= part })
	}
	var tooLong atomic.Bool
	err := textio.Write(l.c, w, rows/partSize+l.count/partSize+2, func(dst []byte, part int) []byte {
		row, end := firstRow(part), firstRow(part+1)
		for hi := l.RowStart(row); row < end; row++ {
			lo := hi
			for hi < l.count && l.Coord(hi, 0) == row {
				hi++
			}
			start := len(dst)
			if dst = format(dst, row, lo, hi); len(dst)-start > textio.MaxLine {
				tooLong.Store(true)
			}
		}
		return dst
	})
	if err == nil && tooLong.Load() {
		return fault.Errorf(fault.TooLarge, "a row is too large for a line, whose limit is %s: write .mtx or .npz",
			memory.Size(textio.MaxLine))
	}
	return err
}

// AsMatrix returns a file's tensor, or for a vector the matrix of one row. Other
// ranks are an error.
func AsMatrix(c call.Call, f *codec.File, format string, s *codec.Settings) (*codec.File, error) {
	switch shape := f.Tensor.Shape(); len(shape) {
	case 2:
		return f, nil
	case 1:
		s.Warnf("%s holds matrices: the vector is written as one row", format)
		t, err := codec.ToCSR(c, f.Tensor, s)
		return &codec.File{Tensor: t, ColumnNames: f.RowNames}, err
	default:
		return nil, fault.Errorf(fault.Unsupported, "%s holds matrices, not the shape %v: write .tns or .npz", format, shape)
	}
}

// ViewUntyped is [View] for a format that names no type, and is therefore read as
// float64. Values that would not survive that are an error.
func ViewUntyped(c call.Call, t codec.Tensor, format string, s *codec.Settings, use func(*List) error) error {
	return View(c, t, s, func(l *List) error {
		if err := l.checkUntyped(format); err != nil {
			return err
		}
		l.untyped = true
		return use(l)
	})
}

func (l *List) checkUntyped(format string) error {
	if l.dtype.IsComplex() {
		return fault.Errorf(fault.Unsupported, "%s cannot hold complex values: write .mtx or .npz", format)
	}
	for entry := 0; l.dtype == element.Int64 && entry < l.count; entry++ {
		value := int64(l.words.wide[entry])
		if rounded := float64(value); rounded >= 1<<63 || int64(rounded) != value {
			return l.refuse(entry, format+" is read as float64, which")
		}
	}
	return nil
}

// CheckFinite returns an error for the first NaN or infinity.
func (l *List) CheckFinite(format string) error {
	var infinity uint64 // the bits of the exponent
	switch l.dtype {
	case element.Float32:
		infinity = 0xff << 23
	case element.Float64:
		infinity = 0x7ff << 52
	default:
		return nil
	}
	for entry := range l.count {
		if l.words.at(entry)&infinity == infinity {
			return l.refuse(entry, format)
		}
	}
	return nil
}

func (l *List) refuse(entry int, holder string) error {
	index := make([]int, l.rank)
	for axis := range index {
		index[axis] = l.Coord(entry, axis)
	}
	return fault.Errorf(fault.Unsupported, "%s cannot hold the value %s at %v: write .mtx or .npz",
		holder, l.AppendValue(nil, entry), index)
}

// WarnOfShape warns where a format without a shape will read back another. It
// keeps the lengths of so many leading axes.
func (l *List) WarnOfShape(format string, shape []int, kept int, s *codec.Settings) {
	extent := l.Extent()
	if copy(extent, shape[:kept]); !slices.Equal(extent, shape) {
		s.Warnf("%s records no shape, so trailing empty rows or columns are lost: %v will read back as %v",
			format, shape, extent)
	}
}

// CheckNames returns an error unless each name is text that no other one has, so
// that it can stand for its row or column in a file.
func CheckNames(what string, names []string) error {
	seen := make(map[string]int, len(names))
	for i, name := range names {
		if first, ok := seen[name]; ok {
			return fault.Errorf(fault.Invalid, "%ss %d and %d are both named %s, and would read back as one",
				what, first, i, textio.Quote(name))
		}
		if !utf8.ValidString(name) {
			return fault.Errorf(fault.Invalid, "the name of %s %d, %s, is not valid UTF-8", what, i, textio.Quote(name))
		}
		seen[name] = i
	}
	return nil
}

// ViewRows is [ViewUntyped] for a format that has a line for each row.
// It hands use the file as a matrix.
func ViewRows(c call.Call, f *codec.File, format string, s *codec.Settings, use func(*codec.File, *List) error) error {
	f, err := AsMatrix(c, f, format, s)
	if err != nil {
		return err
	}
	if f.Tensor.Shape()[0] == 0 {
		return fault.Errorf(fault.Unsupported, "%s cannot hold a matrix without rows: write .mtx or .npz", format)
	}
	return ViewUntyped(c, f.Tensor, format, s, func(list *List) error { return use(f, list) })
}

// WarnOfUnusedNames warns where a format has names only beside entries, and some
// on an axis have none.
func (l *List) WarnOfUnusedNames(format string, axis int, names []string, s *codec.Settings) {
	if len(names) == 0 {
		return
	}
	used, unused := make([]bool, len(names)), len(names)
	for entry := range l.count {
		if index := l.Coord(entry, axis); !used[index] {
			used[index] = true
			unused--
		}
	}
	if unused > 0 {
		s.Warnf("%s loses the named %ss that have no entry: %d of %d, such as %s",
			format, indexName(axis, 2), unused, len(names), textio.Quote(names[slices.Index(used, false)]))
	}
}

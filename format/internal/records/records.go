// Package records is the ground of the formats that hold a table of text, as
// package codec is of those that hold a tensor. It has plain lines, CSV and TSV.
package records

import (
	"io"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Format is one kind of table. What it cannot do is nil.
type Format struct {
	Name       string
	Extensions []string // in lower case, with the dot
	Binary     bool     // as for codec.Format
	// Open reads up to the first record. The needed columns help it find the header.
	Open func(c call.Call, src *codec.Source, needed []string, s *codec.Settings) (*Table, error)
	// Write calls fill once. The cells that it is handed fit their columns.
	Write func(w io.Writer, columns []Column, s *codec.Settings, fill Filler) error
}

// The formats that need a large library. Package format/NAME fills each in, so that
// only the programs that import it link the library.
var (
	Excel   = &Format{Name: "xlsx", Extensions: []string{".xlsx", ".xlsm"}, Binary: true}
	Parquet = &Format{Name: "parquet", Extensions: []string{".parquet", ".parq", ".pq"}, Binary: true}
)

// A Table is an open file.
type Table struct {
	Rows
	Columns []string
	Header  string // what has the columns, in a message: "line 3"
	Unit    string // what the rows' lines are called
	Notes   []string
	Release func() // or nil
}

// Rows yields records. Cells are decoded only when they are asked for.
type Rows interface {
	Next() bool
	// Line returns where the record starts, from 1, and Lines how many lines were
	// passed. Those that belong to no record are blank rows.
	Line() int
	Lines() int
	// Cell returns the text in one of the columns, which is valid until the next call.
	Cell(column int) ([]byte, error)
	Err() error
}

// Find returns the position of a name, or -1. It prefers the exact name to one in another case.
func Find(columns []string, name string) int {
	if i := slices.Index(columns, name); i >= 0 {
		return i
	}
	name = strings.TrimSpace(name)
	if i := slices.Index(columns, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(strings.TrimSpace(column), name) })
}

// NoColumn returns the error for a name that a header lacks.
func NoColumn(name, header string, columns []string) error {
	return fault.Errorf(fault.Invalid, "there is no column %q: %s has %s", name, header, Listing(columns))
}

// Listing is codec.Listing for columns, of which a person must be shown more.
func Listing(columns []string) string { return codec.ListingOf(columns, 60) }

// Guard turns a panic into the error of a damaged file. It is deferred around a library
// that trusts what it reads.
func Guard(kind string, err *error) {
	if cause := recover(); cause != nil {
		*err = codec.Malformedf("the %s data is damaged: %v", kind, cause)
	}
}

// A Column is one of a table that is written.
type Column struct {
	Name  string
	DType tensor.DType // Int64, Float32, Float64, or 0 for text
}

// A Cell has a value in the field for its column's type, unless it is missing.
type Cell struct {
	Text    string
	Int     int64
	Float   float64
	Missing bool
}

// A Filler hands each row to emit, which keeps no reference to the slice.
type Filler func(emit func(row []Cell) error) error

// Package codec is the ground on which every file format stands: what a reader
// returns and a writer takes, the settings of both, and their errors.
//
// A format deals in bytes and tensors alone. Package format opens and
// decompresses the file, reports progress, puts the file's name on errors,
// casts to the wanted element type and replaces an old file atomically.
package codec

import (
	"io"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// MaxRank is the most axes that a tensor in a file may have.
const MaxRank = 64

// A Format is one kind of file. What it cannot do is nil.
type Format struct {
	Name       string   // as a user gives it, such as "mtx"
	Extensions []string // in lower case, with the dot
	// Binary says that a file may start with any bytes, so that only its name
	// tells whether it is compressed.
	Binary bool

	// Read returns the tensor in whichever form is nearest to the file's.
	Read func(c call.Call, src *Source, s *Settings) (*File, error)
	// ReadFolder replaces Read for a format that spans several files.
	ReadFolder func(c call.Call, path string, s *Settings) (*File, error)
	// Describe and DescribeFolder read no more than a header. Where they are
	// nil, the file is loaded in order to describe it.
	Describe       func(c call.Call, src *Source, s *Settings) (Info, error)
	DescribeFolder func(c call.Call, path string, s *Settings) (Info, error)
	// List names the tensors of a file that may hold several.
	List func(c call.Call, src *Source, s *Settings) ([]string, error)
	// Write takes a tensor of any form. Its names and labels fit its shape, and
	// w is buffered and fails once the call is cancelled.
	Write func(c call.Call, w io.Writer, f *File, s *Settings) error
}

// A Tensor is a *tensor.Dense[T], a *sparse.COO[T] or a *sparse.Compressed[T].
// A COO may be unsorted and may repeat entries.
type Tensor interface {
	Shape() []int
	DType() tensor.DType
}

// A File is a tensor with what travels beside it. A slice is nil where the file
// does not have it.
type File struct {
	Tensor      Tensor
	RowNames    []string
	ColumnNames []string
	Labels      [][]float64 // a list for each row
	QueryIDs    []int64     // one for each row
	Notes       []string    // what the reader assumed, other than the index base
	Columns     Columns
}

// Check returns an error unless the file's lists fit its tensor.
func (f *File) Check() error {
	shape := f.Tensor.Shape()
	if len(shape) > MaxRank {
		return fault.Errorf(fault.Shape, "the rank %d is above the limit of %d", len(shape), MaxRank)
	}
	for _, list := range []struct {
		name         string
		given        bool
		length, axis int
	}{
		{"row names", f.RowNames != nil, len(f.RowNames), 0},
		{"column names", f.ColumnNames != nil, len(f.ColumnNames), 1},
		{"lists of labels", f.Labels != nil, len(f.Labels), 0},
		{"query ids", f.QueryIDs != nil, len(f.QueryIDs), 0},
	} {
		if list.given && (list.axis >= len(shape) || list.length != shape[list.axis]) {
			return fault.Errorf(fault.Shape, "%d %s do not fit the shape %v", list.length, list.name, shape)
		}
	}
	return nil
}

// WarnOfNames warns where a format without names is given some.
func (f *File) WarnOfNames(format string, s *Settings) {
	if f.RowNames != nil || f.ColumnNames != nil {
		s.Warnf("%s does not keep the names of rows and columns; npz does", format)
	}
}

// WarnOfLabels warns where a format without labels is given some.
func (f *File) WarnOfLabels(format string, s *Settings) {
	if f.Labels != nil || f.QueryIDs != nil {
		s.Warnf("%s does not keep labels and query ids; svm and npz do", format)
	}
}

// Columns says what a file leaves open about its columns, so that a data file
// and a query file can be given the same answer.
type Columns struct {
	// Base is the number that the file gives to its first column.
	Base int
	// BaseGuessed says that Base is 1 only because no 0 appeared, or 0 because
	// one did. Package format then writes the note that says so.
	BaseGuessed bool
	// WidthGuessed says that the width is only that of the last occupied column.
	WidthGuessed bool
	// Numbered says that the columns' ids were taken for indices because all are
	// whole numbers: beside a file whose ids are names, they are names too.
	Numbered bool
}

// Info is what a header says about a file.
type Info struct {
	Shape   []int
	Type    tensor.DType // the type that reading gives
	Layout  string       // "dense", "COO", "CSR" and so on
	Entries int          // as the file stores them
}

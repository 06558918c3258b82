package format

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Tensor is a *[tensor.Dense], a *[sparse.COO] or a *[sparse.Compressed], of
// any element type. [ToMatrix], [ToCOO] and [ToDense] give it a known form and type.
type Tensor interface {
	Shape() []int
	DType() tensor.DType
}

// A File is a tensor with what travels beside it. A slice is nil where the file
// does not have it. Rows and columns are the tensor's first two axes.
type File struct {
	// Tensor has the form nearest to the file's own. A COO may be unsorted and
	// may repeat entries.
	Tensor      Tensor
	RowNames    []string
	ColumnNames []string
	Labels      [][]float64 // a list for each row
	QueryIDs    []int64     // one for each row
	// Notes says, in words for the user, what reading the file had to assume.
	Notes []string

	name    string
	columns codec.Columns
}

// IndexBase returns the number that the first column had in the text that was read, whether that was
// the format's rule, declared, given or guessed. It is 0 for other files.
func (f *File) IndexBase() int { return f.columns.Base }

// ToMatrix returns a file's tensor as a CSR matrix of T. Repeated entries are
// summed, the zeros of a dense tensor are dropped, and a vector becomes one row.
// Values are converted as for [DType]. It copies nothing where the tensor has
// that form and type already.
func ToMatrix[T tensor.Element](ctx context.Context, f *File, opts ...lacuna.Option) (*sparse.Compressed[T], error) {
	return convert[*sparse.Compressed[T], T](call.New(ctx, "format.ToMatrix", opts), f, codec.ToCSR, opts)
}

// ToCOO is [ToMatrix] for a list of entries, of any rank, sorted and without repeats.
func ToCOO[T tensor.Element](ctx context.Context, f *File, opts ...lacuna.Option) (*sparse.COO[T], error) {
	return convert[*sparse.COO[T], T](call.New(ctx, "format.ToCOO", opts), f, codec.ToCOO, opts)
}

// ToDense is [ToMatrix] for a contiguous dense tensor, of any rank.
func ToDense[T tensor.Element](ctx context.Context, f *File, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return convert[*tensor.Dense[T], T](call.New(ctx, "format.ToDense", opts), f, codec.ToDense, opts)
}

type conversion func(call.Call, codec.Tensor, *codec.Settings) (codec.Tensor, error)

func convert[Form Tensor, T tensor.Element](c call.Call, f *File, to conversion, opts []lacuna.Option) (Form, error) {
	t, err := f.convert(c, tensor.DTypeOf[T](), to, codec.NewSettings(opts))
	result, _ := t.(Form)
	return result, err
}

func (f *File) convert(c call.Call, dtype tensor.DType, to conversion, s *codec.Settings) (codec.Tensor, error) {
	if err := f.check(c); err != nil {
		return nil, err
	}
	t, err := codec.Cast(c, f.Tensor, dtype, s)
	if err == nil {
		t, err = to(c, t, s)
	}
	return t, f.wrap(c, err)
}

// emptyRowsPerEntry is how far rows may outnumber entries before their pointers
// are not worth storing, once there are more than fewRows.
const emptyRowsPerEntry, fewRows = 16, 1 << 20

// ToSparse returns the file with its tensor in the plainest sparse form: CSR, or a
// sorted COO where the rank is not 2 or the rows far outnumber the entries.
func (f *File) ToSparse(ctx context.Context, opts ...lacuna.Option) (*File, error) {
	c := call.New(ctx, "format.File.ToSparse", opts)
	if err := f.check(c); err != nil {
		return nil, err
	}
	to := codec.ToCSR
	if info := codec.InfoOf(f.Tensor); len(info.Shape) != 2 ||
		info.Shape[0] > fewRows && info.Shape[0]/emptyRowsPerEntry > info.Entries {
		to = codec.ToCOO
	}
	t, err := to(c, f.Tensor, codec.NewSettings(opts))
	if err != nil {
		return nil, f.wrap(c, err)
	}
	result := *f
	result.Tensor = t
	return &result, nil
}

// Transpose returns the file of a matrix with its rows and columns, and their
// names, exchanged. Labels and query ids belong to rows, and are left out. The
// result may share storage with f.
func (f *File) Transpose(ctx context.Context, opts ...lacuna.Option) (*File, error) {
	c := call.New(ctx, "format.File.Transpose", opts)
	if err := f.check(c); err != nil {
		return nil, err
	}
	t, err := codec.Transpose(c, f.Tensor, codec.NewSettings(opts))
	if err != nil {
		return nil, f.wrap(c, err)
	}
	return &File{Tensor: t, RowNames: f.ColumnNames, ColumnNames: f.RowNames, Notes: f.Notes, name: f.name}, nil
}

// check returns an error unless f has a tensor that its lists fit.
func (f *File) check(c call.Call) error {
	if f == nil || !codec.IsTensor(f.Tensor) {
		return c.Errorf(fault.Invalid, "the File has no *tensor.Dense, *sparse.COO or *sparse.Compressed")
	}
	return f.wrap(c, f.content().Check())
}

func (f *File) content() *codec.File {
	return &codec.File{
		Tensor: f.Tensor, RowNames: f.RowNames, ColumnNames: f.ColumnNames, Labels: f.Labels, QueryIDs: f.QueryIDs,
	}
}

// wrap names the operation on err, and the file where f was read from one.
func (f *File) wrap(c call.Call, err error) error { return c.Wrap(codec.InFile(f.name, err)) }

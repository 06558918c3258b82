// Package npz reads and writes SciPy's file of one sparse array: a zip archive
// of .npy members.
//
// What SciPy has no members for goes in members of Lacuna's own, beside a
// version. A tensor that SciPy cannot represent gets a format name that SciPy
// does not know, so that it is refused there and not misread.
package npz

import (
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// Format is the .npz format.
var Format = codec.Format{
	Name: "npz", Extensions: []string{".npz"},
	Read: read, Describe: describe, List: list, Write: write,
}

// version numbers the meaning of Lacuna's own members.
const version = 1

// Lacuna's own members, and the start of its own format names.
const (
	versionMember     = "lacuna_version"
	batchAxesMember   = "lacuna_batch_axes"
	indexBitsMember   = "lacuna_index_bits"
	rowNamesMember    = "row_names"
	columnNamesMember = "column_names"
	labelsMember      = "labels"
	queryIDsMember    = "query_ids"
	pointersSuffix    = "_indptr" // of the member that cuts another into lists
	ownFormat         = "lacuna-"
)

var layouts = map[string]sparse.Layout{"csr": sparse.CSR, "csc": sparse.CSC, "bsr": sparse.BSR, "bsc": sparse.BSC}

// A head is what the small members say.
type head struct {
	format               string // without ownFormat
	own                  bool
	shape                []int
	batchAxes, indexBits int
}

func (a *archive) head() (h head, err error) {
	if !a.has("format") {
		return h, codec.Malformedf("this is not a sparse matrix from scipy.sparse.save_npz: its members are %s; "+
			"%s reads one as a dense array", codec.Listing(a.names()), a.s.Option("TensorName", nil))
	}
	written, err := a.integer(versionMember)
	if err != nil {
		return h, err
	}
	if written > version {
		return h, fault.Errorf(fault.Unsupported,
			"%s is %d, and this Lacuna reads up to %d: the file needs a newer one", versionMember, written, version)
	}
	format, err := a.get("format")
	if err != nil {
		return h, err
	}
	if len(format.strings) != 1 {
		return h, codec.Malformedf(`the member "format" is not one string`)
	}
	h.format, h.own = strings.CutPrefix(format.strings[0], ownFormat)
	if _, ok := layouts[h.format]; !ok && h.format != "coo" && h.format != "dia" {
		return h, fault.Errorf(fault.Unsupported,
			"the sparse format %.40q is not known: csr, csc, bsr, coo and dia are", format.strings[0])
	}
	if h.shape, err = a.shape(); err != nil {
		return h, err
	}
	if h.batchAxes, err = a.integer(batchAxesMember); err != nil {
		return h, err
	}
	h.indexBits, err = a.integer(indexBitsMember)
	return h, err
}

func (a *archive) shape() ([]int, error) {
	member, err := a.integers("shape", 1)
	if err != nil {
		return nil, err
	}
	if rank := member.values.Len(); rank > codec.MaxRank {
		return nil, codec.Malformedf("the rank %d is above the limit of %d", rank, codec.MaxRank)
	}
	shape := make([]int, member.values.Len())
	for axis := range shape {
		shape[axis] = member.values.Int(axis)
	}
	if slices.ContainsFunc(shape, func(length int) bool { return length < 0 }) {
		return nil, codec.Malformedf("the shape %v has a negative length", shape)
	}
	return shape, nil
}

func list(c call.Call, src *codec.Source, s *codec.Settings) ([]string, error) {
	a, err := open(c, src, s)
	if err != nil {
		return nil, err
	}
	return a.names(), nil
}

// picksMember reports whether the user named a dense member to read.
func (a *archive) picksMember() bool { return a.s.TensorName != "" }

func describe(c call.Call, src *codec.Source, s *codec.Settings) (info codec.Info, err error) {
	a, err := open(c, src, s)
	if err != nil {
		return info, err
	}
	name, h := s.TensorName, head{}
	if !a.picksMember() {
		if h, err = a.head(); err != nil {
			return info, err
		}
		name = "data"
	}
	data, err := a.header(name)
	if err != nil {
		return info, err
	}
	t, err := data.Type()
	if err != nil {
		return info, inMember(name, err)
	}
	if a.picksMember() {
		return codec.DenseInfo(data.Shape, t)
	}
	entryAxes, err := a.entryAxes(h)
	if err != nil {
		return info, err
	}
	info, err = codec.DenseInfo(data.Shape[:len(data.Shape)-min(entryAxes, len(data.Shape))], t)
	info.Shape, info.Layout = h.shape, strings.ToUpper(h.format)
	return info, err
}

// entryAxes returns how many of the last axes of "data" lie within one entry.
func (a *archive) entryAxes(h head) (int, error) {
	if h.format == "coo" && a.has("coords") {
		coords, err := a.header("coords")
		if err != nil || len(coords.Shape) == 0 {
			return 0, err
		}
		return max(len(h.shape)-coords.Shape[0], 0), nil
	}
	axes := max(len(h.shape)-max(h.batchAxes, 0)-2, 0)
	if codec.HasBlocks(layouts[h.format]) {
		axes += 2
	}
	return axes, nil
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	a, err := open(c, src, s)
	if err != nil {
		return nil, err
	}
	f := &codec.File{}
	if a.picksMember() {
		member, err := a.numbers(s.TensorName)
		if err != nil {
			return nil, err
		}
		f.Tensor, err = codec.NewDense(member.shape, member.values)
		return f, err
	}
	h, err := a.head()
	if err != nil {
		return nil, err
	}
	if f.Tensor, err = a.tensor(h); err != nil {
		return nil, err
	}
	return f, a.readExtras(f)
}

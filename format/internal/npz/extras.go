package npz

import (
	"io"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/npy"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Names and labels are lists of unequal length. Like the rows of a CSR matrix
// they lie end to end in one member, with pointers in a second: NumPy's arrays
// of strings would pad every name to the longest.

// readExtras adds the names, labels and query ids to f.
func (a *archive) readExtras(f *codec.File) (err error) {
	if !a.has(versionMember) {
		return nil // Members of these names are then some other program's.
	}
	if f.RowNames, err = a.readNames(rowNamesMember); err != nil {
		return err
	}
	if f.ColumnNames, err = a.readNames(columnNamesMember); err != nil {
		return err
	}
	if a.has(labelsMember) {
		labels, err := readAs[float64](a, labelsMember)
		if err != nil {
			return err
		}
		f.Labels, err = cutLists(a, labelsMember, len(labels), func(lo, hi int) []float64 { return labels[lo:hi:hi] })
		if err != nil {
			return err
		}
	}
	if a.has(queryIDsMember) {
		if f.QueryIDs, err = readAs[int64](a, queryIDsMember); err != nil {
			return err
		}
	}
	return codec.Blame(f.Check())
}

func readAs[T tensor.Element](a *archive, name string) ([]T, error) {
	member, err := a.numbers(name)
	if err != nil {
		return nil, err
	}
	if want := tensor.DTypeOf[T](); member.values.Type != want {
		return nil, codec.Malformedf("the member %q holds %v, not %v", name, member.values.Type, want)
	}
	if member.values.Len() == 0 {
		return []T{}, nil
	}
	return codec.Slice[T](member.values), nil
}

func (a *archive) readNames(name string) ([]string, error) {
	if !a.has(name) {
		return nil, nil
	}
	var text string
	err := a.visit(name, func(h npy.Header, in *packed.Input) error {
		if h.Descr != textDescr {
			return codec.Malformedf("its type is %.40q, not %q", h.Descr, textDescr)
		}
		raw, err := in.Elements(a.c, 1, h.Shape, "the names")
		if err == nil {
			err = a.c.Afford(len(raw), 1)
		}
		if err != nil {
			return err
		}
		text = string(raw)
		return in.End()
	})
	if err != nil {
		return nil, err
	}
	return cutLists(a, name, len(text), func(lo, hi int) string { return text[lo:hi] })
}

// cutLists cuts a member of the given length at its pointers.
func cutLists[List any](a *archive, name string, length int, cut func(lo, hi int) List) ([]List, error) {
	member, err := a.integers(name+pointersSuffix, 1)
	if err != nil {
		return nil, err
	}
	pointers := member.values
	if err := codec.CheckPointers(pointers, length); err != nil {
		return nil, inMember(name+pointersSuffix, err)
	}
	lists, err := call.Make[List](a.c, pointers.Len()-1)
	for i := range lists {
		lists[i] = cut(pointers.Int(i), pointers.Int(i+1))
	}
	return lists, err
}

// textDescr is the type of a member that holds UTF-8.
const textDescr = "|u1"

// extras returns the members for f's names, labels and query ids.
func extras(c call.Call, f *codec.File) (members []member, err error) {
	for i, names := range [][]string{f.RowNames, f.ColumnNames} {
		if names == nil {
			continue
		}
		lists, err := listMembers(c, []string{rowNamesMember, columnNamesMember}[i], textDescr, 1, names,
			func(w io.Writer, name string) error {
				_, err := io.WriteString(w, name)
				return err
			})
		if err != nil {
			return nil, err
		}
		members = append(members, lists...)
	}
	if f.Labels != nil {
		lists, err := listMembers(c, labelsMember, "<f8", 8, f.Labels, func(w io.Writer, labels []float64) error {
			return packed.Write(w, codec.ValuesOf(labels), nil)
		})
		if err != nil {
			return nil, err
		}
		members = append(members, lists...)
	}
	if f.QueryIDs != nil {
		members = append(members, vector(queryIDsMember, codec.ValuesOf(f.QueryIDs)))
	}
	return members, nil
}

func listMembers[List string | []float64](
	c call.Call, name, descr string, size int, lists []List, write func(io.Writer, List) error,
) ([]member, error) {
	pointers, err := call.Make[int64](c, len(lists)+1)
	if err != nil {
		return nil, err
	}
	for i, list := range lists {
		pointers[i+1] = pointers[i] + int64(len(list))
	}
	total := int(pointers[len(lists)])
	joined := member{name, npy.Header{Descr: descr, Shape: []int{total}}, total * size, func(w io.Writer) error {
		for _, list := range lists {
			if err := write(w, list); err != nil {
				return err
			}
		}
		return nil
	}}
	return []member{joined, vector(name+pointersSuffix, codec.ValuesOf(pointers))}, nil
}

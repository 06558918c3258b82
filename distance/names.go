package distance

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// names is those of an index's first rows, and of all its columns or none.
type names struct{ rows, columns indexfile.Strings }

func (n *names) sections() indexfile.Sections {
	all := indexfile.Sections{}
	n.rows.List("rows", all)
	n.columns.List("columns", all)
	return all
}

func (n *names) fit(rows, columns int) bool {
	return n.rows.Len() <= rows && (n.columns.Len() == 0 || n.columns.Len() == columns)
}

func (n *names) verify() (err error) {
	for _, list := range []*indexfile.Strings{&n.rows, &n.columns} {
		for i := 0; i < list.Len() && err == nil; i++ {
			_, err = list.At(i)
		}
	}
	return err
}

// SetNames gives an index on the CPU names, such as ids and tokens, that are saved with it: for its
// first rows, by number, and for all its columns. Either may be nil. They replace those that it had.
func (x *Index[T]) SetNames(rows, columns []string, opts ...lacuna.Option) error {
	c := call.Plain("distance.Index.SetNames", opts)
	return x.withNames(c, func(host storedRows) (err error) {
		var n names
		if n.rows, err = indexfile.NewStrings(c, len(rows), func(i int) string { return rows[i] }); err != nil {
			return err
		}
		if n.columns, err = indexfile.NewStrings(c, len(columns), func(i int) string { return columns[i] }); err != nil {
			return err
		}
		if height, width := x.Dims(); !n.fit(height, width) {
			return fault.Errorf(fault.Shape, "%d and %d names do not fit %d rows and %d columns", len(rows), len(columns), height, width)
		}
		host.Names().Store(&n)
		return nil
	})
}

// RowNames returns the names of some rows, with "" for one that has none. It returns nil if no row has a name.
func (x *Index[T]) RowNames(rows []int, opts ...lacuna.Option) (list []string, err error) {
	c := call.Plain("distance.Index.RowNames", opts)
	err = x.withNames(c, func(host storedRows) error {
		list, err = pickNames(c, &host.Names().Load().rows, len(rows), func(i int) int { return rows[i] })
		return err
	})
	return list, err
}

// ColumnNames returns the names of the columns, or nil.
func (x *Index[T]) ColumnNames(opts ...lacuna.Option) (list []string, err error) {
	c := call.Plain("distance.Index.ColumnNames", opts)
	err = x.withNames(c, func(host storedRows) error {
		columns := &host.Names().Load().columns
		list, err = pickNames(c, columns, columns.Len(), func(i int) int { return i })
		return err
	})
	return list, err
}

func (x *Index[T]) withNames(c call.Call, use func(storedRows) error) error {
	host, err := x.onHost(c)
	if err == nil {
		err = host.Store().Enter(c)
	}
	if err != nil {
		return err
	}
	defer host.Store().Leave()
	return c.Wrap(use(host))
}

func pickNames(c call.Call, all *indexfile.Strings, count int, position func(i int) int) ([]string, error) {
	if all.Len() == 0 {
		return nil, nil
	}
	list, err := call.Make[string](c, count)
	for i := range list {
		if at := position(i); 0 <= at && at < all.Len() {
			name, err := all.At(at)
			if err != nil {
				return nil, err
			}
			list[i] = string(name)
		}
	}
	return list, err
}

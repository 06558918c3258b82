package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, splitCommand) }

// shardNames matches the name of every shard.
const shardNames = "part-*.npz"

func splitCommand(a *app) *cobra.Command {
	var rows int
	cmd := &cobra.Command{
		Use:   "split FILE DIR",
		Short: "Cut a matrix into shards of rows",
		Long: `Write the rows of FILE as DIR/part-00000.npz, DIR/part-00001.npz and so on. The
names sort in row order, and every shard has the width, type and column names of
FILE, and the names and labels of its own rows. Shards are not compressed, since
a search reads each of them many times.

DIR is made if it is missing, and must not hold shards already. The shards get
their names once all are written, so after an error none is left.`,
		Example: "  lacuna split docs.npz shards --rows 100000",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !cmd.Flags().Changed("rows"):
				return usagef("give the size of a shard, as in --rows 100000")
			case rows < 1:
				return usagef("--rows must be at least 1, not %d", rows)
			case args[1] == standard:
				return usagef("shards are written to a folder, not to standard output")
			}
			if err := checkNoShards(args[1]); err != nil {
				return err
			}
			ins, err := a.load(cmd.Context(), args[:1], output{})
			if err != nil {
				return err
			}
			return splitters[ins[0].Tensor.DType()](cmd.Context(), a, ins, args[1], rows)
		},
	}
	cmd.Flags().IntVar(&rows, "rows", 0, "put `N` rows in each shard, and the rest in the last")
	a.files.addInput(cmd, allTypes)
	return cmd
}

// checkNoShards refuses a folder in which old shards would pass for new ones.
func checkNoShards(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if isShard, _ := filepath.Match(shardNames, entry.Name()); isShard {
			return fmt.Errorf("%s already holds shards, such as %s: remove them, or name another folder", folder, entry.Name())
		}
	}
	return nil
}

var splitters = element.Table[func(context.Context, *app, []*input, string, int) error]{
	tensor.Float32: split[float32], tensor.Float64: split[float64],
	tensor.Int32: split[int32], tensor.Int64: split[int64],
	tensor.Complex64: split[complex64], tensor.Complex128: split[complex128],
}

func split[T tensor.Element](ctx context.Context, a *app, ins []*input, folder string, rows int) error {
	m, _, err := matrices[T](ctx, a, ins)
	if err != nil {
		return err
	}
	in, total := ins[0], m.Shape()[0]
	count, warn := max(0, total-1)/rows+1, a.status.note
	err = a.writeShards(ctx, folder, count, func(shard int, w io.Writer, path string) error {
		start := shard * rows
		end := start + min(rows, total-start)
		part, err := m.SliceRows(ctx, start, end-start, a.options()...)
		if err != nil {
			return err
		}
		if shard > 0 {
			warn = func(string) {} // What the format loses has been said.
		}
		return format.Encode(ctx, w, path, &format.File{
			Tensor: part, ColumnNames: in.ColumnNames, RowNames: ofRows(in.RowNames, start, end),
			Labels: ofRows(in.Labels, start, end), QueryIDs: ofRows(in.QueryIDs, start, end),
		}, a.options(format.Warnings(warn), format.Compression("none"))...)
	})
	if err == nil {
		a.status.note(fmt.Sprintf("wrote %s in %s as %s", number.Counted(total, "row", "rows"),
			number.Counted(count, "shard", "shards"), filepath.Join(folder, shardNames)))
	}
	return err
}

// ofRows cuts a list that has an element for each row, or is nil.
func ofRows[E any](list []E, start, end int) []E {
	if list == nil {
		return nil
	}
	return list[start:end]
}

// writeShards has write make each shard. Some shards would pass for a whole
// matrix, so none gets its name before all are written. After an error neither a
// shard is left nor a folder that was made for them.
func (a *app) writeShards(
	ctx context.Context, folder string, count int, write func(shard int, w io.Writer, path string) error,
) (err error) {
	a.writing.Lock()
	defer a.writing.Unlock()
	var shards atomicfile.Batch
	made := missingFolders(folder)
	defer func() {
		if shards.Discard(); err != nil {
			for _, path := range made {
				_ = os.Remove(path) // The first error is the one to tell.
			}
		}
	}()
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	report, digits := a.status.begin("writing"), max(5, len(strconv.Itoa(count-1)))
	var paths []string
	for shard := range count {
		path := filepath.Join(folder, fmt.Sprintf("part-%0*d.npz", digits, shard))
		if err := shards.Write(ctx, path, func(w io.Writer) error { return write(shard, w, path) }); err != nil {
			return err
		}
		if paths = append(paths, path); report != nil {
			report(int64(shard+1), int64(count))
		}
	}
	// The first shard is renamed last, and until then is an empty file that no
	// reader takes. It also keeps out a second split into the same folder.
	first, err := os.OpenFile(paths[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	made = append(paths, made...)
	if err := first.Close(); err != nil {
		return err
	}
	return shards.Commit()
}

// missingFolders returns those on the way to folder, from the innermost out.
func missingFolders(folder string) (missing []string) {
	for folder = filepath.Clean(folder); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, folder)
	}
	return missing
}

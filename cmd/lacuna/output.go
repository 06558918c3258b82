package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
	"github.com/lacuna-sparse/lacuna/internal/io/compress"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// An output is where a result goes. It is settled before the work begins.
type output struct {
	path        string
	format      string // one of format.Formats
	compression string
	tsv         table.Style // how it would be written as TSV
	tookFormat  bool        // whether --format named its format
	// mayReplace is how many of the last inputs are of the output's own kind, so
	// that it may take the place of one.
	mayReplace int
}

func (out output) String() string {
	if out.path == standard {
		return "standard output"
	}
	return out.path
}

var binaryFormats = []string{"npz", "npy", "csr"}

func writtenFormats() []string {
	return slices.DeleteFunc(format.Formats(), func(name string) bool {
		_, err := format.ForWriting(standard, format.As(name))
		return err != nil
	})
}

// tensorOutput settles the format of an output that holds a tensor.
func (a *app) tensorOutput(path string) (output, error) {
	out, as := output{path: path, mayReplace: math.MaxInt}, a.files.to
	if as == "" && isNameless(path) {
		if as, out.tookFormat = a.files.format, true; as == "" {
			return out, namelessOutput(path, writtenFormats())
		}
	}
	return a.settle(out, as)
}

// tableOutput settles the format of an output that is a table, unless its name
// or --to asks for one of the others.
func (a *app) tableOutput(path string, others ...string) (output, error) {
	as := a.files.to
	allowed := append([]string{"tsv", "csv"}, others...)
	if as == "" && isNameless(path) {
		if as = "tsv"; !isPlainText(path) {
			return output{}, namelessOutput(path, allowed)
		}
	}
	out, err := a.settle(output{path: path}, as)
	if err == nil && !slices.Contains(allowed, out.format) {
		err = usagef("this result is written as one of %s, not as %s", strings.Join(allowed, ", "), out.format)
	}
	return out, err
}

func namelessOutput(path string, formats []string) error {
	return usagef("the name %q does not tell the output's format: give --to one of %s", path, strings.Join(formats, ", "))
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

// isPlainText reports that a name promises no format, as one in .xlsx would.
func isPlainText(path string) bool {
	path, _ = compress.Split(path)
	return slices.Contains([]string{"", ".txt", ".out"}, extensionOf(path))
}

func (a *app) settle(out output, as string) (_ output, err error) {
	_, ofFormat := compress.Split(as)
	_, ofName := compress.Split(out.path)
	out.compression, out.tsv = cmp.Or(a.files.compression, ofFormat, ofName), a.tsvStyle(out.path)
	out.format, err = format.ForWriting(out.path, format.As(as), format.Compression(out.compression),
		call.NamerKey.Set(func(string, any) string { return "--to" }))
	if err == nil && a.isShown(out) &&
		(slices.Contains(binaryFormats, out.format) || !compress.IsPlain(out.compression)) {
		return out, errBinaryShown
	}
	return out, asUsage(err)
}

var errBinaryShown = usagef("binary output is not written to a terminal: name a file, or use a pipe")

// isShown reports whether an output goes straight to a terminal.
func (a *app) isShown(out output) bool { return isStandardOutput(out.path) && a.screen.isTerminal() }

// isStandardOutput takes its names for "-", since a socket cannot be opened by them.
func isStandardOutput(path string) bool {
	return slices.Contains([]string{standard, "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}, path)
}

func (out output) isTable() bool { return out.format == "tsv" || out.format == "csv" }

// style returns how the names in a table are written.
func (out output) style() table.Style {
	if out.format == "csv" {
		return table.CSV
	}
	return out.tsv
}

// tsvStyle escapes all control characters for a terminal, most for a pipe, which may lead to one, and none for a file.
func (a *app) tsvStyle(path string) table.Style {
	switch {
	case a.isShown(output{path: path}):
		return table.Printed
	case isStandardOutput(path) && !modeOf(a.stdout).IsRegular() || isDevice(path):
		return table.Piped
	}
	return table.Saved
}

func (a *app) writeOptions(out output) []lacuna.Option {
	return []lacuna.Option{format.As(out.format), format.Compression(out.compression), format.Warnings(a.status.note)}
}

// stream has fill write to standard output, or to a file that is replaced only
// if the whole command goes well.
func (a *app) stream(ctx context.Context, out output, fill func(io.Writer) error) error {
	switch {
	case a.isShown(out):
		a.status.close()
		shown := &harmless{w: a.stdout}
		return cmp.Or(fill(shown), shown.flush())
	case isStandardOutput(out.path):
		if modeOf(a.stdout)&os.ModeNamedPipe != 0 {
			a.status.close() // Its reader may print on the terminal that has the bar.
		}
		return fill(a.stdout)
	}
	if isDevice(out.path) { // A pipe may block for good, and leaves nothing to clean up.
		return atomicfile.Write(ctx, out.path, fill)
	}
	a.writing.Lock()
	defer a.writing.Unlock()
	return a.written.Write(ctx, out.path, fill)
}

// conclude keeps the files of a command that has ended with err only if it
// succeeded, and returns what is left to report.
func (a *app) conclude(ctx context.Context, err error) error {
	a.writing.Lock()
	defer a.writing.Unlock()
	if err = cmp.Or(ctx.Err(), unlessClosedPipe(err)); err != nil {
		a.written.Discard()
		return err
	}
	return a.written.Commit()
}

func unlessClosedPipe(err error) error {
	if isClosedPipe(err) {
		return nil
	}
	return err
}

// try finds out before the work, and not after it, that out cannot be written,
// or that it would destroy one of the inputs.
func (a *app) try(out output, inputs []string) error {
	if out.path == "" || isStandardOutput(out.path) || isDevice(out.path) {
		return nil
	}
	if old, err := os.Stat(out.path); err == nil && !old.IsDir() {
		for _, path := range slices.Concat(inputs[:max(0, len(inputs)-out.mayReplace)], a.files.names) {
			if a.isInput(path, old) {
				return usagef("%s is also an input, which the result would destroy: name another output", out)
			}
		}
	}
	opened := errors.New("opened")
	if err := a.stream(context.Background(), out, func(io.Writer) error { return opened }); !errors.Is(err, opened) {
		return err
	}
	return nil
}

// isInput reports whether reading path is reading the file, by whatever name.
func (a *app) isInput(path string, file fs.FileInfo) bool {
	stat, err := os.Stat(path)
	if path == standard {
		stdin, _ := a.stdin.(*os.File) // A nil file gives an error.
		stat, err = stdin.Stat()
	}
	return err == nil && os.SameFile(stat, file)
}

// isDevice reports whether a path names a device, a pipe or the like.
func isDevice(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && !stat.Mode().IsRegular() && !stat.IsDir()
}

// save writes a file's tensor: dense as .npy, and otherwise sparse.
func (a *app) save(ctx context.Context, out output, f *format.File) error {
	if out.format != "npy" {
		sorted, err := f.ToSparse(ctx, a.stage("sorting")...)
		if err != nil {
			return err
		}
		f.Tensor = sorted.Tensor
		runtime.GC() // Writing then reuses the memory of the form that was read.
	}
	opts := a.stage("writing", a.writeOptions(out)...)
	return a.stream(ctx, out, func(w io.Writer) error { return format.Encode(ctx, w, out.String(), f, opts...) })
}

// print is stream for what the command itself makes, and so must compress.
func (a *app) print(ctx context.Context, out output, fill func(io.Writer) error) error {
	return a.stream(ctx, out, func(w io.Writer) error { return compress.Write(ctx, w, out.compression, fill) })
}

func modeOf(w io.Writer) fs.FileMode {
	file, _ := w.(*os.File) // A nil file gives an error.
	stat, err := file.Stat()
	if err != nil {
		return fs.ModeIrregular
	}
	return stat.Mode()
}

// harmless escapes the control characters that a file format would keep in
// names, but for tabs and line ends.
type harmless struct {
	w    io.Writer
	rest []byte // an unfinished line, which may end inside a character
}

func (h *harmless) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		h.rest = append(h.rest, p[:end]...)
		if err := h.flush(); err != nil {
			return 0, err
		}
	}
	h.rest = append(h.rest, p[end:]...)
	return len(p), nil
}

func (h *harmless) flush() error {
	var safe []byte
	for text := h.rest; len(text) > 0; {
		end := bytes.IndexAny(text, "\t\n")
		if end < 0 {
			safe = append(safe, table.Printable(string(text))...)
			break
		}
		safe = append(append(safe, table.Printable(string(text[:end]))...), text[end])
		text = text[end+1:]
	}
	h.rest = h.rest[:0]
	_, err := h.w.Write(safe)
	return err
}

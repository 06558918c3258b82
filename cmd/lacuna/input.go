package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// standard is the path of standard input and output.
const standard = "-"

// An input is a file that a command reads.
type input struct {
	path string
	as   string // the format, where the path is not to tell it
	*format.File
}

func (in *input) String() string {
	if in.path == standard {
		return "standard input"
	}
	return in.path
}

// blame names the input on an error about its shape or its values.
func (in *input) blame(err error) error {
	if errors.Is(err, lacuna.ErrInvalid) || errors.Is(err, lacuna.ErrShape) {
		return fmt.Errorf("%v: %w", in, fault.Cause(err))
	}
	return err
}

// inputs decides which files --format is for: those whose names do not tell
// their format, or all of them if there are none and the output has not taken it.
// As the last step before the work, it also tries the output.
func (a *app) inputs(paths []string, out output) ([]*input, error) {
	streams := 0
	for _, path := range slices.Concat(paths, a.files.names) {
		if path == standard {
			streams++
		}
	}
	switch {
	case streams > 1:
		return nil, usagef("standard input can be read only once")
	case slices.Contains(paths, standard) && a.files.format == "" && !a.files.graph:
		return nil, usagef("standard input has no name to tell its format: give --format")
	case len(a.files.names) > len(paths):
		return nil, usagef("--names is given %d times, for the inputs %q", len(a.files.names), paths)
	}
	forAll := !out.tookFormat && !slices.ContainsFunc(paths, isNameless)
	ins := make([]*input, len(paths))
	for i, path := range paths {
		if ins[i] = (&input{path: path}); forAll || isNameless(path) {
			ins[i].as = a.files.format
		}
	}
	return ins, a.try(out, paths)
}

func isNameless(path string) bool {
	_, err := format.ForReading(path)
	return err != nil || path == standard
}

func (a *app) readOptions(in *input, more ...lacuna.Option) []lacuna.Option {
	return a.stage("reading", slices.Concat(a.files.reading(), more, []lacuna.Option{format.As(in.as)})...)
}

// read loads an input, and transposes it if the flag says so.
func (a *app) read(ctx context.Context, in *input, more ...lacuna.Option) (err error) {
	if opts := a.readOptions(in, more...); in.path == standard {
		in.File, err = format.Decode(ctx, a.stdin, in.String(), opts...)
	} else {
		in.File, err = format.Read(ctx, in.path, opts...)
	}
	if err == nil && a.files.transpose {
		err = a.transpose(ctx, in)
	}
	return err
}

func (a *app) transpose(ctx context.Context, in *input) (err error) {
	if in.Labels != nil || in.QueryIDs != nil {
		a.status.note(fmt.Sprintf("%v: labels and query ids belong to rows, and are left out of the transpose", in))
	}
	in.File, err = in.Transpose(ctx, a.stage("transposing")...)
	return err
}

// load reads one file, or two whose columns are to mean the same.
func (a *app) load(ctx context.Context, paths []string, out output) ([]*input, error) {
	ins, err := a.inputs(paths, out)
	if err != nil {
		return nil, err
	}
	switch first, last := ins[0], ins[len(ins)-1]; {
	case first == last:
		err = a.read(ctx, first)
	case first.as == last.as && !a.files.transpose && !slices.Contains(paths, standard):
		first.File, last.File, err = format.ReadPair(ctx, first.path, last.path, a.readOptions(first)...)
	default:
		if err = a.read(ctx, first); err == nil {
			err = a.read(ctx, last)
		}
		if err == nil {
			err = format.Align(ctx, first.File, last.File, a.options()...)
		}
	}
	if err != nil {
		return nil, err
	}
	return ins, a.annotate(ctx, ins)
}

// annotate prints what reading had to assume, and gives the rows their --names.
func (a *app) annotate(ctx context.Context, ins []*input) error {
	for _, in := range ins {
		a.printNotes(in, in.Notes)
	}
	for i, path := range a.files.names {
		if err := a.name(ctx, ins[i], &input{path: path}); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printNotes(in *input, notes []string) {
	for _, note := range notes {
		a.status.note(fmt.Sprintf("%v: %s", in, note))
	}
}

// readStrings loads an input of strings, and prints what reading had to assume.
func (a *app) readStrings(ctx context.Context, in *input, more ...lacuna.Option) (list *format.Strings, err error) {
	opts := a.stage("reading", more...)
	if in.path == standard {
		list, err = format.DecodeStrings(ctx, a.stdin, in.String(), opts...)
	} else {
		list, err = format.ReadStrings(ctx, in.path, opts...)
	}
	if err == nil {
		a.printNotes(in, list.Notes)
	}
	return list, err
}

func (a *app) name(ctx context.Context, in, list *input) error {
	lines, err := a.readStrings(ctx, list, format.As("txt"), format.Encoding(a.files.encoding))
	if err != nil {
		return err
	}
	names, shape := lines.Texts, in.Tensor.Shape()
	if len(shape) == 0 {
		return fmt.Errorf("%v has no rows to name", in)
	}
	if missing := shape[0] - len(names); missing > 0 && missing <= lines.TrailingBlanks {
		names = append(names, make([]string, missing)...)
	}
	if len(names) != shape[0] {
		return fmt.Errorf("%v has %s, but %v has %s",
			list, number.Counted(len(names), "name", "names"), in, number.Counted(shape[0], "row", "rows"))
	}
	in.RowNames = names
	return nil
}

// areSingle reports whether distances among the inputs are computed in float32.
func areSingle(ins []*input) bool {
	return !slices.ContainsFunc(ins, func(in *input) bool { return in.Tensor.DType() != tensor.Float32 })
}

// matrices returns the first and the last input as matrices on the device, and lets go of the
// forms in which they were read. For one input it returns the same one twice.
func matrices[T tensor.Element](ctx context.Context, a *app, ins []*input) (first, last *sparse.Compressed[T], err error) {
	for i, in := range ins {
		if last, err = format.ToMatrix[T](ctx, in.File, a.stage("sorting")...); err != nil {
			return nil, nil, err
		}
		if len(in.Tensor.Shape()) != 2 {
			in.RowNames = nil // They were those of a vector's elements.
		}
		if last, err = bring(&a.place, last); err != nil {
			return nil, nil, err
		}
		if in.Tensor = last; i == 0 {
			first = last
		}
	}
	return first, last, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/number"
	"github.com/lacuna-sparse/lacuna/internal/textio"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// readSide reads B or a guess. Beside the formats, that may be text with one
// number a line, as solve prints it.
func readSide(ctx context.Context, a *app, in *input) error {
	failure := a.read(ctx, in)
	kind, _ := format.ForReading(in.path)
	isText := kind == "" && errors.Is(failure, lacuna.ErrUnsupported) ||
		(kind == "csv" || kind == "tsv") && (failure == nil || errors.Is(failure, lacuna.ErrMalformed))
	if !isText || in.as != "" {
		return failure
	}
	lines, err := a.readStrings(ctx, &input{path: in.path, as: "txt"})
	if err != nil {
		return failure
	}
	if failure == nil {
		return refusePairs(in, lines.Texts)
	}
	parse := vectorIn[float64]
	if a.files.dtype == tensor.Float32.String() {
		parse = vectorIn[float32]
	}
	if in.File, err = parse(lines.Texts); err != nil {
		return fmt.Errorf("%v: %w", in, err)
	}
	if in.File == nil {
		return failure
	}
	return nil
}

const separators = ",;\t"

// refusePairs refuses a table of two columns. As triplets those are the places of
// ones, but as a vector they are most likely a label and a value.
func refusePairs(in *input, lines []string) error {
	for _, line := range lines {
		if len(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators, r) })) > 2 {
			return nil
		}
	}
	return fmt.Errorf("%v has two columns: save one number a line, with a decimal point, or a row, a column and a value", in)
}

// vectorIn passes over blank lines, comments and one header. It returns no file
// for lines that do not then start with a number.
func vectorIn[T tensor.Float](lines []string) (*format.File, error) {
	var (
		values []T
		notes  []string
	)
	for i, line := range lines {
		if line = strings.Trim(strings.TrimRight(line, separators+" "), " \t\""); line == "" || line[0] == '#' {
			continue
		}
		switch value, err := number.Parse[T]([]byte(line)); {
		case err == nil:
			values = append(values, value)
		case values != nil || !errors.Is(err, number.ErrSyntax):
			return nil, fmt.Errorf("line %d: %s %w", i+1, textio.Quote(line), err)
		case notes != nil:
			return nil, nil
		default:
			notes = []string{fmt.Sprintf("line %d, %s, is taken for a header", i+1, textio.Quote(line))}
		}
	}
	if values == nil {
		return nil, nil
	}
	vector, err := tensor.Wrap([]int{len(values)}, values)
	return &format.File{Tensor: vector, Notes: notes}, err
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Glob returns the paths that match a pattern now, as a PCollection of string. A
// pattern that matches nothing is an error.
func Glob(ctx context.Context, s beam.Scope, pattern string) (beam.PCollection, error) {
	paths, err := list(ctx, pattern)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%w: no file matches", lacuna.ErrInvalid)
	}
	if err != nil {
		return beam.PCollection{}, blame(pattern, err)
	}
	return beam.CreateList(s.Scope("lacuna.Glob"), paths), nil
}

// A shard describes a file of rows. Workers pass this on, and never the rows.
type shard struct {
	Path          string
	Checksum      int64 // of the file's bytes
	Rows, Columns int
	Entries       int
	ColumnNames   int64 // a hash of them
	Type          string
	Number, First int // its position among the shards, and its first row's among the rows
}

func (s shard) isSingle() bool { return s.Type == tensor.Float32.String() }

func (s shard) rowNumber(row int) int { return s.First + row }

// survey reads a whole shard, so that damage shows before any search is paid for.
func survey(ctx context.Context, path string) (shard, error) {
	switch name, err := format.ForReading(path); {
	case err != nil || name == "10x": // A local folder passes for one of 10x, which no stream can hold.
		return shard{}, blame(path, fmt.Errorf("%w: a shard is one file whose name tells its format, as in shards/*.npz",
			lacuna.ErrUnsupported))
	case name == "csv" || name == "tsv" || name == "tns": // A wrong count would misnumber all later shards.
		return shard{}, blame(path, fmt.Errorf("%w: %s does not record how many rows a shard has; make shards with lacuna split",
			lacuna.ErrUnsupported, name))
	}
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	file, checksum, err := readFile(ctx, path)
	if err != nil {
		return shard{}, blame(path, err)
	}
	if len(file.Notes) > 0 {
		// Another shard of the same matrix could be guessed otherwise.
		guess, _, _ := strings.Cut(file.Notes[0], "; ") // The rest names an option that a job cannot give.
		return shard{}, blame(path, fmt.Errorf("%w: a shard may leave nothing to be guessed, but %s; make shards with lacuna split",
			lacuna.ErrMalformed, guess))
	}
	names := fnv.New64a()
	for _, name := range file.ColumnNames {
		fmt.Fprintf(names, "%q", name)
	}
	s := shard{Path: path, Checksum: checksum, ColumnNames: int64(names.Sum64()), Type: file.Tensor.DType().String()}
	if s.isSingle() {
		err = measure[float32](ctx, file, &s)
	} else {
		err = measure[float64](ctx, file, &s)
	}
	return s, blame(path, err)
}

func measure[T tensor.Float](ctx context.Context, file *format.File, s *shard) error {
	m, err := format.ToMatrix[T](ctx, file)
	if err != nil {
		return err
	}
	s.Rows, s.Columns = m.Dims()
	s.Entries = m.NNZ()
	return nil
}

// load reads the rows that the survey saw.
func load[T tensor.Float](ctx context.Context, s shard) (*sparse.Compressed[T], error) {
	file, checksum, err := readFile(ctx, s.Path)
	if err != nil {
		return nil, blame(s.Path, err)
	}
	if checksum != s.Checksum {
		return nil, blame(s.Path, errors.New("the file has changed since the job began"))
	}
	m, err := format.ToMatrix[T](ctx, file)
	return m, blame(s.Path, err)
}

// indexOf returns the rows of a span, and their index.
func indexOf[T tensor.Float](ctx context.Context, s span, metric distance.Metric) (*sparse.Compressed[T], *distance.Index[T], error) {
	parts := make([]*sparse.Compressed[T], len(s))
	var err error
	for i := 0; i < len(s) && err == nil; i++ {
		parts[i], err = load[T](ctx, s[i])
	}
	if err != nil {
		return nil, nil, err
	}
	data := parts[0]
	if len(parts) > 1 {
		if data, err = sparse.ConcatRows(ctx, parts); err != nil {
			return nil, nil, blame(s[0].Path, err)
		}
	}
	index, err := distance.NewIndex(ctx, data, metric)
	if err != nil && len(s) > 1 { // The error should name the shard, and its own row.
		for i := range s {
			if _, _, err := indexOf[T](ctx, s[i:i+1], metric); err != nil {
				return nil, nil, err
			}
		}
	}
	return data, index, blame(s[0].Path, err)
}

func readFile(ctx context.Context, path string) (file *format.File, checksum int64, err error) {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return nil, 0, err
	}
	defer fs.Close()
	r, err := fs.OpenRead(ctx, forBeam(path))
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	sum := crc32.NewIEEE()
	if file, err = format.Decode(ctx, io.TeeReader(r, sum), path); err != nil {
		return nil, 0, err
	}
	_, err = io.Copy(sum, r) // How far a decoder reads ahead must not matter.
	return file, int64(sum.Sum32()), err
}

// Package tenx reads the folders of 10x Genomics' Cell Ranger: a Matrix Market
// file of features × cells, with a list of each.
package tenx

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/format/internal/mtx"
	"github.com/lacuna-sparse/lacuna/internal/io/compress"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Format is the 10x folder. Its path may also be that of one sample's matrix.
var Format = &codec.Format{Name: "10x", ReadFolder: read, DescribeFolder: describe}

// A sample holds the paths of three files whose names have one prefix.
type sample struct{ matrix, features, barcodes string }

// plainName returns a file's name in lower case, and without compression.
func plainName(name string) string {
	name, _ = compress.Split(strings.ToLower(name))
	return name
}

const matrixName = "matrix.mtx"

func find(path string, s *codec.Settings) (sample, error) {
	folder, chosen := path, ""
	if stat, err := os.Stat(path); err == nil && !stat.IsDir() {
		folder, chosen = filepath.Dir(path), filepath.Base(path)
	}
	listing, err := os.ReadDir(folder)
	if err != nil {
		return sample{}, err
	}
	paths := map[string]string{} // by plain name
	var matrices, folders []string
	for _, entry := range listing {
		name, plain := entry.Name(), plainName(entry.Name())
		switch {
		case strings.HasPrefix(name, "."): // such as the ._ twins that macOS leaves
		case entry.IsDir():
			folders = append(folders, name)
		case chosen != "" && name != chosen && strings.HasSuffix(plain, matrixName):
		case paths[plain] == "": // An unpacked file sorts before its archive.
			if paths[plain] = filepath.Join(folder, name); strings.HasSuffix(plain, matrixName) {
				matrices = append(matrices, name)
			}
		}
	}
	switch {
	case len(matrices) > 1:
		return sample{}, textio.Errorf("the folder holds %d samples, %q; give the path of one of these with %s",
			len(matrices), matrices, s.Option("As", "10x"))
	case len(matrices) == 0 && len(folders) > 0 && chosen == "":
		return sample{}, textio.Errorf("the folder has no %s; perhaps one of its folders has: %q", matrixName, folders)
	case len(matrices) == 0:
		return sample{}, textio.Errorf("there is no %s, which a 10x folder has", matrixName)
	}
	prefix := strings.TrimSuffix(plainName(matrices[0]), matrixName)
	found := sample{paths[prefix+matrixName], paths[prefix+"features.tsv"], paths[prefix+"barcodes.tsv"]}
	if found.features == "" {
		found.features = paths[prefix+"genes.tsv"]
	}
	switch {
	case found.features == "":
		return sample{}, textio.Errorf("there is no %q or %q beside %q", prefix+"features.tsv", prefix+"genes.tsv", matrices[0])
	case found.barcodes == "":
		return sample{}, textio.Errorf("there is no %q beside %q", prefix+"barcodes.tsv", matrices[0])
	}
	return found, nil
}

// visit runs a reader on one file of the folder.
func visit[R any](
	c call.Call, path string, s *codec.Settings, read func(call.Call, *codec.Source, *codec.Settings) (R, error),
) (result R, err error) {
	src, err := codec.Open(c, path, false)
	if err == nil {
		defer src.Close()
		result, err = read(c, src, s)
	}
	return result, codec.InFile(path, err)
}

func describe(c call.Call, path string, s *codec.Settings) (codec.Info, error) {
	files, err := find(path, s)
	if err != nil {
		return codec.Info{}, err
	}
	info, err := visit(c, files.matrix, s, mtx.Format.Describe)
	slices.Reverse(info.Shape)
	return info, err
}

func read(c call.Call, path string, s *codec.Settings) (*codec.File, error) {
	files, err := find(path, s)
	if err != nil {
		return nil, err
	}
	barcodes, err := visit(c, files.barcodes, s, readIDs)
	if err != nil {
		return nil, err
	}
	features, err := visit(c, files.features, s, readFeatures)
	if err != nil {
		return nil, err
	}
	f, err := visit(c, files.matrix, s, mtx.Format.Read)
	if err != nil {
		return nil, err
	}
	if shape := f.Tensor.Shape(); !slices.Equal(shape, []int{len(features.names), len(barcodes.names)}) {
		return nil, textio.Errorf("%q has the shape %v, but the lists beside it have %d features and %d barcodes",
			filepath.Base(files.matrix), shape, len(features.names), len(barcodes.names))
	}
	t, err := codec.Transpose(c, f.Tensor, s)
	return &codec.File{
		Tensor: t, RowNames: barcodes.names, ColumnNames: features.names, Notes: slices.Concat(barcodes.notes, features.notes, f.Notes),
	}, err
}

// A list holds one field of each row of a file.
type list struct{ names, notes []string }

// readIDs reads the first field, which unlike a gene's symbol is unique.
func readIDs(c call.Call, src *codec.Source, s *codec.Settings) (list, error) {
	return readList(c, src, 0, s)
}

func readFeatures(c call.Call, src *codec.Source, s *codec.Settings) (list, error) {
	if !s.GeneSymbols {
		return readIDs(c, src, s)
	}
	l, err := readList(c, src, 1, s)
	makeUnique(l.names)
	return l, err
}

// readList takes the first field where a row lacks the wanted one.
func readList(c call.Call, src *codec.Source, field int, s *codec.Settings) (list, error) {
	l := list{names: []string{}}
	rows, err := entries.OpenTable(c, src, table.Dialect{Usual: '\t'}, s)
	if err != nil {
		return l, err
	}
	switch mark := rows.Delimiter(); {
	case mark == '\t' || s.Delimiter != "":
	case (mark == ',' || mark == ';') && isEven(rows):
		l.notes = []string{fmt.Sprintf("the names in %q are taken to end at the first %q; %s says otherwise",
			filepath.Base(src.Name), string(mark), s.Option("Delimiter", nil))}
	default: // A list of one field, with marks in its names
		rows.SetDelimiter('\t')
	}
	for rows.Next() {
		row := rows.Row()
		name := row.Cell(0)
		if len(row.Cell(field)) > 0 {
			name = row.Cell(field)
		}
		err := entries.AppendName(c, &l.names, name, s)
		if bytes.HasPrefix(name, []byte(`"`)) && bytes.Contains(name, []byte(`" "`)) { // as R writes a table
			err = textio.Errorf("%s looks like several fields: give %s", textio.Quote(name), s.Option("Delimiter", " "))
		}
		if err != nil {
			return l, textio.OnLine(row.Line, err)
		}
	}
	return l, rows.Err()
}

// makeUnique numbers the repeats of a name, as Scanpy does.
func makeUnique(names []string) {
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, name := range names {
		taken[name] = true
	}
	for i, name := range names {
		if repeats[name] == 0 {
			repeats[name] = 1
			continue
		}
		for ; taken[names[i]]; repeats[name]++ {
			names[i] = fmt.Sprintf("%s-%d", name, repeats[name])
		}
		taken[names[i]] = true
	}
}

// isEven reports whether the first rows all have several cells, and equally many.
func isEven(rows *table.Reader) bool {
	head, width := rows.Head()
	return width > 1 && !slices.ContainsFunc(head, func(row table.Row) bool { return len(row.Cells) != width })
}

package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/text"
)

// documentFlags say how index and search read their input, which is text or vectors.
type documentFlags struct {
	id, sheet string
	columns   []string

	textOnly, vectorOnly []string // the names of the flags that are for one kind of input alone
}

// The columns that are taken where no flag names one.
var usualIDs, usualTexts = []string{"_id", "id"}, []string{"title", "text", "contents"}

func (f *documentFlags) add(cmd *cobra.Command, a *app) {
	f.textOnly = flagsDeclaredBy(cmd, f.addText)
	vectors := flagsDeclaredBy(cmd, func(cmd *cobra.Command) {
		cmd.Flags().StringArrayVar(&a.files.names, "names", nil, "vectors: their ids are the lines of `FILE`")
		a.files.addInput(cmd, floatTypes)
	})
	tables := flagsDeclaredBy(new(cobra.Command), new(tableFlags).add)
	f.vectorOnly = slices.DeleteFunc(vectors, func(name string) bool { return slices.Contains(tables, name) })
	cmd.PreRunE = nil // What the flags may be depends on the index.
	cmd.Flags().Lookup("format").Usage = "read `FORMAT`, whatever the input's name. For text:\n" +
		strings.Join(format.TableFormats(), ", ") + "; for vectors:\n" + strings.Join(format.Formats(), ", ")
}

func (f *documentFlags) addText(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.id, "id", "", "the column `NAME` of the ids (default "+strings.Join(usualIDs, " or ")+", if there is one)")
	flags.StringArrayVarP(&f.columns, "column", "c", nil,
		"the column `NAME` of the text; give it again to join several\n(default "+strings.Join(usualTexts, ", ")+")")
	flags.StringVar(&f.sheet, "sheet", "", "read the sheet `NAME` of a workbook")
}

func (f *documentFlags) check(cmd *cobra.Command, a *app, isText bool, source string) error {
	others, kind := f.textOnly, "vectors"
	if isText {
		others, kind = f.vectorOnly, "text"
	}
	if i := slices.IndexFunc(others, cmd.Flags().Changed); i >= 0 {
		return usagef("--%s does not apply to an index of %s", others[i], kind)
	}
	if indexfile.IsIndex(source) {
		return usagef("%s is an index, where documents or queries belong", source)
	}
	if !isText {
		return a.files.check(cmd, floatTypes)
	}
	if name, err := format.ForReading(source); err == nil && a.files.format == "" && format.TableFormatOf(source) == "" &&
		!isPlainText(source) && !isFolder(source) {
		return usagef("%s is named like a matrix in %s, which an index takes only if it is made with --metric", source, name)
	}
	return f.table(a).check(cmd.Context(), []string{source})
}

func (f *documentFlags) table(a *app) *tableFlags {
	return &tableFlags{
		format: a.files.format, quoting: a.files.quoting,
		encodings: perInput{a.files.encoding}, delimiters: perInput{a.files.delimiter}, sheets: perInput{f.sheet},
	}
}

func isFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}

// documents is an open table of documents or queries.
type documents struct {
	*format.Table
	id    int // or -1, where rows are numbered
	texts []int
	first int // the number of row 0
}

func (f *documentFlags) open(ctx context.Context, a *app, label, path string) (*documents, error) {
	table, err := a.openTable(ctx, label, f.table(a), []string{path}, 0, append([]string{f.id}, f.columns...)...)
	if err != nil {
		return nil, err
	}
	d := &documents{Table: table, id: -1}
	ids, texts := []string{f.id}, f.columns
	if f.id == "" {
		ids = d.having(usualIDs)
	}
	if texts == nil {
		texts = d.having(usualTexts)
	}
	if len(ids) > 0 {
		d.id, err = table.Column(ids[0])
	}
	if texts == nil {
		texts = []string{d.besideID()}
	}
	for i := 0; i < len(texts) && err == nil; i++ {
		var column int
		column, err = table.Column(texts[i])
		d.texts = append(d.texts, column)
	}
	if err != nil {
		table.Close()
		return nil, err
	}
	if used := len(texts) + min(1, len(ids)); f.columns == nil && used < len(table.Columns()) {
		a.status.note(fmt.Sprintf("%v: the text is taken from %s; --column names others", &input{path: path}, someOf(texts)))
	}
	return d, nil
}

// having returns those of some columns that the table has.
func (d *documents) having(names []string) (found []string) {
	for _, name := range names {
		if _, err := d.Column(name); err == nil {
			found = append(found, name)
		}
	}
	return found
}

// besideID returns the one column that is not the id's, or else "", which stands for the only column.
func (d *documents) besideID() string {
	// SPLADE's column "vector" is no text.
	if columns := d.Columns(); d.id >= 0 && len(columns) == 2 && columns[1-d.id] != "vector" {
		return columns[1-d.id]
	}
	return ""
}

// distinct is all, with an error for an id that is repeated. An index finds that itself, in less memory.
func (d *documents) distinct(yield func(text.Document, error) bool) {
	seen := map[string]bool{}
	d.all(func(doc text.Document, err error) bool {
		if d.id >= 0 && err == nil {
			if seen[doc.ID] {
				err = d.Errorf("an earlier query has the same id, %.80q", doc.ID)
			}
			seen[doc.ID] = true
		}
		return yield(doc, err)
	})
}

func (d *documents) all(yield func(text.Document, error) bool) {
	for d.Next() {
		doc := text.Document{Text: d.Cell(d.texts[0])}
		for _, column := range d.texts[1:] {
			doc.Text += "\n" + d.Cell(column)
		}
		if d.id < 0 {
			doc.ID = strconv.Itoa(d.first + d.Row())
		} else if doc.ID = d.Cell(d.id); doc.ID == "" {
			yield(doc, d.Errorf("the id is missing"))
			return
		}
		if !yield(doc, nil) {
			return
		}
	}
	if err := d.Err(); err != nil {
		yield(text.Document{}, err)
	}
}

// put puts the documents of a table or a folder into an index, and returns their number. Those
// without ids get numbers that neither the index nor the deleted documents have.
func (f *documentFlags) put(ctx context.Context, a *app, source string, index *text.Index, deleted []string) (count int, err error) {
	counted := func(docs iter.Seq2[text.Document, error]) iter.Seq2[text.Document, error] {
		return func(yield func(text.Document, error) bool) {
			docs(func(doc text.Document, err error) bool {
				count++
				return yield(doc, err)
			})
		}
	}
	if isFolder(source) {
		if f.id != "" || f.columns != nil || f.sheet != "" || a.files.format != "" && a.files.format != "txt" {
			return 0, usagef("in a folder each file is one document, so --id, --column, --sheet and --format do not apply")
		}
		err = index.PutFrom(ctx, counted(a.filesIn(ctx, source)), a.options()...)
		return count, err
	}
	d, err := f.open(ctx, a, "indexing", source)
	if err != nil {
		return 0, err
	}
	defer d.Close()
	if source == standard && a.files.format == "" && f.id == "" && f.columns == nil {
		a.status.note("standard input is read as one document a line; for a table, give --format")
	}
	if d.id < 0 && index.Len()+len(deleted) > 0 {
		ids, err := index.IDs(ctx, a.options()...)
		if err != nil {
			return 0, err
		}
		d.first = numberAfter(append(ids, deleted...))
		a.status.note(fmt.Sprintf("%v has no ids, so its documents are added, and numbered from %d", &input{path: source}, d.first))
	}
	if err = index.PutFrom(ctx, counted(d.all), a.options()...); errors.Is(err, lacuna.ErrInvalid) { // The last id is repeated.
		err = d.Errorf("%s", fault.Cause(err).Error())
	}
	return count, err
}

// numberAfter returns the least whole number that is above all that are among some ids.
func numberAfter(ids []string) (next int) {
	const bits = 62 // which leaves room to count on
	for _, id := range ids {
		if n, err := strconv.ParseUint(id, 10, bits); err == nil {
			next = max(next, int(n)+1)
		}
	}
	return next
}

// listFiles returns the paths, from a root on, of what is not hidden in a folder and below. Root and folder
// end in a separator, or are empty. Unlike io/fs, it takes names that are not UTF-8.
func listFiles(root, folder string) (files, linkedFolders []string, err error) {
	entries, err := os.ReadDir(root + folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		switch path := folder + entries[i].Name(); {
		case strings.HasPrefix(entries[i].Name(), "."):
		case entries[i].IsDir():
			var below, linked []string
			below, linked, err = listFiles(root, path+"/")
			files, linkedFolders = append(files, below...), append(linkedFolders, linked...)
		case !entries[i].Type().IsRegular() && isFolder(root+path):
			linkedFolders = append(linkedFolders, path)
		default:
			files = append(files, path)
		}
	}
	return files, linkedFolders, err
}

// filesIn yields the files in a folder and below, but for hidden ones and those that are not text.
func (a *app) filesIn(ctx context.Context, folder string) iter.Seq2[text.Document, error] {
	return func(yield func(text.Document, error) bool) {
		var skipped []string
		within := strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator) // Cleaning "link/.." would name another.
		paths, links, err := listFiles(within, "")
		if len(links) > 0 {
			a.status.note(fmt.Sprintf("%s: links to folders are not followed: %s", folder, someOf(links)))
		}
		progress := a.status.begin("indexing")
		for i := 0; i < len(paths) && err == nil; i++ {
			if progress != nil {
				progress(int64(i), int64(len(paths)))
			}
			var lines *format.Strings
			path := within + filepath.FromSlash(paths[i])
			if stat, failure := os.Stat(path); failure == nil && stat.Mode().IsRegular() {
				lines, err = format.ReadStrings(ctx, path, a.options(format.As("txt"), format.Encoding(a.files.encoding))...)
			}
			if lines == nil && (err == nil || errors.Is(err, lacuna.ErrMalformed) || errors.Is(err, lacuna.ErrUnsupported)) {
				skipped, err = append(skipped, paths[i]), nil
			} else if err == nil && !yield(text.Document{ID: paths[i], Text: strings.Join(lines.Texts, "\n")}, nil) {
				return
			}
		}
		if err != nil {
			yield(text.Document{}, err)
		} else if len(skipped) > 0 {
			a.status.note(fmt.Sprintf("%s: %s left out for holding no text, or text that needs --encoding: %s",
				folder, number.Counted(len(skipped), "file is", "files are"), someOf(skipped)))
		}
	}
}

package cluster

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/lacuna-sparse/lacuna"
)

const (
	markerName  = "_SUCCESS"
	partGlob    = "neighbors-*.tsv"
	draftPrefix = "_lacuna-draft-"
)

// Write saves a PCollection of [Block] in a folder: for each shard of the queries
// a table of query, neighbor and distance, named neighbors-00000.tsv and so on.
// Last of all it writes the marker _SUCCESS, which lists the tables in order, if
// it has been given every block of the search.
//
// A folder that has the marker is refused, with an error that matches
// [fs.ErrExist]. In one that lacks it, what an earlier job left is replaced.
// Write makes and removes a file there at once, so that a folder that cannot be
// written is refused before the search is paid for.
func Write(ctx context.Context, s beam.Scope, folder string, blocks beam.PCollection) error {
	complete, err := IsComplete(ctx, folder)
	if err != nil {
		return err
	}
	if complete {
		return blame(join(folder, markerName), fmt.Errorf("%w: remove it to replace that output, or name another folder", fs.ErrExist))
	}
	if err := tryWriting(ctx, folder); err != nil {
		return blame(folder, err)
	}
	s = s.Scope("lacuna.Write")
	parts := beam.ParDo(s, &writeFn{Folder: folder}, beam.GroupByKey(s, beam.ParDo(s, byShard, blocks)))
	beam.ParDo0(s, &commitFn{Folder: folder}, beam.Impulse(s), beam.SideInput{Input: parts})
	return nil
}

// IsComplete reports whether a folder has the marker that [Write] ends with.
// Until it has, its tables do not count.
func IsComplete(ctx context.Context, folder string) (bool, error) {
	// Beam lists files only by globs, and has no escape that all file systems share.
	if folder == "" || strings.ContainsAny(filepath.ToSlash(folder), `*?[\`) {
		return false, fmt.Errorf("cluster: %w: the output must be a folder without *, ?, [ or a glob's escapes, not %q",
			lacuna.ErrInvalid, folder)
	}
	markers, err := list(ctx, join(folder, markerName))
	return len(markers) > 0, blame(folder, err)
}

func byShard(b Block) (int, Block) { return b.Shard, b }

// A part is a table that has been written.
type part struct {
	Shard, Queries, Neighbors int
	Share                     share
}

func (p part) name() string { return fmt.Sprintf("neighbors-%05d.tsv", p.Shard) }

func isPartName(name string) bool {
	var p part
	_, err := fmt.Sscanf(name, "neighbors-%d.tsv", &p.Shard)
	return err == nil && p.name() == name
}

// writeFn writes the blocks of one shard.
type writeFn struct {
	Folder string
}

func (f *writeFn) ProcessElement(ctx context.Context, shard int, allBlocks func(*Block) bool) (part, error) {
	blocks, p := collect(allBlocks), part{Shard: shard}
	slices.SortFunc(blocks, func(a, b Block) int { return cmp.Compare(a.First, b.First) })
	err := replace(ctx, f.Folder, p.name(), func(w io.Writer) error {
		text := []byte("query\tneighbor\tdistance\n")
		for _, b := range blocks {
			p.Queries, p.Neighbors = p.Queries+len(b.Lists), p.Neighbors+total(b.Lists)
			p.Share, text = p.Share.plus(b.share), b.appendText(text)
			if _, err := w.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
		return nil
	})
	return p, blame(join(f.Folder, p.name()), err)
}

func (b Block) appendText(text []byte) []byte {
	bits := 64
	if b.single {
		bits = 32
	}
	for i, list := range b.Lists {
		for _, n := range list {
			text = append(strconv.AppendInt(text, int64(b.First+i), 10), '\t')
			text = append(strconv.AppendInt(text, int64(n.Row), 10), '\t')
			text = append(appendDistance(text, n.Distance, bits), '\n')
		}
	}
	return text
}

// appendDistance spells a number as lacuna knn does: a whole one below 10^15 in
// full, and any other in its shortest digits.
func appendDistance(text []byte, d float64, bits int) []byte {
	size, leastPlain := math.Abs(d), 1e-4
	if bits == 32 {
		leastPlain = float64(float32(leastPlain))
	}
	switch {
	case math.IsInf(d, 1):
		return append(text, "inf"...)
	case math.IsInf(d, -1):
		return append(text, "-inf"...)
	case size < 1e15 && d == math.Trunc(d):
		return strconv.AppendFloat(text, d, 'f', -1, 64)
	case size < 1e15 && size >= leastPlain:
		return strconv.AppendFloat(text, d, 'f', -1, bits)
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(d, 'e', -1, bits), "e")
	power, _ := strconv.Atoi(exponent) // It drops a plus sign and a leading zero.
	return fmt.Appendf(text, "%se%d", digits, power)
}

// commitFn writes the marker. Its side input holds it back until every table stands.
type commitFn struct {
	Folder string
}

func (f *commitFn) ProcessElement(ctx context.Context, _ []byte, allParts func(*part) bool) error {
	parts, all := collect(allParts), share{}
	for _, p := range parts {
		all = all.plus(p.Share)
	}
	if len(parts) == 0 || all.Done != all.Whole {
		// An error here could hide that of the task that failed.
		log.Errorf(ctx, "cluster: %s gets no %s, since part of the search is missing", f.Folder, markerName)
		return nil
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.Shard, b.Shard) })
	if err := f.sweep(ctx, parts); err != nil {
		return blame(f.Folder, err)
	}
	return blame(join(f.Folder, markerName), replace(ctx, f.Folder, markerName, func(w io.Writer) error {
		table := bufio.NewWriter(w)
		fmt.Fprintln(table, "file\tqueries\tneighbors")
		for _, p := range parts {
			fmt.Fprintf(table, "%s\t%d\t%d\n", p.name(), p.Queries, p.Neighbors)
		}
		return table.Flush()
	}))
}

// sweep removes the drafts of failed attempts, and the tables of an earlier job
// that had more shards.
func (f *commitFn) sweep(ctx context.Context, parts []part) error {
	current := make(map[string]bool, len(parts))
	for _, p := range parts {
		current[p.name()] = true
	}
	for _, glob := range []string{partGlob, draftPrefix + "*"} {
		paths, err := list(ctx, join(f.Folder, glob))
		if err != nil {
			return err
		}
		for _, path := range paths {
			if name := filepath.Base(path); current[name] || glob == partGlob && !isPartName(name) {
				continue
			}
			if err := remove(ctx, path); err != nil {
				return err
			}
		}
	}
	return nil
}

package cluster

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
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
	for _, b := range blocks {
		p.Queries, p.Neighbors, p.Share = p.Queries+len(b.Lists), p.Neighbors+total(b.Lists), p.Share.plus(b.share)
	}
	err := replace(ctx, f.Folder, p.name(), func(w io.Writer) error { return writeTable(w, blocks) })
	return p, blame(join(f.Folder, p.name()), err)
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

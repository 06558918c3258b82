package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A task is the search of one data shard for the rows of one query shard.
type task struct {
	Data, Queries shard
	Self          bool // The two are one shard, and no row is its own neighbour.
	Whole         int  // the work of all tasks; see share
}

// planFn checks that the shards fit each other, and emits a task for each pair.
type planFn struct {
	Self bool
}

func (f *planFn) ProcessElement(
	ctx context.Context, _ []byte, allData, allQueries func(*shard) bool, dataPaths, queryPaths func(*string) bool, emit func(task),
) error {
	data, queries := collect(allData), collect(allQueries)
	if len(data) < len(collect(dataPaths)) || len(queries) < len(collect(queryPaths)) {
		return nil // A survey has failed the job, and its error names the cause.
	}
	if len(data) == 0 || len(queries) == 0 {
		return errors.New("cluster: a search needs at least one shard of data and one of queries")
	}
	if err := numberShards(data, &data[0]); err != nil {
		return err
	}
	if err := numberShards(queries, &data[0]); err != nil {
		return err
	}
	last := queries[len(queries)-1]
	whole := len(data) * (len(queries) + last.First + last.Rows)
	pairsTotal.Inc(ctx, int64(len(data)*len(queries)))
	// Tasks with the same queries stay together, so that a worker can merge their lists.
	for _, q := range queries {
		for _, d := range data {
			emit(task{Data: d, Queries: q, Self: f.Self && d.Number == q.Number, Whole: whole})
		}
	}
	return nil
}

// numberShards sorts shards by path, numbers their rows, and holds each against a
// model, which may be the first of them.
func numberShards(shards []shard, model *shard) error {
	slices.SortFunc(shards, func(a, b shard) int { return strings.Compare(a.Path, b.Path) })
	rows := 0
	for i, s := range shards {
		switch {
		case i > 0 && s.Path == shards[i-1].Path:
			return blame(s.Path, errors.New("the shard is given twice"))
		case s.Columns != model.Columns:
			return blame(s.Path, fmt.Errorf("it has %d columns, but %s has %d", s.Columns, model.Path, model.Columns))
		case s.Type != model.Type:
			return blame(s.Path, fmt.Errorf("it holds %s, but %s holds %s", s.Type, model.Path, model.Type))
		case s.ColumnNames != model.ColumnNames:
			return blame(s.Path, fmt.Errorf("its columns are not named as in %s", model.Path))
		}
		shards[i].Number, shards[i].First = i, rows
		rows += s.Rows
	}
	return nil
}

// collect drains one of Beam's iterators.
func collect[E any](next func(*E) bool) (all []E) {
	for {
		var element E
		if !next(&element) {
			return all
		}
		all = append(all, element)
	}
}

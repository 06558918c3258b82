package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A task is the search of a tour's data shard for the rows of one query shard.
type task struct {
	Queries shard
	Self    bool // The two are one shard, and no row is its own neighbour.
	Mirror  bool // It also finds the data's neighbours among the queries.
}

// A tour is tasks on one data shard. It is a single element to Beam, so no runner
// parts them, and they share an index.
type tour struct {
	Data  shard
	Tasks []task
	Whole int // the work of all tours; see share
}

// tasksPerIndex is enough tasks to make little of building their index.
const tasksPerIndex = 8

// planFn checks that the shards fit each other, and emits the tours.
type planFn struct {
	Self   bool
	Mirror bool // Each pair of shards is one task, and not two.
}

func (f *planFn) ProcessElement(
	ctx context.Context, _ []byte, allData, allQueries func(*shard) bool, dataPaths, queryPaths func(*string) bool, emit func(tour),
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
	for _, t := range f.tours(data, queries) {
		pairsTotal.Inc(ctx, int64(len(t.Tasks)))
		emit(t)
	}
	return nil
}

// tours gives each data shard one tour, unless the query shards are so many more
// that this would leave workers idle.
func (f *planFn) tours(data, queries []shard) (all []tour) {
	last := queries[len(queries)-1]
	whole := len(data) * (len(queries) + last.First + last.Rows)
	for _, d := range data {
		var tasks []task
		for _, q := range queries {
			self := f.Self && d.Number == q.Number
			if self || !f.Mirror || hosts(d.Number, q.Number, len(data)) {
				tasks = append(tasks, task{Queries: q, Self: self, Mirror: f.Mirror && !self})
			}
		}
		for some := range slices.Chunk(tasks, max(len(data), tasksPerIndex)) {
			all = append(all, tour{Data: d, Tasks: some, Whole: whole})
		}
	}
	return all
}

// hosts reports whether a is the data in the one task of shards a and b, out of n.
// Each hosts the half that follows it around a circle, so tours are equally long.
func hosts(a, b, n int) bool {
	ahead := (b - a + n) % n
	return 2*ahead < n || 2*ahead == n && a < b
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

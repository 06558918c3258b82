package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A span is consecutive data shards, which share an index.
type span []shard

func (s span) rows() int { return s[len(s)-1].rowNumber(s[len(s)-1].Rows) - s[0].First }

// A task is the search of a tour's data for the rows of one query shard, or for its own.
type task struct {
	Queries shard // unless Self
	Self    bool  // No row is its own neighbour.
	Mirror  bool  // It also finds the data's neighbours among the queries.
	Pairs   int   // of shards, that it stands for
}

// A tour is tasks on the same data. It is a single element to Beam, so no runner
// parts them, and they share an index.
type tour struct {
	Data  span
	Tasks []task
	Whole int // the work of all tours; see share
}

const (
	// tasksPerIndex is enough tasks to make little of building their index.
	tasksPerIndex = 8
	// entriesPerSpan keeps an index of several shards to some hundreds of megabytes.
	entriesPerSpan = 1 << 23
)

// planFn checks that the shards fit each other, and emits the tours.
type planFn struct {
	Self   bool
	Mirror bool // Each pair of shards is one task, and not two.
	Join   bool // Small data shards may share an index.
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
		for _, task := range t.Tasks {
			pairsTotal.Inc(ctx, int64(task.Pairs))
		}
		emit(t)
	}
	return nil
}

// tours gives each data shard one tour. It makes more where the query shards are so many
// more that workers would be idle, and fewer where a span has too few tasks to share out.
func (f *planFn) tours(data, queries []shard) (all []tour) {
	whole, spans := len(data)*(len(queries)+span(queries).rows()), f.spans(data)
	for i, own := range spans {
		var tasks []task
		others, n := queries, len(own)
		if f.Self {
			// It comes first, since its lists bound the searches for the same rows that follow.
			if tasks, others = []task{{Self: true, Pairs: n * n}}, nil; f.Mirror {
				tasks[0].Pairs = n * (n + 1) / 2
			}
			for j, other := range spans {
				if j != i && (!f.Mirror || hosts(i, j, len(spans))) {
					others = append(others, other...)
				}
			}
		}
		for _, q := range others {
			tasks = append(tasks, task{Queries: q, Mirror: f.Mirror, Pairs: n})
		}
		size := min(len(data), (len(tasks)+n-1)/n)
		for some := range slices.Chunk(tasks, max(size, tasksPerIndex)) {
			all = append(all, tour{Data: own, Tasks: some, Whole: whole})
		}
	}
	return all
}

// spans joins small shards. Within a radius, most of a query's cost does not grow with the
// index, so it should meet few. Tours cut the n² pairs of shards into n tiles, and the tile
// that indexes and reads the fewest shards is a square, with sides of √n.
func (f *planFn) spans(data []shard) (all []span) {
	longest := 1
	if f.Join {
		longest = int(math.Round(math.Sqrt(float64(len(data)))))
	}
	for len(data) > 0 {
		n, entries := 1, data[0].Entries
		for ; n < min(longest, len(data)) && entries+data[n].Entries <= entriesPerSpan; n++ {
			entries += data[n].Entries
		}
		all, data = append(all, data[:n]), data[n:]
	}
	return all
}

// hosts reports whether a is the data in the tasks of spans a and b, out of n.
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

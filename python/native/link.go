package main

import (
	"cmp"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/link"
)

// A table has its cells row by row.
type table struct {
	Columns []string
	Cells   ragged
}

func (j *job) table(name string, t table) (link.Table, error) {
	cells, err := j.strings(t.Cells)
	if err != nil {
		return link.Table{}, err
	}
	width := len(t.Columns)
	rows, err := call.Make[[]string](j.call(), len(cells)/width)
	for i := range rows {
		rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
	}
	return link.Table{Name: name, Columns: t.Columns, Rows: rows}, err
}

type linkArguments struct {
	Left      table
	Right     *table // Without it, Left is sorted into groups.
	On, Block []link.Field
	OneToOne  bool
	Threshold *float64
	Truth     ref // a left and a right row for each true pair
}

func linkTables(j *job, a linkArguments) (any, error) {
	opts := append(j.options(link.Block(a.Block...)), when(a.OneToOne, link.OneToOne())...)
	if a.Threshold != nil {
		opts = append(opts, link.Threshold(*a.Threshold))
	}
	left, err := j.table("left", a.Left)
	if err != nil {
		return nil, err
	}
	if a.Right == nil {
		found, err := link.Groups(j.ctx, left, a.On, opts...)
		if err != nil {
			return nil, err
		}
		result, err := a.result(j, found.Pairs, found.Cut, found.Accuracy)
		result["groups"] = lend(j, found.Groups)
		return result, err
	}
	right, err := j.table("right", *a.Right)
	if err != nil {
		return nil, err
	}
	found, err := link.Tables(j.ctx, left, right, a.On, opts...)
	if err != nil {
		return nil, err
	}
	return a.result(j, found.Pairs, found.Cut, found.Accuracy)
}

func (a linkArguments) result(j *job, pairs []link.Pair, cut link.Cut, accuracy func([][2]int) link.Accuracy) (object, error) {
	summary := object{"threshold": cut.Threshold, "histogram": cut.Histogram}
	if a.Truth != 0 {
		rows := borrow[int](j, a.Truth)
		truth := make([][2]int, len(rows)/2)
		for i := range truth {
			truth[i] = [2]int(rows[2*i:])
		}
		scored := accuracy(truth)
		summary["precision"], summary["recall"], summary["f1"] = scored.Precision(), scored.Recall(), scored.F1()
	}
	accepted, acceptedErr := lendPairs(j, pairs, len(a.On))
	doubtful, err := lendPairs(j, cut.Doubtful, len(a.On))
	return object{"summary": summary, "accepted": accepted, "doubtful": doubtful}, cmp.Or(acceptedErr, err)
}

// lendPairs returns two matrices with a line for each pair: of its rows, and of its score and similarities.
func lendPairs(j *job, pairs []link.Pair, fields int) (object, error) {
	rows, rowsErr := call.Make[int](j.call(), 2*len(pairs))
	scores, err := call.Make[float32](j.call(), (1+fields)*len(pairs))
	if err := cmp.Or(rowsErr, err); err != nil {
		return nil, err
	}
	rows, scores = rows[:0], scores[:0]
	for _, p := range pairs {
		rows, scores = append(rows, p.Left, p.Right), append(append(scores, p.Score), p.Similarities...)
	}
	return object{"rows": lend(j, rows), "scores": lend(j, scores)}, nil
}

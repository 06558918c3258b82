package link

import (
	"cmp"
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Linkage is what [Tables] finds.
type Linkage struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	// Pairs are the accepted ones, ordered by their left rows and then by score.
	Pairs []Pair
	// The rows that are in no accepted pair, in order.
	UnmatchedLeft, UnmatchedRight []int
	Cut
}

// Tables finds the rows of left and right that describe the same thing, by comparing them
// on some fields. A row may have several partners or none. It takes [OneToOne], [Block]
// and [Threshold].
//
// An unknown column, a table with no rows or no values, and a block that leaves no
// candidates are errors.
func Tables(ctx context.Context, left, right Table, on []Field, opts ...lacuna.Option) (*Linkage, error) {
	left.Name, right.Name = cmp.Or(left.Name, "the left table"), cmp.Or(right.Name, "the right table")
	l, err := newLinker(call.New(ctx, "link.Tables", opts), []Table{left, right}, on, opts)
	if err != nil {
		return nil, err
	}
	return l.link(len(left.Rows), len(right.Rows))
}

func (l *linker) link(leftRows, rightRows int) (_ *Linkage, err error) {
	out := collector{linker: l}
	if l.oneToOne {
		free := newVacancies(l.records)
		for _, at := range l.proposals {
			left, right := free.fill(&l.pairs[at])
			out.add(len(left), l.pairs[at].score, l.similaritiesOf(at), func(i int) (int32, int32) { return left[i], right[i] })
		}
	} else {
		for _, at := range l.reported() {
			p := &l.pairs[at]
			out.addAll(l.rowsOf(p.left), l.rowsOf(p.right), p.score, l.similaritiesOf(at))
		}
	}
	result := new(Linkage)
	if result.Pairs, result.Cut, err = out.finish(); err != nil {
		return nil, err
	}
	linkedLeft, linkedRight := make([]bool, leftRows), make([]bool, rightRows)
	for _, p := range result.Pairs {
		linkedLeft[p.Left], linkedRight[p.Right] = true, true
	}
	result.UnmatchedLeft, result.UnmatchedRight = unlinked(linkedLeft), unlinked(linkedRight)
	return result, nil
}

func unlinked(linked []bool) (rows []int) {
	for row, is := range linked {
		if !is {
			rows = append(rows, row)
		}
	}
	return rows
}

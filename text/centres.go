package text

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// centres returns the centre of each row's group, given the group of each class.
func (all *corpus) centres(distinct *classes, groupOf []int) ([]int, error) {
	_, width := all.matrix.Dims()
	centres, err := call.Make[int](all.c, len(distinct.classOf))
	if err != nil {
		return nil, err
	}
	sums, err := call.Make[float64](all.c, width)
	if err != nil {
		return nil, err
	}
	starts, members, err := bucket(all.c, groupOf, len(groupOf))
	if err != nil {
		return nil, err
	}
	for row := range centres {
		centres[row] = row
	}
	for g := range groupOf {
		group := members[starts[g]:starts[g+1]]
		centre := all.centre(distinct, group, sums)
		for _, class := range group {
			for _, row := range distinct.rowsOf(class) {
				centres[row] = centre
			}
		}
	}
	return centres, nil
}

// centre needs no pairs: a row's total similarity to a group is its product with
// the group's sum. It leaves sums all zero, as it finds them.
func (all *corpus) centre(distinct *classes, group []int, sums []float64) (centre int) {
	const tie = 1 + 1e-6 // The rows have length 1 only up to rounding.
	for _, class := range group {
		columns, values := all.row(distinct.firsts[class])
		for e, column := range columns {
			sums[column] += float64(values[e]) * float64(len(distinct.rowsOf(class)))
		}
	}
	var best float64
	for _, class := range group {
		var total float64
		columns, values := all.row(distinct.firsts[class])
		for e, column := range columns {
			total += float64(values[e]) * sums[column]
		}
		if total > best*tie {
			centre, best = distinct.firsts[class], total
		}
	}
	for _, class := range group {
		columns, _ := all.row(distinct.firsts[class])
		for _, column := range columns {
			sums[column] = 0
		}
	}
	return centre
}

package link

// An Accuracy compares the pairs of rows that were found with those that are known to be true.
type Accuracy struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	Found, True, Correct int // Correct pairs are both found and true.
}

// Precision is the share of the found pairs that are true, or 1 if there are none.
func (a Accuracy) Precision() float64 { return ratio(a.Correct, a.Found) }

// Recall is the share of the true pairs that were found, or 1 if there are none.
func (a Accuracy) Recall() float64 { return ratio(a.Correct, a.True) }

// F1 is the harmonic mean of precision and recall.
func (a Accuracy) F1() float64 { return ratio(2*a.Correct, a.Found+a.True) }

func ratio(part, whole int) float64 {
	if whole == 0 {
		return 1
	}
	return float64(part) / float64(whole)
}

// Accuracy holds the accepted pairs against all the true ones, each a left and a right row.
// A pair that is listed twice counts once.
func (l *Linkage) Accuracy(truth [][2]int) Accuracy {
	known := make(map[[2]int]bool, len(truth))
	for _, rows := range truth {
		known[rows] = true
	}
	a := Accuracy{Found: len(l.Pairs), True: len(known)}
	for _, p := range l.Pairs {
		if known[[2]int{p.Left, p.Right}] {
			a.Correct++
		}
	}
	return a
}

// Accuracy holds all the pairs within groups against the true ones. Those are the listed
// pairs of rows, in either order, and the pairs that follow from them: two duplicates of
// one row are duplicates of each other. As for a [Linkage], a row that the table lacks
// is in no pair that was found.
func (g *Grouping) Accuracy(truth [][2]int) (a Accuracy) {
	things := forest{make([]int32, len(g.Groups))}
	for row := range things.parents {
		things.parents[row] = int32(row)
	}
	absent := map[int]int32{}
	node := func(row int) int32 {
		if 0 <= row && row < len(g.Groups) {
			return int32(row)
		}
		if _, seen := absent[row]; !seen {
			absent[row] = int32(len(things.parents))
			things.parents = append(things.parents, absent[row])
		}
		return absent[row]
	}
	for _, rows := range truth {
		left, right := node(rows[0]), node(rows[1])
		things.join(left, right)
	}
	// A row makes a pair with each earlier one of its kind.
	found, known, both := make([]int, len(g.Groups)), make([]int, len(things.parents)), map[[2]int]int{}
	for row := range things.parents {
		thing := int(things.root(int32(row)))
		a.True += known[thing]
		known[thing]++
		if row < len(g.Groups) {
			group := g.Groups[row]
			a.Found, a.Correct = a.Found+found[group], a.Correct+both[[2]int{group, thing}]
			found[group]++
			both[[2]int{group, thing}]++
		}
	}
	return a
}

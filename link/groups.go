package link

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// A Grouping is what [Groups] finds.
type Grouping struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	// Groups has the representative of each row's group: its most central row, and of
	// equal ones the first. A row with no duplicate is its own.
	Groups []int
	// Pairs are the links that formed the groups: one fewer in each than it has rows.
	// They are ordered by their left rows, which are the lower, and then by score.
	Pairs []Pair
	Cut
}

// Groups sorts the rows of a table into groups of duplicates. It scores pairs as [Tables]
// does, and follows the accepted ones from the highest score down. A pair joins two groups
// only if their other rows are alike too, so one weak link does not chain them.
//
// It ignores the fields' right names, and takes [Block] and [Threshold].
func Groups(ctx context.Context, table Table, on []Field, opts ...lacuna.Option) (*Grouping, error) {
	l, err := newLinker(call.New(ctx, "link.Groups", opts), []Table{table}, on, opts)
	if err != nil {
		return nil, err
	}
	return l.group(len(table.Rows))
}

// A grouper merges records into groups.
type grouper struct {
	*linker
	forest
	// By root: the number of a group's rows, and a fair sample of their records.
	sizes   []int32
	samples [][sampled]int32
}

// sampled is the most rows by which a group is judged.
const sampled = 4

func (l *linker) group(rows int) (_ *Grouping, err error) {
	g, out := grouper{linker: l}, collector{linker: l}
	if g.forest, err = newForest(l.c, l.len()); err != nil {
		return nil, err
	}
	if g.sizes, err = call.Make[int32](l.c, l.len()); err != nil {
		return nil, err
	}
	if g.samples, err = call.Make[[sampled]int32](l.c, l.len()); err != nil {
		return nil, err
	}
	for record := range int32(l.len()) {
		copies := l.rowsOf(record)
		g.sizes[record], g.samples[record] = int32(len(copies)), [sampled]int32(slices.Repeat([]int32{record}, sampled))
		if len(copies) > 1 {
			fields := make([]similarity, l.fields)
			l.comparers[0].compare(record, record, fields)
			out.addAll(copies[:1], copies[1:], g.scoreOfCopies(record), fields)
		}
	}
	for _, at := range l.reported() {
		if err := l.c.Err(); err != nil {
			return nil, err
		}
		p := &l.pairs[at]
		if a, b := g.root(p.left), g.root(p.right); a != b && g.holdsTogether(p.left) && g.holdsTogether(p.right) && g.agree(a, b, p) {
			out.addAll(l.rowsOf(p.left)[:1], l.rowsOf(p.right)[:1], p.score, l.similaritiesOf(at))
			if l.accepts(p.score) {
				g.merge(min(a, b), max(a, b))
			}
		}
	}
	result := new(Grouping)
	if result.Pairs, result.Cut, err = out.finish(); err != nil {
		return nil, err
	}
	result.Groups, err = g.representatives(rows)
	return result, err
}

// scoreOfCopies is 1, unless a record has so little in it that strangers may well be equal.
func (g *grouper) scoreOfCopies(record int32) float32 {
	own := g.model.ofCopy(record)
	return g.margin(evidence{actual: own, most: own}, own)
}

// holdsTogether reports whether the rows of a record are one thing.
func (g *grouper) holdsTogether(record int32) bool {
	return len(g.rowsOf(record)) == 1 || g.accepts(g.scoreOfCopies(record))
}

// agree reports whether two groups, taken as wholes, bear out a link between them. Their rows
// must on average stand out from its background by half the threshold (average linkage).
func (g *grouper) agree(a, b int32, link *pair) bool {
	ofA, ofB := g.samples[a][:min(g.sizes[a], sampled)], g.samples[b][:min(g.sizes[b], sampled)]
	if len(ofA)*len(ofB) == 1 {
		return true
	}
	sum := float32(0)
	for _, x := range ofA {
		for _, y := range ofB {
			sum += g.margin(g.weighAny(0, x, y), link.background())
		}
	}
	return sum >= float32(g.threshold/2)*float32(len(ofA)*len(ofB))
}

// merge puts the group with root b into that with root a.
func (g *grouper) merge(a, b int32) {
	size := int(g.sizes[a] + g.sizes[b])
	fromA := int(g.sizes[a])
	if size > sampled {
		fromA = (2*sampled*fromA + size) / (2 * size)
	}
	copy(g.samples[a][fromA:], g.samples[b][:])
	g.sizes[a] = int32(size)
	g.join(a, b)
}

// representatives chooses in each group the record with the most evidence for its rows.
func (g *grouper) representatives(rows int) ([]int, error) {
	support, err := call.Make[float32](g.c, g.len())
	if err != nil {
		return nil, err
	}
	central, err := call.Raw[int32](g.c, g.len())
	if err != nil {
		return nil, err
	}
	for record := range int32(g.len()) {
		root := g.root(record)
		support[record] = g.model.ofCopy(record) * float32(len(g.rowsOf(record)))
		for _, at := range g.pairsOf(record) {
			if other := g.pairs[at].other(record); g.root(other) == root {
				support[record] += max(g.pairs[at].actual, 0) * float32(len(g.rowsOf(other)))
			}
		}
		if record == root || support[record] > support[central[root]] {
			central[root] = record
		}
	}
	groups, err := call.Raw[int](g.c, rows)
	if err != nil {
		return nil, err
	}
	for row := range groups {
		groups[row] = row
	}
	for record := range int32(g.len()) {
		if g.holdsTogether(record) {
			for _, row := range g.rowsOf(record) {
				groups[row] = int(g.rowsOf(central[g.root(record)])[0])
			}
		}
	}
	return groups, nil
}

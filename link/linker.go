package link

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A linker holds the scored candidates of one call.
type linker struct {
	c call.Call
	*records
	reach     reach
	oneToOne  bool
	model     *model
	comparers []*comparer // by worker

	pairs        []pair
	similarities []similarity // by pair and field
	// The pairs of record r are incident[firsts[r]:firsts[r+1]], the most evidence first.
	firsts, incident []int32

	proposals []int32 // the pairs from whose scores the threshold is found
	threshold float64
	histogram histogram
}

func (l *linker) pairsOf(record int32) []int32 {
	return l.incident[l.firsts[record]:l.firsts[record+1]]
}

func (l *linker) similaritiesOf(pair int32) []similarity {
	return l.similarities[int(pair)*l.fields:][:l.fields]
}

// newLinker checks a call on one table or two, and scores their pairs.
func newLinker(c call.Call, tables []Table, on []Field, opts []lacuna.Option) (_ *linker, err error) {
	if err := c.Wrap(checkFields(on)); err != nil {
		return nil, err
	}
	given := thresholdKey.Get(opts, nil)
	if given != nil && !(0 <= *given && *given <= 1) {
		return nil, c.Errorf(fault.Invalid, "a threshold is a score from 0 to 1, not %v", *given)
	}
	sources := make([]source, len(tables))
	for i, t := range tables {
		if sources[i], err = newSource(t, i == 1, on, blockKey.Get(opts, nil)); err != nil {
			return nil, c.Wrap(err)
		}
	}
	l := &linker{c: c, oneToOne: len(tables) == 2 && oneToOneKey.Get(opts, false)}
	if l.records, err = newRecords(c, sources); err != nil {
		return nil, c.Wrap(err)
	}
	l.reach = l.records.reach()
	if l.pairs, err = findCandidates(c, l.records, l.reach); err != nil {
		return nil, c.Wrap(err)
	}
	if l.model, err = newModel(c, l.records, on, priorsOf(sources)); err != nil {
		return nil, err
	}
	if err := l.compare(); err != nil {
		return nil, err
	}
	if err := l.fit(); err != nil {
		return nil, err
	}
	if given != nil {
		l.threshold = *given
	}
	return l, nil
}

// compare finds the similarities of all pairs.
func (l *linker) compare() error {
	grams, err := l.countGrams(l.c, comparedGramLength, false)
	if err != nil {
		return err
	}
	for range l.c.Threads() {
		l.comparers = append(l.comparers, newComparer(l.records, grams))
	}
	if l.similarities, err = call.Make[similarity](l.c, len(l.pairs)*l.fields); err != nil {
		return err
	}
	l.firsts, l.incident, err = bucket(l.c, l.len(), len(l.pairs), func(i int) (int32, int32) { return l.pairs[i].left, l.pairs[i].right })
	if err != nil {
		return err
	}
	return l.c.Ranges(len(l.pairs), grain, func(worker, lo, hi int) {
		for i := lo; i < hi; i++ {
			l.comparers[worker].compare(l.pairs[i].left, l.pairs[i].right, l.similaritiesOf(int32(i)))
		}
	})
}

// weighAny weighs two records that need not be candidates.
func (l *linker) weighAny(worker int, a, b int32) evidence {
	var fields [mostFields]similarity
	l.comparers[worker].compare(a, b, fields[:l.fields])
	return l.model.weigh(a, b, fields[:l.fields])
}

// fit scores the pairs and finds the threshold. It learns from the pairs above that how to
// score better, and does so again.
func (l *linker) fit() error {
	const rounds = 3
	claimed, err := call.Make[bool](l.c, l.len())
	if err != nil {
		return err
	}
	for round := 1; ; round++ {
		if err := l.score(claimed); err != nil {
			return err
		}
		if l.proposals, err = l.propose(); err != nil {
			return err
		}
		l.histogram = histogram{0: l.loners()}
		for _, at := range l.proposals {
			l.histogram[binOf(l.pairs[at].score)]++
		}
		if l.threshold = l.histogram.threshold(); round == rounds {
			return nil
		}
		clear(claimed)
		matches := make([][levels + 1]int, l.fields)
		for _, at := range l.proposals {
			if p := &l.pairs[at]; l.accepts(p.score) {
				claimed[p.left], claimed[p.right] = l.oneToOne, l.oneToOne
				for field, alike := range l.similaritiesOf(at) {
					if alike != missing {
						matches[field][levelOf(alike)]++
					}
				}
			}
		}
		l.model.learn(matches)
	}
}

func (l *linker) accepts(score float32) bool { return score >= float32(l.threshold) }

// propose returns the pairs of the assignment, or else each record's best.
func (l *linker) propose() (proposals []int32, err error) {
	if l.oneToOne {
		return l.assign()
	}
	for at := range int32(len(l.pairs)) {
		if p := &l.pairs[at]; p == l.best(p.left) || p == l.best(p.right) {
			proposals = append(proposals, at)
		}
	}
	return proposals, nil
}

// loners counts the records that could have had a proposal and have none. They score 0.
func (l *linker) loners() (count int) {
	if l.oneToOne {
		return max(min(l.left, l.len()-l.left)-len(l.proposals), 0)
	}
	var sides [2]int
	for record := range l.len() {
		if len(l.pairsOf(int32(record))) == 0 {
			sides[min(record/l.left, 1)]++
		}
	}
	if l.single {
		return sides[0] / 2 // Two would have made one pair.
	}
	return min(sides[0], sides[1])
}

// reported returns the pairs that are accepted or doubtful, the highest score first.
func (l *linker) reported() (order []int32) {
	for at := range int32(len(l.pairs)) {
		if p := &l.pairs[at]; float64(p.score) > l.threshold-doubt && p.actual > p.least {
			order = append(order, at)
		}
	}
	slices.SortFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(l.pairs[b].score, l.pairs[a].score), cmp.Compare(a, b))
	})
	return order
}

// each does the numbers below n on the call's threads.
func (l *linker) each(n int, do func(int32)) error {
	return l.c.Ranges(n, grain, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			do(int32(i))
		}
	})
}

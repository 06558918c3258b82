package link

import (
	"cmp"
	"math"
	"slices"
)

// A pair is two records that may be a match. The left one has the lower number.
type pair struct {
	left, right int32
	evidence
	backgrounds [2]float32 // the evidence for the rivals that the left and the right record have
	score       float32
}

func (p *pair) side(record int32) int {
	if record == p.left {
		return 0
	}
	return 1
}

func (p *pair) other(record int32) int32 { return p.left + p.right - record }
func (p *pair) background() float32      { return (p.backgrounds[0] + p.backgrounds[1]) / 2 }

// score gives each pair the margin by which it stands out from its records' other candidates.
// The claimed records have partners already, and are nobody's rivals.
func (l *linker) score(claimed []bool) error {
	if err := l.each(len(l.pairs), func(at int32) {
		p := &l.pairs[at]
		p.evidence = l.model.weigh(p.left, p.right, l.similaritiesOf(at))
	}); err != nil {
		return err
	}
	if err := l.each(l.len(), func(record int32) {
		slices.SortFunc(l.pairsOf(record), func(a, b int32) int {
			return cmp.Or(cmp.Compare(l.pairs[b].actual, l.pairs[a].actual), cmp.Compare(a, b))
		})
	}); err != nil {
		return err
	}
	crowds, err := l.findCrowds()
	if err != nil {
		return err
	}
	if err := l.each(l.len(), func(record int32) { l.setBackgrounds(record, crowds, claimed) }); err != nil {
		return err
	}
	return l.each(len(l.pairs), func(at int32) {
		p := &l.pairs[at]
		e := p.evidence
		if !l.oneToOne { // Where both records have a better pair, this one must be nearly as good.
			e.actual -= 2 * (min(l.best(p.left).actual, l.best(p.right).actual) - p.actual)
		}
		p.score = l.margin(e, p.background())
	})
}

// best returns the pair with the most evidence, of a record that has any.
func (l *linker) best(record int32) *pair { return &l.pairs[l.pairsOf(record)[0]] }

// floor is the evidence that stands for a rival too far off for the search to find.
func (l *linker) floor(e evidence) float32 { return e.least + l.reach.floor*(e.most-e.least) }

// margin is the part of the way from the background to full agreement that a pair has come,
// times the part of its fields that do not plainly disagree. The second factor parts
// neighbours and relatives, who stand out from strangers as well. A few rows seldom hold
// any, so it counts less there, and two fields that agree outweigh a third.
//
// The way is never short. So rows that agree fully score 1 whatever else is near, unless
// they hold less than half the evidence that is typical.
func (l *linker) margin(e evidence, background float32) float32 {
	const shortest, fewRecords = 0.25, 4
	background = min(background, (1-shortest)*e.most)
	way := max(e.most-background, shortest*l.model.typical/2)
	wariness := float32(l.len()) / float32(l.len()+fewRecords)
	return min(max((e.actual-background)/way, 0), 1) * max(1-wariness*e.conflict, 0)
}

// setBackgrounds sets a record's side of its pairs. The rivals of a pair are the next few
// candidates. But those before a wide gap are all one thing, and share the rivals after it.
func (l *linker) setBackgrounds(record int32, crowds []int32, claimed []bool) {
	const rivals, wideGap = 3, 0.5
	list, crowd := l.pairsOf(record), crowds[record]
	unseen := float32(math.Inf(-1))
	if len(list) >= neighbours && crowd < 0 { // More may be as near as the last.
		unseen = l.pairs[list[len(list)-1]].actual
	}
	next := [rivals]float32{unseen, unseen, unseen}
	widest, afterGap := float32(wideGap), float32(math.Inf(1))
	for _, at := range slices.Backward(list) {
		p := &l.pairs[at]
		floor, mean := l.floor(p.evidence), float32(0)
		for _, rival := range next {
			mean += max(rival, floor) / rivals
		}
		if gap := (p.actual - mean) / (p.most - mean); gap > widest && mean < p.most {
			widest, afterGap = gap, mean
		}
		p.backgrounds[p.side(record)] = max(min(mean, afterGap), floor)
		if other := p.other(record); !claimed[other] && (crowd < 0 || crowd != crowds[other]) {
			next = [rivals]float32{p.actual, next[0], next[1]}
		}
	}
}

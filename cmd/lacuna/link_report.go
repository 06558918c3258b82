package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/link"
)

// A linkOutcome is what there is to say of pairs and of groups alike.
type linkOutcome struct {
	link.Cut
	accuracy func(truth [][2]int) link.Accuracy
	summary  string
}

func joinSummary(pairs, left, right int, r linkResult) string {
	return fmt.Sprintf("pairs: %d; unmatched rows: %d of %d on the left, %d of %d on the right", pairs, left, r.left.records, right, r.right.records)
}

func groupSummary(links int, s *linkSide) string {
	return fmt.Sprintf("groups: %d; rows: %d", s.records-links, s.records)
}

func (l *linking) report(a *app, outcome linkOutcome, truth [][2]int) {
	a.status.note(outcome.summary)
	origin, advice := "found", ""
	if l.threshold != nil {
		origin = "given"
	}
	if l.review.path == "" && len(outcome.Doubtful) > 0 {
		advice = " (--review FILE lists them)"
	}
	about := fmt.Sprintf("threshold: %v, %s; pairs near it: %d%s", outcome.Threshold, origin, len(outcome.Doubtful), advice)
	if a.status.screen.isTerminal() {
		about += "\n" + drawScores(outcome.Cut)
	}
	a.status.note(about)
	if l.truth != "" {
		scored := outcome.accuracy(truth)
		a.status.say(fmt.Sprintf("precision %.4f, recall %.4f, F1 %.4f; true pairs: %d, of which missed: %d; false ones: %d",
			scored.Precision(), scored.Recall(), scored.F1(), scored.True, scored.True-scored.Correct, scored.Found-scored.Correct))
	}
}

// drawScores draws the histogram in a few lines, with a mark at the threshold. Heights are
// logarithmic, so that the few scores near it show beside the heaps.
func drawScores(cut link.Cut) string {
	const width, height, indent = 50, 3, "  "
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	counts, steps := make([]int, width), len(blocks)-1
	for bin, count := range cut.Histogram {
		counts[bin*width/len(cut.Histogram)] += count
	}
	most := math.Log1p(float64(max(slices.Max(counts), 1)))
	var picture strings.Builder
	for line := height - 1; line >= 0; line-- {
		picture.WriteString(indent + " ")
		for _, count := range counts {
			level := int(math.Ceil(math.Log1p(float64(count)) / most * float64(height*steps)))
			picture.WriteRune(blocks[min(max(level-line*steps, 0), steps)])
		}
		picture.WriteByte('\n')
	}
	at := min(int(cut.Threshold*width), width-1)
	return picture.String() + indent + "0" + strings.Repeat("─", at) + "▲" + strings.Repeat("─", width-1-at) + "1  best scores, on a log scale"
}

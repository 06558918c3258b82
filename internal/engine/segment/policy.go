// Package segment is what the indexes share that keep their rows in immutable segments:
// when to merge those, and sets of rows.
package segment

// A Size measures a segment, in any unit that its cost follows.
type Size struct {
	Live  int
	Stale int // of its deleted rows
}

// A Span is the segments from Lo up to Hi.
type Span struct {
	Lo, Hi  int
	Rebuild bool // into one segment, without the deleted rows; otherwise it is one, which stays
}

const (
	growth   = 6  // the least ratio of a segment's size to the next one's
	smallest = 64 // below which any two are merged
	// A segment is rebuilt when more than one part in so many is stale. So an index costs
	// at most 4/3 of a fresh one, and each deleted row pays for rebuilding three others.
	staleShare = 4
)

// Plan returns what becomes of some segments, the oldest first. Those without a live row are in
// no span of their own. Neighbours are merged so that each is several times the size of
// the next: there are few to search, and over time a row is rebuilt only a logarithmic
// number of times (Bentley and Saxe, "Decomposable Searching Problems I", 1980). No merge
// passes the size most.
func Plan(sizes []Size, most int) (spans []Span) {
	var lives []int
	for i, size := range sizes {
		if size.Live == 0 {
			continue
		}
		next, live := Span{i, i + 1, staleShare*size.Stale > size.Live+size.Stale}, size.Live
		for n := len(spans) - 1; n >= 0 && lives[n] < growth*live+smallest && lives[n]+live <= most; n-- {
			next, live = Span{spans[n].Lo, i + 1, true}, live+lives[n]
			spans, lives = spans[:n], lives[:n]
		}
		spans, lives = append(spans, next), append(lives, live)
	}
	return spans
}

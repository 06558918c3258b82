package entries

import (
	"hash/maphash"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Texts collects a long list of strings. It grows in blocks, since a growing
// slice leaves four times its size behind, and most repeats share their bytes.
type Texts struct {
	full   [][]string
	last   []string
	recent []string // by hash, once a block is full
}

const textsPerBlock = 1 << 14

var textSeed = maphash.MakeSeed()

// Len returns the number of strings.
func (t *Texts) Len() int { return len(t.full)*textsPerBlock + len(t.last) }

// Add appends a string.
func (t *Texts) Add(c call.Call, text string) (err error) {
	if len(t.last) == textsPerBlock {
		t.full = append(t.full, t.last)
		if t.last, err = call.Grow(c, []string(nil), textsPerBlock); err != nil {
			return err
		}
		if t.recent == nil {
			t.recent = make([]string, 4*textsPerBlock)
		}
	}
	if t.recent != nil {
		seen := &t.recent[maphash.String(textSeed, text)%uint64(len(t.recent))]
		if *seen != text {
			*seen = text
		}
		text = *seen
	}
	return AppendText(c, &t.last, text)
}

// Take returns the strings, or nil for none, and empties t.
func (t *Texts) Take(c call.Call) ([]string, error) {
	list, err := call.Grow(c, []string(nil), t.Len())
	if err != nil {
		return nil, err
	}
	for _, block := range append(t.full, t.last) {
		list = append(list, block...)
	}
	*t = Texts{}
	return list, nil
}

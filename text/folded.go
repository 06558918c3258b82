package text

import "sync"

// Fold returns s in the form in which [Match] compares it by default: with case, accents and
// lookalike characters set aside, and one space between words.
func Fold(s string) string {
	f := matchFolders.Get().(*folder)
	defer matchFolders.Put(f)
	folded, _ := f.fold(s)
	return string(folded)
}

var matchFolders = sync.Pool{New: func() any { return &folder{settings: &settings{Lookalikes: true}} }}

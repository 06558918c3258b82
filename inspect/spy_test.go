package inspect_test

import (
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestTextShadesByDensity(t *testing.T) {
	m := matrix(t, "pattern", "4 8 7;1 1;1 2;2 1;2 2;1 7;2 8;4 4")
	const want = "4 × 8, 7 entries (21.9%)\n┌────────┐\n│██    ··│\n│   ·    │\n└────────┘\ndensity 50% ·░▒▓█ 100%\n"
	if got := sparsetest.Must(inspect.SpyText(t.Context(), m, 2, 8))(t); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCellsOfUnequalSizeShowNoStripes(t *testing.T) {
	full := sparsetest.Must(tensor.FromValues([]int{7, 7}, slices.Repeat([]float32{1}, 49)))(t)
	if got := sparsetest.Must(inspect.SpyText(t.Context(), full, 3, 6))(t); strings.Count(got, "│██████│") != 3 {
		t.Errorf("a full matrix is drawn as\n%s", got)
	}
}

func TestImagePlacesRowsDownAndColumnsAcross(t *testing.T) {
	// inked returns the box around the pixels of the one entry, which are the darkest.
	inked := func(entry string) (box image.Rectangle) {
		picture := sparsetest.Must(inspect.SpyImage(t.Context(), matrix(t, "pattern", "4 8 1;"+entry), 80))(t)
		for y := range picture.Bounds().Dy() {
			for x := range picture.Bounds().Dx() {
				if _, green, _, _ := picture.At(x, y).RGBA(); green < 0x1000 {
					box = box.Union(image.Rect(x, y, x+1, y+1))
				}
			}
		}
		return box
	}
	first, other := inked("1 1"), inked("2 8")
	if first.Size() != image.Pt(10, 10) || other != first.Add(image.Pt(70, 10)) {
		t.Errorf("the entries are drawn at %v and %v", first, other)
	}
}

package inspect

import (
	"context"
	"fmt"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// MaxSide is the most characters or pixels on a side of a picture's plot.
const MaxSide = 8192

var shades = []rune("·░▒▓█")

// SpyText draws where a tensor's entries are, for a terminal. The plot takes at
// most the given numbers of lines and characters; its frame adds two of each, and
// its title and legend a line each. A cell is blank only if it has no entry, and
// is otherwise shaded by its density on a logarithmic scale.
func SpyText(ctx context.Context, t format.Tensor, lines, characters int, opts ...lacuna.Option) (string, error) {
	const aspect = 2 // of a character
	c := call.New(ctx, "inspect.SpyText", opts)
	l, err := plotted(c, t, lines, characters, opts)
	if err != nil {
		return "", err
	}
	// A small matrix gets one line a row and two characters a column.
	height, width := l.rows, aspect*min(l.columns, MaxSide)
	if height > lines || width > characters {
		height, width = l.fit(lines, characters, aspect)
	}
	g, err := l.grid(c, height, width)
	if err != nil {
		return "", err
	}
	height, width = g.height, width-width%g.width

	var text strings.Builder
	fmt.Fprintf(&text, "%s\n┌%s┐\n", l.title(), strings.Repeat("─", width))
	for y := range min(height, l.rows) {
		text.WriteRune('│')
		for x := range width {
			mark := ' '
			if shade, ok := g.shade(y, height, x, width); ok {
				mark = shades[min(len(shades)-1, int(shade*float64(len(shades))))]
			}
			text.WriteRune(mark)
		}
		text.WriteString("│\n")
	}
	fmt.Fprintf(&text, "└%s┘\n", strings.Repeat("─", width))
	if !g.isEven() {
		fmt.Fprintf(&text, "density %s %s %s\n", number.Percent(g.least), string(shades), number.Percent(g.most))
	}
	return text.String(), nil
}

// plotted checks the size of a plot, and returns the entries that it will show.
func plotted(c call.Call, t format.Tensor, height, width int, opts []lacuna.Option) (list, error) {
	if min(height, width) < 1 || max(height, width) > MaxSide {
		return list{}, c.Errorf(fault.Invalid, "a plot's sides are from 1 to %d, not %d × %d", MaxSide, height, width)
	}
	return listOf(c, t, opts)
}

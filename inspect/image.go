package inspect

import (
	"context"
	"image"
	"image/color"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var (
	paper = color.RGBA{0xff, 0xff, 0xff, 0xff}
	ink   = color.RGBA{0x24, 0x29, 0x33, 0xff}
	rule  = color.RGBA{0xa4, 0xab, 0xb6, 0xff}
	// ramp darkens steadily, so that it reads in grey too, and starts well off white.
	ramp = []color.RGBA{
		{0xb4, 0xdc, 0xe6, 0xff}, {0x55, 0xb0, 0xd0, 0xff}, {0x2a, 0x6f, 0xb8, 0xff},
		{0x32, 0x30, 0x8c, 0xff}, {0x1c, 0x08, 0x34, 0xff},
	}
)

// The numbers of colours taken from the ramp, and from between ink and paper.
const shadeSteps, greySteps = 32, 32

// newPalette has the paper, the shades, the rule, and greys for letters' edges.
// A byte a pixel keeps a PNG small.
func newPalette() color.Palette {
	palette := color.Palette{paper}
	for step := range shadeSteps {
		at := float64(step) / (shadeSteps - 1) * float64(len(ramp)-1)
		i := min(int(at), len(ramp)-2)
		palette = append(palette, blend(ramp[i], ramp[i+1], at-float64(i)))
	}
	for step := range greySteps {
		palette = append(palette, blend(ink, paper, float64(step)/greySteps))
	}
	return append(palette, rule)
}

// colorOf returns the position in the palette of a shade from 0 to 1.
func colorOf(shade float64) uint8 { return 1 + uint8(shade*(shadeSteps-1)) }

func blend(from, to color.RGBA, share float64) color.RGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + share*(float64(b)-float64(a))) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xff}
}

// SpyImage draws where a tensor's entries are, with its shape, numbered axes and
// a legend. The plot's longer side has at most size pixels, and the labels lie
// around it. It is to scale unless one side is over six times the other. A pixel
// is white only if it has no entry, and is otherwise coloured by its density on a
// logarithmic scale.
func SpyImage(ctx context.Context, t format.Tensor, size int, opts ...lacuna.Option) (image.Image, error) {
	c := call.New(ctx, "inspect.SpyImage", opts)
	l, err := plotted(c, t, size, size, opts)
	if err != nil {
		return nil, err
	}
	height, width := l.fit(size, size, 1)
	g, err := l.grid(c, height, width)
	if err != nil {
		return nil, err
	}
	// Elements that are larger than a pixel are all drawn alike.
	height, width = height-height%g.height, width-width%g.width

	p, err := newPainter(max(13, size/52))
	if err != nil {
		return nil, c.Wrap(err)
	}
	title, left := l.title(), 2*p.em+p.measure(number.Grouped(l.rows))
	plot := image.Rect(0, 0, width, height).Add(image.Pt(left, 5*p.em))
	bounds := image.Rect(0, 0, left+max(width, p.measure(title), legendEms*p.em)+2*p.em, plot.Max.Y+3*p.em)
	if g.isEven() {
		bounds.Max.Y -= p.em
	}
	if err := c.Afford(bounds.Dx()*bounds.Dy(), 1); err != nil {
		return nil, err
	}
	p.canvas = image.NewPaletted(bounds, newPalette())
	p.write(title, left, 2*p.em)
	p.axes(plot, l.rows, l.columns)
	if !g.isEven() {
		p.legend(g, left, plot.Max.Y+p.em)
	}
	err = c.Ranges(height, 64, func(_, lo, hi int) {
		for y := lo; y < hi; y++ {
			for x := range width {
				if shade, ok := g.shade(y, height, x, width); ok {
					p.canvas.SetColorIndex(plot.Min.X+x, plot.Min.Y+y, colorOf(shade))
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return p.canvas, nil
}

// painter draws a plot's labels, whose sizes all follow that of the letters.
type painter struct {
	canvas *image.Paletted
	face   font.Face
	em     int
}

func newPainter(em int) (*painter, error) {
	letters, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	face, err := opentype.NewFace(letters, &opentype.FaceOptions{Size: float64(em), DPI: 72, Hinting: font.HintingFull})
	return &painter{face: face, em: em}, err
}

func (p *painter) fill(area image.Rectangle, with color.Color) {
	index := uint8(p.canvas.Palette.Index(with))
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			p.canvas.SetColorIndex(x, y, index)
		}
	}
}

func (p *painter) measure(text string) int { return font.MeasureString(p.face, text).Ceil() }

// write draws text from a point on its baseline, and returns where it ends.
func (p *painter) write(text string, x, y int) int {
	pen := font.Drawer{Dst: p.canvas, Src: image.NewUniform(ink), Face: p.face, Dot: fixed.P(x, y)}
	pen.DrawString(text)
	return pen.Dot.X.Ceil()
}

// axes frames the plot, and numbers its rows on the left and its columns on top.
func (p *painter) axes(plot image.Rectangle, rows, columns int) {
	frame, tick := plot.Inset(-3), p.em/3
	p.fill(frame, rule)
	p.fill(frame.Inset(1), paper)
	for _, mark := range ticks(rows, plot.Dy(), 3*p.em) {
		y := plot.Min.Y + mark.pixel
		p.fill(image.Rect(frame.Min.X-tick, y, frame.Min.X, y+1), rule)
		p.write(mark.label, frame.Min.X-2*tick-p.measure(mark.label), y+p.em*2/5)
	}
	for _, mark := range ticks(columns, plot.Dx(), p.measure(number.Grouped(columns))+3*p.em) {
		x, half := plot.Min.X+mark.pixel, p.measure(mark.label)/2
		p.fill(image.Rect(x, frame.Min.Y-tick, x+1, frame.Min.Y), rule)
		if x+half < p.canvas.Rect.Max.X {
			p.write(mark.label, x-half, frame.Min.Y-2*tick)
		}
	}
}

type tickMark struct {
	label string
	pixel int
}

// ticks marks round indices of an axis, at least gap pixels apart.
func ticks(length, pixels, gap int) (marks []tickMark) {
	if length == 0 {
		return nil
	}
	perIndex, step := float64(pixels)/float64(length), 1
	for i := 0; float64(step)*perIndex < float64(gap) && step < min(length, math.MaxInt/3); i++ {
		step = step / []int{1, 2, 1}[i%3] * []int{2, 5, 2}[i%3] // 1, 2, 5, 10, 20
	}
	if float64(step)*perIndex < float64(gap) {
		step = length
	}
	for i := range (length-1)/step + 1 {
		marks = append(marks, tickMark{number.Grouped(i * step), int((float64(i*step) + 0.5) * perIndex)})
	}
	return marks
}

// legendEms is room for the widest legend.
const legendEms = 26

func (p *painter) legend(g *grid, x, top int) {
	baseline, width := top+p.em*9/10, 12*p.em
	x = p.write("density  "+number.Percent(g.least), x, baseline) + p.em/2
	for i := range width {
		p.fill(image.Rect(x+i, top, x+i+1, top+p.em), p.canvas.Palette[colorOf(float64(i)/float64(width-1))])
	}
	p.write(number.Percent(g.most), x+width+p.em/2, baseline)
}

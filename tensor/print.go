package tensor

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// NumPy's defaults.
const (
	mostPrinted = 1000 // Beyond this many elements, long axes are elided.
	edgeItems   = 3
	lineWidth   = 75
	mostDigits  = 8 // after the point
)

// String prints the elements as NumPy does: in nested brackets and aligned
// columns, to at most 8 digits after the point. Beyond 1,000 elements, only the
// first and last 3 steps of each axis are shown. A tensor that is freed or not on
// the CPU is only described.
func (d *Dense[T]) String() string {
	a := d.array()
	if backend.Hold(call.Plain("tensor.Dense.String", nil), a.Buffer) != nil {
		return fmt.Sprintf("freed %v tensor of shape %v", a.Type, a.Shape)
	}
	defer backend.Release(a.Buffer)
	if !a.Buffer.Device().IsHost() {
		return fmt.Sprintf("%v tensor of shape %v on %v", a.Type, a.Shape, a.Buffer.Device())
	}
	if a.Len() == 0 {
		return "[]"
	}
	p := printer{shape: a.Shape, elide: a.Len() > mostPrinted}
	var shown []T
	values := backend.Host[T](a)
	p.visit(0, 0, a.Strides, func(at int) { shown = append(shown, values[at]) })
	if len(a.Shape) == 0 {
		return fmt.Sprint(shown[0])
	}
	p.words = words(shown)
	p.print(0)
	return p.text.String()
}

type printer struct {
	shape []int
	elide bool
	words []string // the elements that are still to be printed
	text  strings.Builder
}

const gap = -1

// steps returns the steps of an axis that are shown, with gap for those left out.
func (p *printer) steps(axis int) []int {
	var steps []int
	for i, n := 0, p.shape[axis]; i < n; i++ {
		if p.elide && i == edgeItems && n > 2*edgeItems {
			steps, i = append(steps, gap), n-edgeItems
		}
		steps = append(steps, i)
	}
	return steps
}

func (p *printer) visit(axis, at int, strides []int, show func(at int)) {
	if axis == len(p.shape) {
		show(at)
		return
	}
	for _, i := range p.steps(axis) {
		if i != gap {
			p.visit(axis+1, at+i*strides[axis], strides, show)
		}
	}
}

func (p *printer) print(axis int) {
	indent, below := strings.Repeat(" ", axis+1), len(p.shape)-1-axis
	p.text.WriteByte('[')
	if below == 0 {
		p.printRow(indent)
	} else {
		for n, i := range p.steps(axis) {
			if n > 0 {
				p.text.WriteString(strings.Repeat("\n", below) + indent)
			}
			if i == gap {
				p.text.WriteString("...")
			} else {
				p.print(axis + 1)
			}
		}
	}
	p.text.WriteByte(']')
}

func (p *printer) printRow(indent string) {
	line := ""
	for n, i := range p.steps(len(p.shape) - 1) {
		word := "..."
		if i != gap {
			word, p.words = p.words[0], p.words[1:]
		}
		switch {
		case n == 0:
			line = word
		case len(line)+1+len(word) > lineWidth-2*len(indent): // There is a bracket an axis at each end.
			p.text.WriteString(strings.TrimRight(line, " ") + "\n" + indent)
			line = word
		default:
			line += " " + word
		}
	}
	p.text.WriteString(line)
}

// words returns values as text of one width.
func words[T Element](values []T) []string {
	t := element.Of[T]()
	text := make([]string, len(values))
	if t == element.Int32 || t == element.Int64 {
		for i, x := range values {
			text[i] = fmt.Sprint(x)
		}
		return alignRight(text)
	}
	re, im := make([]float64, len(values)), make([]float64, len(values))
	for i, x := range values {
		z := element.Widen(x)
		re[i], im[i] = real(z), imag(z)
	}
	if !t.IsComplex() {
		return floatWords(re, 8*t.Size(), "")
	}
	text = floatWords(re, 4*t.Size(), "")
	for i, word := range floatWords(im, 4*t.Size(), "+") {
		digits := strings.TrimRight(word, " ")
		text[i] += digits + "i" + word[len(digits):]
	}
	return text
}

// floatWords aligns floats of the given width in bits on their points. Those that
// are not negative start with plus.
func floatWords(values []float64, bits int, plus string) []string {
	verb, filler := notation(values), " "
	if verb == 'e' {
		filler = "0"
	}
	type parts struct{ whole, fraction, exponent string }
	split, digits, exponentDigits := make([]parts, len(values)), 0, 0
	for i, x := range values {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, verb, -1, bits), "e")
		if _, fraction, _ := strings.Cut(mantissa, "."); len(fraction) > mostDigits {
			mantissa, exponent, _ = strings.Cut(strconv.FormatFloat(x, verb, mostDigits, bits), "e")
		}
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(mantissa, "+"), ".")
		if whole[0] != '-' {
			whole = plus + whole
		}
		split[i] = parts{whole, strings.TrimRight(fraction, "0"), exponent}
		digits, exponentDigits = max(digits, len(split[i].fraction)), max(exponentDigits, len(exponent))
	}
	text := make([]string, len(values))
	for i, p := range split {
		text[i] = p.whole
		if math.IsNaN(values[i]) || math.IsInf(values[i], 0) {
			continue
		}
		text[i] += "." + p.fraction + strings.Repeat(filler, digits-len(p.fraction))
		if p.exponent != "" {
			text[i] += "e" + p.exponent[:1] + strings.Repeat("0", exponentDigits-len(p.exponent)) + p.exponent[1:]
		}
	}
	return alignRight(text)
}

// notation chooses exponents for values that are very large, small or unlike.
func notation(values []float64) byte {
	low, high := math.Inf(1), 0.0
	for _, x := range values {
		if x = math.Abs(x); x > 0 && x <= math.MaxFloat64 {
			low, high = min(low, x), max(high, x)
		}
	}
	if high >= 1e8 || low < 1e-4 || high/low > 1e3 {
		return 'e'
	}
	return 'f'
}

func alignRight(text []string) []string {
	width := 0
	for _, word := range text {
		width = max(width, len(word))
	}
	for i, word := range text {
		text[i] = strings.Repeat(" ", width-len(word)) + word
	}
	return text
}

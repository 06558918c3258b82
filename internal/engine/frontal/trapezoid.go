package frontal

// panelWidth is how many columns a substitution takes in one pass over its vector.
const panelWidth = 8

// A Trapezoid is some consecutive columns of a sparse lower triangular factor, which share their rows.
// Upper triangular factors are kept as their transposes.
type Trapezoid[S Scalar] struct {
	Rows  []int32 // The first Width of them are on the diagonal.
	Width int
	// values has panels of columns, each from its first diagonal element down. The diagonal is inverted.
	values []S
}

// TrapezoidSize returns how many values a trapezoid holds.
func TrapezoidSize(rows, width int) int {
	whole := width / panelWidth
	return rows*width - panelWidth*panelWidth*whole*(whole-1)/2 - whole*panelWidth*(width%panelWidth)
}

// Lower copies the first columns of a front into values. With unit, their diagonal is taken for ones.
func (w *Workspace[S]) Lower(f Matrix[S], rows []int32, width int, unit bool, values []S) Trapezoid[S] {
	if w.isShared(f.Rows) {
		w.share(width, func(lo, hi int) { packLower(values, f, unit, lo, hi) })
	} else {
		packLower(values, f, unit, 0, width)
	}
	return Trapezoid[S]{rows, width, values}
}

func packLower[S Scalar](values []S, f Matrix[S], unit bool, lo, hi int) {
	rest := values[TrapezoidSize(f.Rows, lo):]
	for j := lo; j < hi; j++ {
		column := f.Column(j)[j-j%panelWidth:]
		if copy(rest, column); unit {
			rest[j%panelWidth] = 1
		} else {
			rest[j%panelWidth] = 1 / column[j%panelWidth]
		}
		rest = rest[len(column):]
	}
}

// Upper copies the first rows of a front into values, as columns.
func (w *Workspace[S]) Upper(f Matrix[S], columns []int32, height int, values []S) Trapezoid[S] {
	if w.isShared(f.Columns) {
		w.share(height, func(lo, hi int) { packUpper(values, f, lo, hi) })
	} else {
		packUpper(values, f, 0, height)
	}
	return Trapezoid[S]{columns, height, values}
}

func packUpper[S Scalar](values []S, f Matrix[S], lo, hi int) {
	rest := values[TrapezoidSize(f.Columns, lo):]
	for first := lo; first < hi; first += panelWidth {
		width, length := min(panelWidth, hi-first), f.Columns-first
		for j := range length {
			for i, x := range f.Data[first+(first+j)*f.Stride:][:width] {
				rest[i*length+j] = x
			}
		}
		for i := range width {
			rest[i*length+i] = 1 / rest[i*length+i]
		}
		rest = rest[width*length:]
	}
}

// InversePivot returns 1 over the diagonal element of column j.
func (t *Trapezoid[S]) InversePivot(j int) S {
	first := j - j%panelWidth
	return t.values[TrapezoidSize(len(t.Rows), first)+(j-first)*(len(t.Rows)-first+1)]
}

// gather copies the elements of x at the rows.
func (t *Trapezoid[S]) gather(x, scratch []S) []S {
	scratch = scratch[:len(t.Rows)]
	for i, row := range t.Rows {
		scratch[i] = x[row]
	}
	return scratch
}

// Forward does these columns' part in overwriting x with L⁻¹·x. scratch has room for the rows.
func (t *Trapezoid[S]) Forward(x, scratch []S) {
	if t.Width == 1 { // Very sparse factors have mostly these.
		known := x[t.Rows[0]] * t.values[0]
		for i := 1; i < len(t.Rows); i++ {
			x[t.Rows[i]] -= t.values[i] * known
		}
		x[t.Rows[0]] = known
		return
	}
	own := t.gather(x, scratch)
	for rest, panel, left := own, t.values, t.Width; left > 0; left -= panelWidth {
		width, length := min(panelWidth, left), len(rest)
		for i := range width {
			sum := rest[i]
			for j, known := range rest[:i] {
				sum -= panel[i+j*length] * known
			}
			rest[i] = sum * panel[i+i*length]
		}
		subtractColumns(rest[width:], panel[width:], length, rest[:width])
		rest, panel = rest[width:], panel[width*length:]
	}
	for i, row := range t.Rows {
		x[row] = own[i]
	}
}

// Backward does these columns' part in overwriting x with L⁻ᵀ·x. It conjugates nothing.
func (t *Trapezoid[S]) Backward(x, scratch []S) {
	if t.Width == 1 {
		sum := x[t.Rows[0]]
		for i := 1; i < len(t.Rows); i++ {
			sum -= t.values[i] * x[t.Rows[i]]
		}
		x[t.Rows[0]] = sum * t.values[0]
		return
	}
	own, end := t.gather(x, scratch), len(t.values)
	for left := t.Width; left > 0; {
		first := (left - 1) &^ (panelWidth - 1)
		rest, width := own[first:], left-first
		length := len(rest)
		end, left = end-width*length, first
		panel := t.values[end:]
		subtractDots(rest[:width], panel[width:], length, rest[width:])
		for j := width - 1; j >= 0; j-- {
			sum, column := rest[j], panel[j*length:][:width]
			for i := width - 1; i > j; i-- {
				sum -= column[i] * rest[i]
			}
			rest[j] = sum * column[j]
		}
	}
	for i, row := range t.Rows[:t.Width] {
		x[row] = own[i]
	}
}

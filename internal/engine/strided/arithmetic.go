package strided

import "github.com/lacuna-sparse/lacuna/internal/run/element"

// An Operator combines two elements.
type Operator uint8

// The operators.
const (
	Add Operator = iota
	Sub
	Mul
	Div
)

// ApplyRun is [Apply] for one run of the views z, x and y, in that order.
func ApplyRun[T element.Any](op Operator, z, x, y []T, r Run) {
	z, x, y = z[r.At.A:], x[r.At.B:], y[r.At.C:]
	if r.Step == (Offsets{1, 1, 1}) {
		Apply(op, z[:r.Len], x, y)
	} else {
		applyStrided(op, z, x, y, r.Step, r.Len)
	}
}

// Apply sets each z[i] to x[i] op y[i].
func Apply[T element.Any](op Operator, z, x, y []T) {
	x, y = x[:len(z)], y[:len(z)]
	switch op {
	case Add:
		for i := range z {
			z[i] = x[i] + y[i]
		}
	case Sub:
		for i := range z {
			z[i] = x[i] - y[i]
		}
	case Mul:
		for i := range z {
			z[i] = x[i] * y[i]
		}
	case Div:
		for i := range z {
			z[i] = x[i] / y[i]
		}
	}
}

func applyStrided[T element.Any](op Operator, z, x, y []T, step Offsets, n int) {
	switch op {
	case Add:
		for i := range n {
			z[i*step.A] = x[i*step.B] + y[i*step.C]
		}
	case Sub:
		for i := range n {
			z[i*step.A] = x[i*step.B] - y[i*step.C]
		}
	case Mul:
		for i := range n {
			z[i*step.A] = x[i*step.B] * y[i*step.C]
		}
	case Div:
		for i := range n {
			z[i*step.A] = x[i*step.B] / y[i*step.C]
		}
	}
}

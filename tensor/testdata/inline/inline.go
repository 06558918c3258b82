// Package inline is compiled by a test, to see that the accessors inline.
package inline

import "github.com/lacuna-sparse/lacuna/tensor"

// Loop calls each method of each accessor.
func Loop(d *tensor.Dense[float32], n int) {
	a1, a2, a3, a4 := d.Accessor1(), d.Accessor2(), d.Accessor3(), d.Accessor4()
	for i := range n {
		a1.Set(a2.At(i, i), i)
		a2.Set(a3.At(i, i, i), i, i)
		a3.Set(a4.At(i, i, i, i), i, i, i)
		a4.Set(a1.At(i), i, i, i, i)
	}
}

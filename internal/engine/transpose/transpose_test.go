package transpose

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/testkit/csrtest"
)

var testCall = call.Plain("test", nil)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAgainstDense(t *testing.T) {
	// The last two shapes take several threads, and bands.
	for _, shape := range [][2]int{{1, 1}, {7, 13}, {2100, 100}, {40, 5000}} {
		rows, columns := shape[0], shape[1]
		dense, want := csrtest.Random(rows, columns, 1), make([]uint32, rows*columns)
		for i, v := range dense {
			want[i%columns*rows+i/columns] = v
		}
		p, values := csrtest.Compress(dense, columns)
		q, got := csr.NewPattern(rows, make([]int32, columns+1), make([]int32, len(values))), make([]uint32, len(values))
		check(t, Words(testCall, p, values, 1, q.Pointers, q.Indices, got))
		csrtest.Check(t, q, got, want)

		clear(q.Indices)
		clear(got)
		order, err := WithOrder(testCall, p, q.Pointers, q.Indices)
		check(t, err)
		check(t, Gather(testCall, got, values, order, [2]int{1, 1}, 1))
		csrtest.Check(t, q, got, want)
	}
}

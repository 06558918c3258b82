package gpu

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	sortTile      = blockThreads * 8 // kSortTile
	mostDigitBits = 8                // log2 of kDigits
)

// digit is Digit in sort.cu.
type digit struct{ shift, values int32 }

// sort writes n keys in rising order to sorted, and to order the position that each
// came from. Equal keys keep their order. The keys are from 0 to below bound and
// are left as they are. All three arrays have the index type t, which holds n.
func (q *queue) sort(t element.Type, sorted, order, keys backend.Address, n, bound int) {
	keyBits := max(1, bits.Len(uint(max(bound-1, 0))))
	passes := ceilDiv(keyBits, mostDigitBits)
	digitBits, tiles := ceilDiv(keyBits, passes), ceilDiv(n, sortTile)
	q.scope(func() {
		counts := q.scratch(tiles<<digitBits, t.Size())
		targets := [2][2]backend.Address{{sorted, order}}
		if passes > 1 {
			targets[1] = [2]backend.Address{q.scratch(n, t.Size()), q.scratch(n, t.Size())}
		}
		from := [2]backend.Address{keys}
		for pass := range passes {
			d, to := digit{int32(pass * digitBits), 1 << digitBits}, targets[(passes-1-pass)%2]
			q.launch(kernelFor("sort", "count_digits", t), grid{x: tiles}, counts, from[0], n, d)
			q.prefixSum(t, counts, tiles<<digitBits)
			q.launch(kernelFor("sort", "place_digits", t), grid{x: tiles}, to[0], to[1], from[0], from[1], counts, n, d)
			from = to
		}
	})
}

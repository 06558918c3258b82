//go:build !purego

package prefix

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

func (b *Block) testVector(passed *Mask, lo, hi int, probes []Probe, next *Block, nextLo int) {
	if kernel.Current() >= kernel.AVX512 {
		testWide(&passed[0], (*byte)(unsafe.Pointer(b)), (*byte)(unsafe.Pointer(next)), lo, hi, nextLo, &probes[0].offset, len(probes))
	} else {
		test(&passed[0], (*byte)(unsafe.Pointer(b)), (*byte)(unsafe.Pointer(next)), lo, hi, nextLo, &probes[0].offset, len(probes))
	}
}

func countBelowVector(positions, keys []int32) { countBelow(&positions[0], &keys[0], len(keys)) }

func transposeVector(m *[64]uint64) { transposeBits(&m[0]) }

func (q *Query) verifyVector(hits []Hit, sketches []Line, refs []Ref, least uint64) int {
	return verify(&hits[0].Product, &q.weights[0], &sketches[0].row, &refs[0], len(refs), least)
}

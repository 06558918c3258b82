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

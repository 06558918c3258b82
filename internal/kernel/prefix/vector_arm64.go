//go:build !purego

package prefix

import "unsafe"

func (b *Block) testVector(passed *Mask, lo, hi int, probes []Probe, next *Block, nextLo int) {
	test(&passed[0], (*byte)(unsafe.Pointer(b)), (*byte)(unsafe.Pointer(next)), lo, hi, nextLo, &probes[0].offset, len(probes))
}

//go:build !(amd64 || arm64) || purego

package prefix

// These are never called: the level of this build is always kernel.Go.

func (*Block) testVector(*Mask, int, int, []Probe, *Block, int) { panic("no vector code") }

func countBelowVector(_, _ []int32) { panic("no vector code") }

func transposeVector(*[64]uint64) { panic("no vector code") }

func (*Query) verifyVector([]Hit, []Line, []Ref, uint64) int { panic("no vector code") }

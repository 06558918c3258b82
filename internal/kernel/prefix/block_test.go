package prefix

import (
	"math/rand/v2"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// A plainPosting is a Posting with nothing packed.
type plainPosting struct {
	has            [Planes]bool
	ref            Ref
	squares, sizes uint8
}

// randomBlock returns a block that ends against a guard page, and what it holds.
func randomBlock(t *testing.T, r *rand.Rand) (*Block, []plainPosting) {
	postings, blocks := Views(kerneltest.Guarded(t, make([]uint64, Words(1))))
	plain := make([]plainPosting, len(postings))
	for i := range plain {
		p, signature := &plain[i], Signature{}
		p.ref, p.squares, p.sizes = r.Uint32(), uint8(r.Uint32())>>r.IntN(6), uint8(r.Uint32())>>r.IntN(6)
		for range r.IntN(Planes) {
			slot := uint16(r.IntN(Slots))
			p.has[slot%Planes], signature = true, signature.With(slot)
		}
		if postings[i].Set(signature, p.ref, p.squares, p.sizes); postings[i].Squares() != p.squares {
			t.Fatalf("posting %d has the squares %d, want %d", i, postings[i].Squares(), p.squares)
		}
	}
	blocks[0].Slice()
	return &blocks[0], plain
}

func TestSliceKeepsEveryPosting(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		b, plain := randomBlock(t, rand.New(rand.NewPCG(1, 1)))
		for i, want := range plain {
			got := plainPosting{ref: b.Refs[i], squares: b.Squares[i], sizes: b.Sizes[i]}
			for plane := range got.has {
				got.has[plane] = b.Planes[plane][i/64]>>(i%64)&1 == 1
			}
			if got != want {
				t.Fatalf("posting %d: got %v, want %v", i, got, want)
			}
		}
	})
}

func TestBlockPassesWhatAPlainLoopPasses(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		const chunks = BlockSize / ChunkSize
		r := rand.New(rand.NewPCG(1, 2))
		b, plain := randomBlock(t, r)
		got := (*Mask)(kerneltest.Guarded(t, make([]uint64, len(Mask{}))))
		for round := range 300 {
			var probes []Probe
			var squares, sizes [BlockSize]int
			most := 2 << r.IntN(8) // Small weights make ties, and large ones sums beyond a byte.
			for k := range 1 + r.IntN(1+round%40) {
				slot, square, size := uint16(r.IntN(Slots)), r.IntN(most), r.IntN(most)
				probes = append(probes, NewProbe(slot, uint8(square), uint8(size)))
				for i := range plain {
					if k == 0 || plain[i].has[slot%Planes] {
						squares[i], sizes[i] = squares[i]+square, sizes[i]+size
					}
				}
			}
			for i := range got {
				got[i] = r.Uint64()
			}
			lo, want := r.IntN(chunks), *got
			hi := lo + 1 + r.IntN(chunks-lo)
			for i := lo * ChunkSize; i < hi*ChunkSize; i++ {
				want[i/64] &^= 1 << (i % 64)
				if squares[i] >= int(plain[i].squares) && sizes[i] >= int(plain[i].sizes) {
					want[i/64] |= 1 << (i % 64)
				}
			}
			if b.Test(got, lo, hi, probes, b, r.IntN(chunks)); *got != want {
				t.Fatalf("%d probes in chunks %d to %d: got %x, want %x", len(probes), lo, hi, *got, want)
			}
		}
	})
}

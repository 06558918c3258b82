package cluster

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/lacuna-sparse/lacuna/distance"
)

// A Block holds the neighbours of consecutive queries from one shard. Beam passes
// it on in a compact binary form.
type Block struct {
	Shard int // the queries' shard, counted in the order of the paths
	First int // the number of the first query
	// Lists has a list for each query, nearest first. Distances that were computed
	// in float32 are widened exactly.
	Lists [][]distance.Neighbor[float64]

	single bool // The distances are float32 values.
	share  share
}

// A share says how much of a job's work something holds. Prism runs later stages
// on what is there after a task has failed, so reaching the last proves nothing.
// The lists of one shard among another count one, and one more for each query.
type share struct{ Done, Whole int }

func (s share) plus(t share) share { return share{s.Done + t.Done, max(s.Whole, t.Whole)} }

type neighbor = distance.Neighbor[float64]

func total[E any](lists [][]E) (n int) {
	for _, list := range lists {
		n += len(list)
	}
	return n
}

// cut parts a finished list from the room after it, so that the lists of a block
// share one allocation.
func cut(all []neighbor) (list, room []neighbor) {
	return all[:len(all):len(all)], all[len(all):]
}

// encodeBlock writes every integer as a varint, and distances in their own width.
func encodeBlock(b Block) []byte {
	width, count := 8, total(b.Lists)
	if b.single {
		width = 4
	}
	out := make([]byte, 0, 48+len(b.Lists)+count*(4+width))
	for _, n := range []int{b.Shard, b.First, b.share.Done, b.share.Whole, width, len(b.Lists), count} {
		out = binary.AppendUvarint(out, uint64(n))
	}
	for _, list := range b.Lists {
		out = binary.AppendUvarint(out, uint64(len(list)))
		for _, n := range list {
			if out = binary.AppendUvarint(out, uint64(n.Row)); b.single {
				out = binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(n.Distance)))
			} else {
				out = binary.LittleEndian.AppendUint64(out, math.Float64bits(n.Distance))
			}
		}
	}
	return out
}

var errDamagedBlock = errors.New("cluster: a block of neighbours was damaged between workers")

func decodeBlock(in []byte) (Block, error) {
	damaged := false
	next := func(most int) int {
		n, size := binary.Uvarint(in)
		if size <= 0 || n > uint64(most) {
			damaged = true
			return 0
		}
		in = in[size:]
		return int(n)
	}
	b := Block{Shard: next(math.MaxInt), First: next(math.MaxInt)}
	b.share, b.single = share{next(math.MaxInt), next(math.MaxInt)}, next(8) == 4
	b.Lists = make([][]neighbor, next(len(in)))
	all := make([]neighbor, 0, next(len(in)))
	for i := range b.Lists {
		for range next(cap(all)) {
			n := neighbor{Row: next(math.MaxInt)}
			switch {
			case b.single && len(in) >= 4:
				n.Distance, in = float64(math.Float32frombits(binary.LittleEndian.Uint32(in))), in[4:]
			case !b.single && len(in) >= 8:
				n.Distance, in = math.Float64frombits(binary.LittleEndian.Uint64(in)), in[8:]
			default:
				return Block{}, errDamagedBlock
			}
			all = append(all, n)
		}
		b.Lists[i], all = cut(all)
	}
	if damaged || len(in) > 0 {
		return Block{}, errDamagedBlock
	}
	return b, nil
}

package cluster

import (
	"math"
	"reflect"
	"testing"
)

func TestBlockCoder(t *testing.T) {
	lists := [][]neighbor{{{Row: 1 << 40, Distance: float64(float32(0.1))}, {Row: 0, Distance: math.Inf(1)}}, {}}
	for _, single := range []bool{false, true} {
		want := Block{Shard: 300, First: 1 << 35, Lists: lists, single: single, share: share{3, 1 << 36}}
		data := encodeBlock(want)
		if got, err := decodeBlock(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
		for size := range data {
			if got, err := decodeBlock(data[:size]); err == nil {
				t.Errorf("%d of %d bytes decode as %v", size, len(data), got)
			}
		}
	}
}

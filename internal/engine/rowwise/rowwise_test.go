package rowwise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var testCall = call.Plain("test", []call.Option{call.ThreadsKey.Set(3)})

const scale = 0.7

// draw returns a matrix with some empty rows, and one that is longer than a run.
func draw(random *rand.Rand, entry Entry, ordered bool) Matrix[float64, int32] {
	m, nnz := Matrix[float64, int32]{Pointers: []int32{0}}, 0
	for row := range 300 {
		if nnz += random.IntN(20); row == 100 {
			nnz += 2 * runValues
		}
		m.Pointers = append(m.Pointers, int32(nnz))
	}
	if ordered {
		for _, k := range random.Perm(nnz) {
			m.Order = append(m.Order, int32(k))
		}
	}
	for range nnz * entry.size() {
		m.In, m.Upstream = append(m.In, random.Float64()), append(m.Upstream, random.NormFloat64())
	}
	m.Out = make([]float64, len(m.In))
	return m
}

// reference follows the definitions, for each row of cells and each channel.
func reference(m Matrix[float64, int32], e Entry) []float64 {
	want := make([]float64, len(m.In))
	for line := range (len(m.Pointers) - 1) * e.Rows * e.Channels {
		row, within, channel := line/e.Channels/e.Rows, line/e.Channels%e.Rows, line%e.Channels
		var positions []int
		for k := m.Pointers[row]; k < m.Pointers[row+1]; k++ {
			entry := int(k)
			if m.Order != nil {
				entry = int(m.Order[k])
			}
			for j := range e.Columns {
				positions = append(positions, entry*e.size()+within*e.RowStride+j*e.ColumnStride+channel)
			}
		}
		sum := 0.0
		for _, at := range positions {
			if m.Upstream == nil {
				sum += math.Exp(scale * m.In[at])
			} else {
				sum += m.In[at] * m.Upstream[at]
			}
		}
		for _, at := range positions {
			if m.Upstream == nil {
				want[at] = math.Exp(scale*m.In[at]) / sum
			} else {
				want[at] = scale * m.In[at] * (m.Upstream[at] - sum)
			}
		}
	}
	return want
}

func TestAgainstTheDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, entry := range []Entry{{1, 1, 1, 1, 1}, {2, 3, 2, 6, 2}, {2, 3, 1, 1, 2}} {
		for _, gradient := range []bool{false, true} {
			batch := []Matrix[float64, int32]{draw(random, entry, false), draw(random, entry, true)}
			if !gradient {
				batch[0].Upstream, batch[1].Upstream = nil, nil
			}
			if err := Softmax(testCall, batch, entry, scale); err != nil {
				t.Fatal(err)
			}
			for i, m := range batch {
				if !slices.EqualFunc(m.Out, reference(m, entry), func(x, y float64) bool { return math.Abs(x-y) < 1e-11 }) {
					t.Errorf("entries %v, gradient %v: member %d is wrong", entry, gradient, i)
				}
			}
		}
	}
}

package conformance

import (
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// The other tests leave a real GPU nearly idle, where races do not show. This matrix
// grows with the multiprocessors, so that all are busy and threads stride over their work.
func TestWorkThatFillsTheDevice(t *testing.T) {
	const columns = 1000 // So few that the wider operands go through shared memory.
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		lengths := slices.Repeat([]int{0, 1, 5, 33, 130, 700, 17, 260}, 8*gputest.Backend(d).Properties.Multiprocessors)
		ctx, rows, host := t.Context(), len(lengths), withRowLengths[float32](t, columns, lengths)
		checkLikeCPU(t, d, exact, func(r *trial[float32]) {
			a := r.move(host)
			r.record("Transpose", r.sparse(sparse.Transpose(ctx, a)).Values())
			for _, width := range []int{1, 8, 64} {
				left, right := r.operand(rowMajor, rows, width), r.operand(rowMajor, columns, width)
				r.record("MatMul", r.dense(sparse.MatMul(ctx, a, right)), r.dense(sparse.MatMul(ctx, a.T(), left)))
				r.record("SDDMM", r.sparse(sparse.SDDMM(ctx, a, left, right)).Values())
			}

			index, err := distance.NewIndex(ctx, a, distance.Manhattan)
			r.check(err, index)
			for _, k := range []int{10, 40} { // in shared and in global memory
				r.recordLists(index.NearestSelf(ctx, k))
			}
		})
		checkLikeCPU(t, d, softRoundings, func(r *trial[float32]) { r.softmax(ctx, host) })
	})
}

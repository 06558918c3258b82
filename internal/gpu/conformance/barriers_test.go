package conformance

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/gpu/kernels"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// More tiles than the stand-in has blocks, so that a block uses its shared memory again.
func turnManyTiles(r *trial[float32]) {
	r.record("Clone", r.dense(r.operand(reversed, 33, 40*32).Clone()))
}

// workFor returns, for the start of a file's name, small calls that pass all its barriers.
func workFor(t *testing.T) map[string]func(*trial[float32]) {
	ctx := t.Context()
	full := withRowLengths[float32](t, 80, slices.Repeat([]int{40}, 40))
	// Its first row is blank, and its columns have both lists and panels.
	mixed := withRowLengths[float32](t, 200, append([]int{0, 100}, slices.Repeat([]int{4, 1, 9}, 30)...))
	queries := withRowLengths[float32](t, 200, []int{0, 100})
	// A warp's entries share columns, and a prefix sum over its rows takes several tiles.
	narrow := withRowLengths[float32](t, 80, slices.Repeat([]int{4, 0, 0, 0, 0, 0, 0, 0, 0, 0}, 110))
	transpose := func(r *trial[float32]) {
		r.record("Transpose", r.sparse(sparse.Transpose(ctx, r.move(narrow))).Values())
	}
	multiply := func(m *sparse.Compressed[float32], width int) func(*trial[float32]) {
		return func(r *trial[float32]) {
			r.record("MatMul", r.dense(sparse.MatMul(ctx, r.move(m), r.operand(rowMajor, 80, width))))
		}
	}
	return map[string]func(*trial[float32]){
		"dense": turnManyTiles, "sort": transpose, "scan": transpose, "common": multiply(narrow, 4),
		"spmv": multiply(full, 1), "spmm": multiply(full, 64),
		"sddmm": func(r *trial[float32]) {
			left, right := r.operand(rowMajor, 40, 40), r.operand(rowMajor, 80, 40)
			r.record("SDDMM", r.sparse(sparse.SDDMM(ctx, r.move(full), left, right)).Values())
		},
		"distance": func(r *trial[float32]) {
			a, b := r.move(queries), r.move(mixed)
			r.record("Pairwise", r.dense(distance.Pairwise(ctx, a, b, distance.Jaccard)))
			index, err := distance.NewIndex(ctx, b, distance.Manhattan)
			r.check(err, index)
			r.recordLists(index.Nearest(ctx, a, 5))
		},
	}
}

// Each barrier is left out in turn. A new one needs calls in workFor that show what it is for.
func TestTheStandInMissesNoBarrier(t *testing.T) {
	d, driver, work := gputest.StandIn(t), gputest.Driver(t), workFor(t)
	for _, calls := range work {
		checkLikeCPU(t, d, 1, calls)
	}
	if err := driver.Misuse(); err != nil {
		t.Fatal(err)
	}
	for _, file := range sparsetest.Must(fs.Glob(kernels.Sources, "*"))(t) {
		for i, line := range strings.Split(string(sparsetest.Must(kernels.Sources.ReadFile(file))(t)), "\n") {
			if !strings.Contains(line, "__syncthreads(") && !strings.Contains(line, "__syncwarp(") {
				continue
			}
			t.Run(fmt.Sprintf("%s:%d", file, i+1), func(t *testing.T) {
				calls := work[file[:strings.IndexAny(file, "._")]]
				if calls == nil {
					t.Fatal("workFor has no calls for this file")
				}
				var err error
				driver.OmitBarrier(file, i+1, func() { err = likeCPU(t, 1, calls)(d) })
				// No kernel calls a block_ function twice, so none needs the barrier at its end.
				needed := !strings.Contains(line, "The next call")
				if misuse := driver.Misuse(); (misuse != nil || err != nil) != needed {
					t.Errorf("without it the stand-in found %v, and the calls gave %v", misuse, err)
				}
			})
		}
	}
}

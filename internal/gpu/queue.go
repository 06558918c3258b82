package gpu

import (
	"cmp"
	"math"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

const (
	blockThreads  = 256   // kBlockThreads in common.cuh
	mostBlocksYZ  = 65535 // along a grid's second and third axis
	blocksPerCore = 32    // for each multiprocessor, in a kernel that strides over its work
	// Work is cut into steps so that no scratch array is larger, unless the least step needs it.
	stepBytes = 256 << 20
	// The multiply-adds that one launch gives each multiprocessor. A kernel cannot be cancelled,
	// and a display's watchdog ends it after about two seconds. If each loads 8 bytes, at the
	// 10 GB/s that is a multiprocessor's share of a modest card's memory, these take 0.2 s.
	coreWork = 1 << 28
)

// A queue is the work of one operation. Its steps run in order, and may run
// after their methods return. After the first failure they do nothing, so a
// launcher need not check each one; it checks q.err before it trusts a download.
type queue struct {
	*Device
	call      call.Call
	err       error
	temporary []backend.Address
	pending   int // the work that inSteps has issued since it last waited
}

// run lets enqueue issue work, waits for it, and frees its scratch memory.
func (d *Device) run(c call.Call, enqueue func(q *queue)) error {
	q := &queue{Device: d, call: c}
	return c.Wrap(d.enter(func() error {
		defer q.release(0)
		enqueue(q)
		// Even after a failure: kernels may still be using the operands.
		q.wait()
		return q.err
	}))
}

// wait returns when the steps so far have run.
func (q *queue) wait() { q.fail(q.check(q.api.Synchronize(driver.DefaultStream), "running kernels")) }

func (q *queue) fail(err error) { q.err = cmp.Or(q.err, err) }

// ok reports whether the work should go on.
func (q *queue) ok() bool {
	q.fail(q.call.Err())
	return q.err == nil
}

// device returns the device on which to allocate results.
func (d *Device) device() backend.Device { return backend.NewDevice(d) }

// scratch returns memory for count items of the given size, with unspecified
// contents, that lasts until the end of the run or of the enclosing scope.
func (q *queue) scratch(count, size int) backend.Address {
	bytes, err := q.call.Bytes(count, size)
	if q.fail(err); !q.ok() || bytes == 0 {
		return 0
	}
	at, err := q.Allocate(bytes)
	if q.fail(err); err == nil {
		q.temporary = append(q.temporary, at)
	}
	return at
}

// budget returns the bytes that a scratch array of one step may have. It halves the
// call's limit, since a search has its lists both in parts and merged.
func (q *queue) budget() int { return min(stepBytes, q.call.Limit()/2) }

// scope frees the scratch memory that do asks for, so that a loop can reuse it.
func (q *queue) scope(do func()) {
	defer q.release(len(q.temporary))
	do()
}

func (q *queue) release(from int) {
	for _, at := range q.temporary[from:] {
		_ = q.Free(at) // The pool keeps what the driver refuses.
	}
	q.temporary = q.temporary[:from]
}

// upload has read src when it returns.
func (q *queue) upload(dst backend.Address, src []byte) {
	if q.ok() && len(src) > 0 {
		q.fail(q.check(q.api.Upload(dst, driver.Pointer(&src[0]), uint64(len(src))), "copying from the host"))
	}
}

// download waits for the steps before it, and has written dst when it returns.
func (q *queue) download(dst []byte, src backend.Address) {
	if q.ok() && len(dst) > 0 {
		q.fail(q.check(q.api.Download(driver.Pointer(&dst[0]), src, uint64(len(dst))), "copying to the host"))
	}
}

// A grid counts the blocks of a launch, each of blockThreads. y and z may be left 0 for 1.
type grid struct{ x, y, z int }

// over returns the grid for a kernel that visits n items with FOR_EACH.
func (d *Device) over(n int) grid {
	return grid{x: min(ceilDiv(n, blockThreads), blocksPerCore*d.Properties.Multiprocessors)}
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }

// launch starts a kernel, unless g.x is 0. Each argument is a value without Go
// pointers, laid out as its parameter is: an int for an i64, a backend.Address
// for a pointer, a struct for a struct. Their sizes are checked against the PTX.
func (q *queue) launch(k kernel, g grid, args ...any) {
	if !q.ok() || g.x == 0 {
		return
	}
	if g.x > math.MaxInt32 || max(g.y, g.z) > mostBlocksYZ {
		q.fail(fault.Errorf(fault.TooLarge, "the launch %+v of %s is too large for %s", g, k.name, q.Name()))
		return
	}
	f, err := q.function(k)
	if q.fail(err); err != nil {
		return
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	parameters := pack(&pinner, f.parameters, args)
	if parameters == nil {
		q.fail(fault.Errorf(fault.Invalid, "%s takes parameters of %v bytes, not %#v", k.name, f.parameters, args))
		return
	}
	if result := q.withRoom(func() driver.Result {
		return q.api.Launch(f.handle, uint32(g.x), uint32(max(g.y, 1)), uint32(max(g.z, 1)),
			blockThreads, 1, 1, 0, driver.DefaultStream, parameters, nil)
	}); result != driver.Success {
		q.fail(q.check(result, "launching "+k.name))
	}
}

// inSteps cuts a grid along x into launches of bounded work, for a kernel whose work can be
// many passes over its operands. It waits once that much is under way, so that a cancellation
// stops the rest.
func (q *queue) inSteps(g grid, blockWork int, launch func(part grid, firstBlock int)) {
	blockWork = max(1, blockWork) * max(1, g.y) * max(1, g.z)
	step := max(1, q.launchWork/blockWork)
	for first := 0; first < g.x && q.ok(); first += step {
		part := grid{min(step, g.x-first), g.y, g.z}
		if q.pending > 0 && q.pending+part.x*blockWork > q.launchWork {
			q.wait()
			q.pending = 0
		}
		q.pending += part.x * blockWork
		launch(part, first)
	}
}

// pack returns an array of pointers to copies of args, or nil unless they have the given sizes.
func pack(pinner *runtime.Pinner, sizes []int, args []any) *uintptr {
	if len(args) != len(sizes) {
		return nil
	}
	next := len(args)
	words := next + 1
	for _, size := range sizes {
		words += ceilDiv(size, 8)
	}
	block := make([]uintptr, words)
	pinner.Pin(&block[0])
	for i, arg := range args {
		value := reflect.ValueOf(arg)
		if int(value.Type().Size()) != sizes[i] || value.Kind() == reflect.Pointer {
			return nil
		}
		at := unsafe.Pointer(&block[next])
		reflect.NewAt(value.Type(), at).Elem().Set(value)
		block[i] = uintptr(at)
		next += ceilDiv(sizes[i], 8)
	}
	return &block[0]
}

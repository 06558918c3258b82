// Command native is the shared library of the Python package. lacuna.h describes its
// interface, and this file is the only one that uses cgo.
//
//	go build -buildmode=c-shared
package main

// #include "lacuna.h"
import "C"

import (
	"os"
	"runtime/debug"
	"slices"
	"time"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

func main() {}

func init() {
	if os.Getenv("GOMEMLIMIT") == "" {
		// The collector must get to work before the system's limit is reached.
		debug.SetMemoryLimit(int64(memory.Limit() / 8 * 7))
	}
}

// An array is a lacuna_array.
var _ [C.sizeof_lacuna_array]byte = [unsafe.Sizeof(array{})]byte{}

//export lacuna_version
func lacuna_version() C.int64_t { return C.LACUNA_VERSION }

//export lacuna_run
func lacuna_run(call *C.lacuna_call) {
	j := begin(call)
	j.run()
	report(call, j, true)
}

//export lacuna_start
func lacuna_start(call *C.lacuna_call) { go begin(call).run() }

//export lacuna_wait
func lacuna_wait(call *C.lacuna_call, milliseconds C.int64_t) {
	if j := jobOf(handle(call.handle)); j != nil {
		report(call, j, j.wait(time.Duration(milliseconds)*time.Millisecond))
	}
}

//export lacuna_release
func lacuna_release(h C.lacuna_handle) { release(handle(h)) }

//export lacuna_nearest_one
func lacuna_nearest_one(
	index C.lacuna_handle, threads, count, columnType C.int64_t, columns, values unsafe.Pointer,
	k C.int64_t, radius C.double, rows *C.int64_t, distances unsafe.Pointer,
) C.int64_t {
	return C.int64_t(nearestOne(handle(index), singleQuery{
		threads: int(threads), columns: array{columns, int64(count), elementType(columnType)}, values: values,
		radius: float64(radius), rows: unsafe.Slice((*int64)(unsafe.Pointer(rows)), k), distances: distances,
	}))
}

func begin(call *C.lacuna_call) *job {
	arrays := slices.Clone(unsafe.Slice((*array)(unsafe.Pointer(call.arrays)), call.array_count))
	j := newJob(C.GoString(call.operation), C.GoString(call.arguments), arrays, int(call.threads))
	call.handle = C.lacuna_handle(j.handle)
	return j
}

func report(call *C.lacuna_call, j *job, ended bool) {
	call.done, call.total = C.int64_t(j.done.Load()), C.int64_t(j.total.Load())
	if ended {
		call.reply = (*C.char)(unsafe.Pointer(unsafe.SliceData(j.reply)))
		call.results = (*C.lacuna_array)(unsafe.Pointer(unsafe.SliceData(j.results)))
	}
}

package tensor

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// On makes a constructor place its tensor on d. The default is the CPU. [Empty], [EmptyLike], [Zeros], [Full],
// [FromValues] and [Random] take it. In package sparse so do New, NewCSR, NewCSC, NewCOO, Zeros, Identity,
// FromDiagonal, Random and a Builder's To methods.
func On(d device.Device) lacuna.Option { return backend.DeviceKey.Set(backend.Device(d)) }

func placement(opts []lacuna.Option) backend.Device {
	return backend.DeviceKey.Get(opts, backend.Device{})
}

// build allocates a row-major tensor for write to set, and frees it if that fails.
func build[T Element](c call.Call, d backend.Device, shape []int, write func(*backend.Array) error) (*Dense[T], error) {
	result, err := restoreDense[T](backend.NewArray(c, d, element.Of[T](), shape))
	if err != nil {
		return nil, err
	}
	if err := write(result.array()); err != nil {
		result.Free()
		return nil, err
	}
	return result, nil
}

// Empty returns a tensor whose elements are unspecified until they are written.
func Empty[T Element](shape []int, opts ...lacuna.Option) (*Dense[T], error) {
	return restoreDense[T](backend.NewArray(call.Plain("tensor.Empty", opts), placement(opts), element.Of[T](), shape))
}

// EmptyLike returns a row-major tensor with the shape of like and, unless [On]
// names another, its device. The elements are unspecified until they are written.
func EmptyLike[T Element](like *Dense[T], opts ...lacuna.Option) (*Dense[T], error) {
	c, a := call.Plain("tensor.EmptyLike", opts), like.array()
	return restoreDense[T](backend.NewArray(c, backend.DeviceKey.Get(opts, a.Buffer.Device()), a.Type, a.Shape))
}

// Zeros returns a tensor of zeros.
func Zeros[T Element](shape []int, opts ...lacuna.Option) (*Dense[T], error) {
	return full[T](call.Plain("tensor.Zeros", opts), placement(opts), shape, 0)
}

// Full returns a tensor whose every element is value.
func Full[T Element](shape []int, value T, opts ...lacuna.Option) (*Dense[T], error) {
	return full(call.Plain("tensor.Full", opts), placement(opts), shape, value)
}

func full[T Element](c call.Call, d backend.Device, shape []int, value T) (*Dense[T], error) {
	return build[T](c, d, shape, func(a *backend.Array) error { return backend.Fill(c, a, value) })
}

// FromValues returns a tensor with a copy of values, which are in row-major order.
func FromValues[T Element](shape []int, values []T, opts ...lacuna.Option) (*Dense[T], error) {
	c := call.Plain("tensor.FromValues", opts)
	a, err := wrap(c, shape, values)
	if err != nil {
		return nil, err
	}
	return restoreDense[T](backend.Clone(c, placement(opts), a.Type, &a))
}

// Wrap returns a row-major tensor whose storage is values, with no copy.
func Wrap[T Element](shape []int, values []T) (*Dense[T], error) {
	return restoreDense[T](wrap(call.Plain("tensor.Wrap", nil), shape, values))
}

func wrap[T Element](c call.Call, shape []int, values []T) (backend.Array, error) {
	count, err := backend.Count(c, shape)
	if err != nil {
		return backend.Array{}, err
	}
	if count != len(values) {
		return backend.Array{}, c.Errorf(fault.Shape, "shape %v needs %d values, not %d", shape, count, len(values))
	}
	return backend.RowMajor(backend.WrapHost(values), element.Of[T](), 0, shape), nil
}

// Random returns a tensor of uniform random elements: floats, and both parts of
// complex numbers, in [0, 1), and integers in [0, 100). One seed and element
// type give one row-major sequence, whatever the shape, device or thread count.
func Random[T Element](shape []int, seed uint64, opts ...lacuna.Option) (*Dense[T], error) {
	c := call.Plain("tensor.Random", opts)
	draw := func(a *backend.Array) error { return randomize(c, a, seed) }
	d := placement(opts)
	if d.IsHost() {
		return build[T](c, d, shape, draw)
	}
	onHost, err := build[T](c, backend.Device{}, shape, draw)
	if err != nil {
		return nil, err
	}
	return restoreDense[T](backend.Clone(c, d, element.Of[T](), onHost.array()))
}

const (
	// Each block of this many numbers has a generator of its own. A change
	// would change what every seed gives.
	randomBlock    = 1 << 14
	randomIntegers = 100
)

// randomize sets the whole buffer of a new array.
func randomize(c call.Call, a *backend.Array, seed uint64) error {
	bytes := backend.Slice[uint8](a.Buffer)
	switch a.Type {
	case element.Float32, element.Complex64:
		return drawAll(c, memory.As[float32](bytes), seed, (*rand.Rand).Float32)
	case element.Float64, element.Complex128:
		return drawAll(c, memory.As[float64](bytes), seed, (*rand.Rand).Float64)
	case element.Int32:
		return drawAll(c, memory.As[int32](bytes), seed, func(r *rand.Rand) int32 { return r.Int32N(randomIntegers) })
	default:
		return drawAll(c, memory.As[int64](bytes), seed, func(r *rand.Rand) int64 { return r.Int64N(randomIntegers) })
	}
}

func drawAll[T Real](c call.Call, values []T, seed uint64, draw func(*rand.Rand) T) error {
	return c.Ranges(len(values), randomBlock, func(_, lo, hi int) {
		var key [32]byte
		binary.LittleEndian.PutUint64(key[:], seed)
		binary.LittleEndian.PutUint64(key[8:], uint64(lo))
		r := rand.New(rand.NewChaCha8(key))
		for i := lo; i < hi; i++ {
			values[i] = draw(r)
		}
	})
}

package cuda

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
)

// install makes the stand-in, as alter leaves it, the driver for one test.
func install(t *testing.T, alter func(api *driver.API)) {
	api := *gputest.Driver(t).API
	alter(&api)
	use(t, &system{opened: map[int]device.Device{}, load: func() (*driver.API, error) { return &api, nil }})
}

func use(t *testing.T, s *system) {
	earlier := installed
	installed = s
	t.Cleanup(func() { installed = earlier })
}

func closeAll(t *testing.T) {
	for ordinal, d := range installed.opened {
		delete(installed.opened, ordinal)
		if err := gputest.Backend(d).Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestNoDriverIsAnError(t *testing.T) {
	use(t, newSystem(filepath.Join(t.TempDir(), "absent")))
	_, err := Open(0)
	sparsetest.CheckError(t, err, lacuna.ErrDevice, "cuda.Open: the NVIDIA driver cannot be loaded")
	_, err = Devices()
	sparsetest.CheckError(t, err, lacuna.ErrDevice, "cuda.Devices: the NVIDIA driver cannot be loaded")
}

func TestOpenGivesOneDeviceForEachGPU(t *testing.T) {
	install(t, func(*driver.API) {})
	defer closeAll(t)
	first, second := sparsetest.Must(Open(0))(t), sparsetest.Must(Open(0))(t)
	if first != second || first.String() != "cuda:0" || first.IsCPU() {
		t.Errorf("got %v and %v", first, second)
	}
	if memory := sparsetest.Must(Usage(first))(t); memory.InUse != 0 {
		t.Errorf("the self-test left %+v", memory)
	}
	for _, ordinal := range []int{-1, 1} {
		_, err := Open(ordinal)
		sparsetest.CheckError(t, err, lacuna.ErrDevice, "there is no cuda:", "the number of GPUs is 1")
	}
	want := Properties{Name: "Stand-in", Major: 7, Minor: 5, Multiprocessors: 1, Memory: 1 << 30}
	if list := sparsetest.Must(Devices())(t); len(list) != 1 || list[0] != want {
		t.Errorf("got %+v", list)
	}
}

func TestNoGPUIsAnEmptyList(t *testing.T) {
	install(t, func(api *driver.API) { api.Init = func(uint32) driver.Result { return driver.NoDevice } })
	if list, err := Devices(); len(list) != 0 || err != nil {
		t.Errorf("got %v, %v", list, err)
	}
	_, err := Open(0)
	sparsetest.CheckError(t, err, lacuna.ErrDevice, "the number of GPUs is 0")
}

func TestOpenRefusesWhatIsUnfit(t *testing.T) {
	for want, alter := range map[string]func(api *driver.API){
		"driver is for CUDA 10.2, and Lacuna needs 11.0": func(api *driver.API) {
			api.Version = func(version *int32) driver.Result { *version = 10020; return driver.Success }
		},
		"compute capability 6.6, and Lacuna needs 7.0": func(api *driver.API) {
			api.DeviceAttribute = func(value *int32, _ driver.Attribute, _ int32) driver.Result { *value = 6; return driver.Success }
		},
		"cuda:0 (Stand-in) failed its self-test": func(api *driver.API) {
			download := api.Download
			api.Download = func(dst driver.Pointer, src driver.Address, size uint64) driver.Result {
				defer func() { *(*byte)(dst) ^= 1 }()
				return download(dst, src, size)
			}
		},
	} {
		install(t, alter)
		before := gputest.Driver(t).Live()
		_, err := Open(0)
		sparsetest.CheckError(t, err, lacuna.ErrDevice, want)
		if after := gputest.Driver(t).Live(); after != before {
			t.Errorf("%s: the driver has %+v, not %+v", want, after, before)
		}
	}
}

func TestOpenSurvivesFailures(t *testing.T) {
	install(t, func(*driver.API) {})
	s := gputest.Driver(t)
	before := s.Live()
	for n, reached := 1, true; reached; n++ {
		var err error
		reached = s.FailCall(n, func() { _, err = Open(0) })
		if reached != errors.Is(err, lacuna.ErrDevice) {
			t.Fatalf("with call %d failing: %v", n, err)
		}
		closeAll(t)
		if after := s.Live(); after != before {
			t.Fatalf("after call %d failed (%v) the driver has %+v, not %+v", n, err, after, before)
		}
	}
}

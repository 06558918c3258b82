package main

import (
	"errors"
	"strings"
	"testing"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/cuda"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
)

// pretend makes the command see these GPUs, and open each as d or fail with err.
func pretend(t *testing.T, d device.Device, err error, gpus ...cuda.Properties) {
	t.Cleanup(func() { openGPU, listGPUs = cuda.Open, cuda.Devices })
	openGPU = func(int) (device.Device, error) { return d, err }
	listGPUs = func() ([]cuda.Properties, error) { return gpus, nil }
}

func deviceShell(t *testing.T) *shell {
	sh := newShell(t, files{
		"a.mtx":     matrixMarket("3 4 5", "1 1 3", "1 4 4", "2 2 -1", "3 1 6", "3 3 8"),
		"named.csv": "user,item,n\nann,tea,2\nbob,jam,5\nann,jam,1\n",
	})
	sh.run("convert a.mtx a.npy").ok()
	return sh
}

func TestAGPUPrintsWhatTheCPUDoes(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		pretend(t, d, nil)
		sh := deviceShell(t)
		for _, line := range []string{
			"transpose a.mtx - --to mtx", "transpose a.mtx - --to npz --dtype complex64", "transpose a.npy - --to mtx",
			"transpose named.csv - --to csv",
			"knn a.mtx -m manhattan", "knn a.mtx a.npy -m dot -k 2 --dtype float32", "knn named.csv -m manhattan -r 9 --to mtx",
			"cdist a.mtx -m chebyshev", "cdist a.npy a.mtx -m manhattan --to npy",
			"matmul a.mtx a.npy - --transpose-b --to mtx", "matmul a.npy a.mtx - --transpose-a --to npy",
		} {
			sh.run(line, "--device", "cuda").prints(sh.run(line).ok().stdout)
		}
		sh.run("matmul a.mtx a.mtx out.npz --transpose-b --device cuda:0").
			fails(badData, "matmul cannot do this on cuda:0: use --device cpu")
	})
}

func TestADeviceThatCannotBeHadIsReportedFirst(t *testing.T) {
	pretend(t, device.CPU(), errors.New("no driver"))
	sh := newShell(t, nil)
	for _, line := range []string{"knn a.mtx", "cdist a.mtx", "matmul a.mtx a.mtx b.mtx", "transpose a.mtx b.mtx"} {
		sh.run(line, "--device", "cuda:2").fails(badData, "--device cuda:2: no driver")
		for _, name := range []string{"gpu", "cuda:", "cuda:-1", "cuda:x", "0", ""} {
			sh.run(line, "--device", name).fails(badUsage, "a device is cpu, cuda, or cuda:N")
		}
	}
	sh.holds()
}

func TestDevicesListsWhatThereIs(t *testing.T) {
	sh := newShell(t, nil)
	sh.run("devices --threads 1").shows("cpu ", "instruction set", "threads 1,", "\ncuda")

	pretend(t, device.CPU(), nil)
	sh.run("devices").shows("none: the NVIDIA driver shows no GPU")
	pretend(t, device.CPU(), errors.New("too old"), cuda.Properties{Ordinal: 1, Name: "K80", Major: 3, Minor: 7})
	sh.run("devices").shows("cuda:1  K80, compute capability 3.7", "unusable: too old")
}

func shrinkTrials(t *testing.T) {
	size := trialSize
	t.Cleanup(func() { trialSize = size })
	trialSize.rows, trialSize.columns, trialSize.rowEntries, trialSize.width, trialSize.queries = 40, 30, 3, 4, 2
}

func TestDevicesComparesAGPUWithTheCPU(t *testing.T) {
	shrinkTrials(t)
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		pretend(t, d, nil, cuda.Properties{Name: "some GPU"})
		r := newShell(t, nil).run("devices --test").shows("some GPU", "40 × 30 with 120 entries", "index and knn")
		if strings.Count(r.stdout, " ms") != 2*len(trials) || strings.Count(r.stdout, "agrees") != len(trials) {
			t.Errorf("it printed\n%s", r.stdout)
		}
	})
}

func TestDevicesReportsAWrongResult(t *testing.T) {
	shrinkTrials(t)
	pretend(t, gputest.StandIn(t), nil, cuda.Properties{})
	api := gputest.Driver(t).API
	download := api.Download
	defer func() { api.Download = download }()
	api.Download = func(dst driver.Pointer, src driver.Address, size uint64) driver.Result {
		result := download(dst, src, size)
		if int(size) == 4*trialSize.rows { // the product with a vector
			unsafe.Slice((*float32)(dst), trialSize.rows)[7] += 0.01
		}
		return result
	}
	r := newShell(t, nil).run("devices --test")
	r.has(r.stdout, []string{"FAILED: number 7 is", "agrees"}).has(r.stderr, []string{"cuda:0 failed 1 of 7 comparisons"})
	if r.code != badData {
		t.Errorf("the exit status is %d", r.code)
	}
}

func TestDevicesHasNothingToTestWithoutAGPU(t *testing.T) {
	pretend(t, device.CPU(), errors.New("too old"), cuda.Properties{})
	r := newShell(t, nil).run("devices --test")
	if r.has(r.stdout, []string{"unusable: too old"}).has(r.stderr, []string{"no usable GPU"}); r.code != badData {
		t.Errorf("the exit status is %d", r.code)
	}
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/cuda"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

func init() { subcommands = append(subcommands, devicesCommand) }

var listGPUs = cuda.Devices

func devicesCommand(a *app) *cobra.Command {
	var test bool
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the processor and the GPUs that can be used",
		Long: `List what --device can name: the processor, with the instruction set, threads
and memory that Lacuna uses, and each NVIDIA GPU. Each GPU is given a short test.

--test also runs products, distances and a search on random data, on the
processor and on each GPU. It prints the best time of each, without copies to
and from the GPU, and fails unless the results agree.

LACUNA_ISA=go|avx2|avx512|neon caps the instruction set, and
CUDA_VISIBLE_DEVICES chooses among GPUs.`,
		Example: "  lacuna devices\n  lacuna devices --test",
		Args:    operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintf(w, "cpu\t%s, instruction set %v, threads %d, memory %v\n", runtime.GOARCH, kernel.Current(),
				min(cmp.Or(a.threads, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0)), memory.Size(memory.Limit()))
			usable := describeGPUs(w)
			if err := w.Flush(); err != nil || !test {
				return err
			}
			if len(usable) == 0 {
				return errors.New("there is no usable GPU to test")
			}
			var errs []error
			for _, d := range usable {
				errs = append(errs, testGPU(cmd.Context(), a.stdout, d, a.options()))
			}
			return errors.Join(errs...)
		},
	}
	cmd.Flags().BoolVar(&test, "test", false, "compare each GPU's results and times with the processor's")
	return cmd
}

func describeGPUs(w io.Writer) (usable []device.Device) {
	gpus, err := listGPUs()
	if err != nil {
		fmt.Fprintf(w, "cuda\tnone: %v\n", fault.Cause(err))
	} else if len(gpus) == 0 {
		fmt.Fprintln(w, "cuda\tnone: the NVIDIA driver shows no GPU")
	}
	for _, p := range gpus {
		fmt.Fprintf(w, "cuda:%d\t%s, compute capability %d.%d, multiprocessors %d, memory %v\n",
			p.Ordinal, p.Name, p.Major, p.Minor, p.Multiprocessors, memory.Size(p.Memory))
		if d, err := openGPU(p.Ordinal); err != nil {
			fmt.Fprintf(w, "\tunusable: %v\n", fault.Cause(err))
		} else {
			usable = append(usable, d)
		}
	}
	return usable
}

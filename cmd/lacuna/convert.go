package main

import "github.com/spf13/cobra"

func init() { subcommands = append(subcommands, convertCommand, transposeCommand) }

const aboutOutput = `OUT has the element type of the input. An .npy file is dense. An .npz file is
CSR, or COO where the rank is not 2 or the rows far outnumber the entries.
Repeated entries are summed. After an error, an old OUT is as it was.`

func convertCommand(a *app) *cobra.Command {
	return rewriter(a, false, &cobra.Command{
		Use:   "convert IN OUT",
		Short: "Write a file in another format",
		Long:  "Write the tensor of IN, with its names and labels, in the format of OUT.\n\n" + aboutOutput,
		Example: `  lacuna convert matrix.mtx.gz matrix.npz
  lacuna convert ratings.csv ratings.npz --fields user,item,rating
  cat train.txt | lacuna convert - - --format svm --to mtx`,
	})
}

func transposeCommand(a *app) *cobra.Command {
	return rewriter(a, true, &cobra.Command{
		Use:     "transpose IN OUT",
		Short:   "Exchange the rows and columns of a matrix",
		Long:    "Write the transpose of IN, keeping its names and the bits of every value.\n\n" + aboutOutput,
		Example: "  lacuna transpose genes.mtx cells.npz",
	})
}

// rewriter completes a command that reads one file and writes another.
func rewriter(a *app, transposes bool, cmd *cobra.Command) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out, err := a.tensorOutput(args[1])
		if err != nil {
			return err
		}
		ins, err := a.load(cmd.Context(), args[:1], out)
		if err != nil {
			return err
		}
		if transposes {
			if err := a.place.reorder(cmd.Context(), ins[0], a.stage("transposing")); err != nil {
				return err
			}
			if err := a.transpose(cmd.Context(), ins[0]); err != nil {
				return err
			}
		}
		return a.save(cmd.Context(), out, ins[0].File)
	}
	if transposes {
		a.place.addFlag(cmd)
	}
	a.files.addOutput(cmd)
	a.files.addInput(cmd, allTypes)
	return cmd
}

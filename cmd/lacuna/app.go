package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The exit statuses.
const (
	success     = 0
	badData     = 1
	badUsage    = 2
	interrupted = 130
)

// subcommands holds what each subcommand's file has registered.
var subcommands []func(*app) *cobra.Command

// app is one run of the command.
type app struct {
	stdin  io.Reader
	stdout io.Writer
	screen screen // of stdout
	status *status

	threads int
	files   fileFlags
	place   workplace

	// written is the files that get their names once the whole command has
	// succeeded. writing guards it, and is held while a file is being written.
	written atomicfile.Batch
	writing sync.Mutex
}

// A screen is the size of a terminal in characters, or zero for anything else.
type screen struct{ columns, lines int }

func screenOf(w io.Writer) screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return screen{}
	}
	if columns, lines, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && lines > 0 {
		return screen{columns, lines}
	}
	return plainScreen
}

var plainScreen = screen{80, 24}

func (s screen) isTerminal() bool { return s != screen{} }

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{stdin: stdin, stdout: stdout, screen: screenOf(stdout), status: newStatus(stderr)}
}

// run carries out a command line and returns the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	defer a.status.close()
	ended := make(chan int, 1)
	go func() { ended <- a.execute(ctx, args) }()
	select {
	case code := <-ended:
		return code
	case <-ctx.Done():
		// The work may be stuck on a pipe. Only a file's cleanup is worth a wait.
		a.writing.Lock() // For good, so that no other file is begun.
		a.written.Discard()
		return interrupted
	}
}

func (a *app) execute(ctx context.Context, args []string) int {
	root, started, help := a.root(), false, &watchedWriter{w: a.stdout}
	root.SetOut(help)                         // Cobra ignores a failure to write its help.
	root.SetArgs(append([]string{}, args...)) // Cobra takes nil for os.Args.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		started = true
		if out := cmd.Flag("output"); out != nil && out.Changed && out.Value.String() == "" {
			return usagef("-o is given an empty name")
		}
		if a.threads < 0 {
			return usagef("--threads must not be negative, but is %d", a.threads)
		}
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	if help.err != nil {
		started, err = true, help.err
	}
	switch err = a.conclude(ctx, err); {
	case ctx.Err() != nil:
		return interrupted
	case err == nil:
		return success
	case !started || errors.Is(err, errUsage):
		a.status.say(fmt.Sprintf("%s\nSee '%s --help'.", messageOf(err), cmd.CommandPath()))
		return badUsage
	}
	a.status.say(messageOf(err))
	return badData
}

// A watchedWriter keeps its first error for later, and reports none.
type watchedWriter struct {
	w   io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.w.Write(p)
	}
	return len(p), nil
}

// messageOf returns an error's text without the names of Go's functions.
func messageOf(err error) string {
	message := strings.TrimSpace(fault.Cause(err).Error())
	if path, ok := errors.AsType[*fs.PathError](err); ok && path.Op == "stat" {
		return strings.Replace(message, path.Error(), path.Path+": "+path.Err.Error(), 1)
	}
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		return strings.Replace(message, number.Error(), number.Err.Error(), 1)
	}
	return message
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "lacuna",
		Short: "Nearest neighbours, distances, products and files of sparse matrices",
		Long: `Lacuna finds exact nearest neighbours and distances among the rows of sparse
matrices, and converts, multiplies and shows their files.

A file's extension names its format, and - is standard input or output. Rows
and columns are numbered from 0. The exit status is 1 for bad data and 2 for
bad usage.`,
		Example: `  lacuna knn cities.npz --names cities.txt -k 3
  lacuna convert ratings.csv ratings.npz
  lacuna info ratings.npz`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.status.w)
	root.PersistentFlags().IntVar(&a.threads, "threads", 0, "use at most `N` threads (default all cores)")
	root.PersistentFlags().BoolVarP(&a.status.quiet, "quiet", "q", false, "print no notes and no progress")
	root.Flags().Bool("version", false, "print the version") // Cobra's own would take -v.
	for _, subcommand := range subcommands {
		cmd := subcommand(a)
		cmd.Flags().SortFlags = false
		root.AddCommand(cmd)
	}
	finishBuiltins(root)
	return root
}

// finishBuiltins gives examples to cobra's own commands, and has them refuse what
// they do not know.
func finishBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Short, cmd.Example = "Explain a command", "  lacuna help knn"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.Short = "Print the script with which a shell completes commands and flags"
			cmd.Example = "  source <(lacuna completion bash)\n  lacuna completion fish | source"
			cmd.RunE = func(*cobra.Command, []string) error {
				return usagef("name the shell: bash, zsh, fish or powershell")
			}
		}
	}
}

func version() string {
	module := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		module = build.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// options returns the options of a call: more, and those that every call gets.
func (a *app) options(more ...lacuna.Option) []lacuna.Option {
	return slices.Concat([]lacuna.Option{lacuna.Threads(a.threads), suggestFlags}, more)
}

// stage is options for a call that the progress bar shows under a label.
func (a *app) stage(label string, more ...lacuna.Option) []lacuna.Option {
	return append(a.options(more...), lacuna.Progress(a.status.begin(label)))
}

var errUsage = errors.New("bad usage")

func usagef(format string, args ...any) error { return fault.Errorf(errUsage, format, args...) }

// asUsage blames an error from the library on the command line. Nil stays nil.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usagef("%w", fault.Cause(err))
}

// operands accepts the arguments that a command's Use line lists.
func operands(cmd *cobra.Command, args []string) error {
	wanted := strings.Fields(cmd.Use)[1:]
	switch needed := len(wanted) - strings.Count(cmd.Use, "["); {
	case len(args) < needed:
		return usagef("%s takes %s, but %s is missing", cmd.Name(), strings.Join(wanted, " "), wanted[len(args)])
	case len(args) > len(wanted):
		return usagef("%s takes %s, but was given %q", cmd.Name(), cmp.Or(strings.Join(wanted, " "), "nothing"), args)
	case slices.Contains(args, ""):
		return usagef("%s is given an empty name", wanted[slices.Index(args, "")])
	}
	return nil
}

// offer has the shell complete a flag with one of some words.
func offer(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// isClosedPipe reports that the reader of the output has seen enough.
func isClosedPipe(err error) bool {
	const windowsBrokenPipe, windowsNoData = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, windowsBrokenPipe) || errors.Is(err, windowsNoData))
}

// Keel runs Spark SQL, and splits, joins and merges large datasets, from the command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
)

const (
	exitFailure = 1
	exitMisuse  = 2
)

func main() {
	cluster.Serve(append(storeOptions(), connectorOptions()...)...)
	os.Exit(run(os.Args[1:]))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "keel",
		Short:         "Keel runs Spark SQL over files, and joins, splits and merges skewed data with no tuning",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newDemoCommand(),
		newSQLCommand(),
		newSplitCommand(),
		newSkewCommand(),
		newOrganizeCommand(),
		newAdoptCommand(),
		newMergeCommand(),
		newVerifyCommand(),
		newHistoryCommand(),
		newRestoreCommand(),
		newOptimizeCommand(),
		newVacuumCommand(),
		newReportCommand(),
	)
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal lets the job clean up, and a second ends the process.
	context.AfterFunc(ctx, stop)

	root, started := newRootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	root.SetArgs(protectComments(args))
	cmd, err := root.ExecuteContextC(ctx)
	_, isMisuse := errors.AsType[misuseError](err)
	switch {
	case err == nil:
		return 0
	case isMisuse || !started:
		fmt.Fprintf(os.Stderr, "keel: %s\nRun '%s --help' for usage.\n", frame.HidePasswords(err.Error()), cmd.CommandPath())
		return exitMisuse
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "keel: interrupted")
	default:
		fmt.Fprintf(os.Stderr, "keel: %s\n", frame.HidePasswords(err.Error()))
	}
	return exitFailure
}

// misuseError is a mistake in the command line itself.
type misuseError struct{ error }

func misuse(format string, args ...any) error { return misuseError{fmt.Errorf(format, args...)} }

var leadingComment = regexp.MustCompile(`^--[^=\s]*\s[^\n]*\n|^--[^=\n]*\n|^---.*\n`)

// protectComments keeps SQL text that starts with a comment from being taken for a flag.
func protectComments(args []string) []string {
	protected := make([]string, len(args))
	for i, arg := range args {
		protected[i] = arg
		if leadingComment.MatchString(arg) {
			protected[i] = " " + arg
		}
	}
	return protected
}

// arguments requires one argument for each name.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return misuse("%s is missing", names[len(args)])
		} else if len(args) > len(names) {
			return misuse("unexpected argument %q; put quotes around a glob or a path with spaces", args[len(names)])
		}
		return nil
	}
}

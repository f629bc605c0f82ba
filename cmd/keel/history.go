package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history TABLE",
		Short:   "List the versions of an organized or a Delta table",
		Example: "  keel history tables/accounts",
		Args:    arguments("TABLE"),
	}
	job, format := addJobFlags(cmd), addSummaryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			commits, err := engine.VersionedTable(args[0]).History(ctx)
			if err != nil {
				return err
			}
			if *format == "jsonl" {
				for _, commit := range commits {
					err = errors.Join(err, format.print(cmd, commit, ""))
				}
				return err
			}
			shown := frame.FromSlice(engine, commits).SelectExpr(
				"Version AS version", "Time AS time", "Operation AS operation", "BatchID AS batch",
				"Inserted AS inserted", "Updated AS updated", "Deleted AS deleted", "Rows AS rows")
			return shown.Print(ctx, cmd.OutOrStdout(), frame.PrintTable)
		})
	}
	return cmd
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restore TABLE VERSION",
		Short:   "Give an organized or a Delta table the rows of an earlier version, as a new one",
		Example: "  keel restore tables/accounts 7",
		Args:    arguments("TABLE", "VERSION"),
	}
	job, format := addJobFlags(cmd), addSummaryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		version, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return misuse("VERSION is a number from keel history, not %q", args[1])
		}
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			r, err := engine.VersionedTable(args[0]).Restore(ctx, version)
			if err != nil {
				return err
			}
			return format.print(cmd, r, "version %d has the rows of version %d\n", r.Version, version)
		})
	}
	return cmd
}

func newVacuumCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Delete the files that only expired versions of an organized or a Delta table need",
		Example: `  keel vacuum tables/accounts
  keel vacuum tables/accounts --retain 1d12h --retain-sequences 90d
  keel vacuum lake/orders --retain 1h --force --dry-run`,
		Args: arguments("TABLE"),
	}
	var how table.Vacuum
	retention, sequences := durationFlag(7*day), durationFlag(0)
	cmd.Flags().Var(&retention, "retain", "keep the versions that were replaced within `DURATION`, such as 7d or 48h; "+
		"a Delta table may have its own default")
	cmd.Flags().BoolVar(&how.Force, "force", false, "allow a retention below a Delta table's own")
	cmd.Flags().BoolVar(&how.DryRun, "dry-run", false, "list the files of a Delta table that would go, and delete none")
	cmd.Flags().Var(&sequences, "retain-sequences",
		"first forget the sequences that merges applied longer ago than `DURATION`; without it, all are kept")
	job, format := addJobFlags(cmd), addSummaryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("retain") {
			how.Retain = new(time.Duration(retention))
		}
		if how.DryRun && cmd.Flags().Changed("retain-sequences") {
			return misuse("--retain-sequences changes the table, so it does not go with --dry-run")
		}
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			target := engine.VersionedTable(args[0])
			if cmd.Flags().Changed("retain-sequences") {
				if _, err := target.ExpireSequences(ctx, time.Duration(sequences)); err != nil {
					return err
				}
			}
			var doomed strings.Builder
			if how.DryRun {
				how.List = func(path string) { doomed.WriteString("delete " + path + "\n") }
			}
			v, err := target.VacuumWith(ctx, how)
			if err != nil {
				return err
			} else if how.DryRun {
				return format.print(cmd, v, "dry run: would delete %s and %d bytes\n%s", counted(v.Files, "file"), v.Bytes, &doomed)
			}
			return format.print(cmd, v, "deleted %s and %d bytes; the oldest version is %d\n",
				counted(v.Files, "file"), v.Bytes, v.Oldest)
		})
	}
	return cmd
}

package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history TABLE",
		Short:   "List the versions of an organized table",
		Example: "  keel history tables/accounts",
		Args:    arguments("TABLE"),
	}
	job, format := addJobFlags(cmd), addSummaryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			commits, err := engine.OrganizedTable(args[0]).History(ctx)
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
		Short:   "Give an organized table the rows of an earlier version, as a new one",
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
			r, err := engine.OrganizedTable(args[0]).Restore(ctx, version)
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
		Short: "Delete the files that only expired versions of an organized table need",
		Example: `  keel vacuum tables/accounts
  keel vacuum tables/accounts --retain 1d12h --retain-sequences 90d`,
		Args: arguments("TABLE"),
	}
	retention, sequences := durationFlag(7*day), durationFlag(0)
	cmd.Flags().Var(&retention, "retain", "keep the versions that were replaced within `DURATION`, such as 7d or 48h")
	cmd.Flags().Var(&sequences, "retain-sequences",
		"first forget the sequences that merges applied longer ago than `DURATION`; without it, all are kept")
	job, format := addJobFlags(cmd), addSummaryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			target := engine.OrganizedTable(args[0])
			if cmd.Flags().Changed("retain-sequences") {
				if _, err := target.ExpireSequences(ctx, time.Duration(sequences)); err != nil {
					return err
				}
			}
			v, err := target.Vacuum(ctx, time.Duration(retention))
			if err != nil {
				return err
			}
			return format.print(cmd, v, "deleted %s and %d bytes; the oldest version is %d\n",
				counted(v.Files, "file"), v.Bytes, v.Oldest)
		})
	}
	return cmd
}

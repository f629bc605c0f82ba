package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

func newOptimizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "optimize TABLE",
		Short: "Join the small files of an organized or a Delta table, and sort those that were adopted",
		Example: `  keel optimize tables/payments
  keel optimize tables/payments --where "day >= '2024-05-01'" --steps 10`,
		Args: arguments("TABLE"),
	}
	where := cmd.Flags().String("where", "", "tidy only the partitions for which `CONDITION` holds")
	steps := cmd.Flags().Int("steps", 0, "stop after `N` steps, each of which is a version; 0 takes all")
	job, format := addJobFlags(cmd), addSummaryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *steps < 0 {
			return misuse("--steps is a number from 0 up, not %d", *steps)
		}
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			optimization := table.Optimization{Steps: *steps}
			if cmd.Flags().Changed("where") {
				optimization.Where = new(engine.Expr(*where))
			}
			r, err := engine.VersionedTable(args[0]).Optimize(ctx, optimization)
			if err != nil {
				return err
			}
			return format.print(cmd, r, "version %d: rewrote %s as %d, and kept %d\n",
				r.Version, counted(r.FilesRewritten, "file"), r.FilesWritten, r.FilesKept)
		})
	}
	return cmd
}

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

type verifyCommand struct {
	*jobFlags
	*inputFlags
	format           *summaryFormat
	check            table.Check
	against, where   string
	rebuild, asFound bool
}

func newVerifyCommand() *cobra.Command {
	v := &verifyCommand{}
	cmd := &cobra.Command{
		Use:   "verify TABLE",
		Short: "Check an organized table's files against its map, and its rows against a source",
		Example: `  keel verify tables/accounts
  keel verify tables/payments --against export/payments --last-merge
  keel verify tables/payments --against export/payments --column amount --where "day >= '2024-05-01'"`,
		Args: arguments("TABLE"),
		RunE: v.execute,
	}
	flags := cmd.Flags()
	flags.StringVar(&v.against, "against", "", "compare each partition's checksum with that of `SOURCE`")
	flags.StringArrayVar(&v.check.Columns, "column", nil, "compare only `COL`; may be repeated")
	flags.StringVar(&v.where, "where", "", "check only the partitions for which `CONDITION` holds")
	flags.BoolVar(&v.check.LastMerge, "last-merge", false, "check only the partitions that the last change touched")
	flags.BoolVar(&v.rebuild, "rebuild", false,
		"unless the table is sound, first make the map anew from the data files; history starts again")
	flags.BoolVar(&v.asFound, "as-found", false,
		"rebuild even if files are missing or unknown; the rows of missing ones are lost")
	v.inputFlags = addInputFlags(cmd)
	v.jobFlags, v.format = addJobFlags(cmd), addSummaryFlag(cmd)
	return cmd
}

func (v *verifyCommand) execute(cmd *cobra.Command, args []string) error {
	if len(v.check.Columns) > 0 && v.against == "" {
		return misuse("--column needs --against")
	} else if v.asFound && !v.rebuild {
		return misuse("--as-found needs --rebuild")
	}
	if err := v.keepOutOf(v.against); err != nil {
		return err
	}
	return v.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
		report, err := v.verify(ctx, engine, engine.OrganizedTable(args[0]))
		if err != nil {
			return err
		}
		var text strings.Builder
		for _, problem := range report.Problems {
			fmt.Fprintln(&text, problem)
		}
		err = v.format.print(cmd, report, "%sversion %d: checked %s in %s\n",
			&text, report.Version, counted(report.Rows, "row"), counted(report.Files, "file"))
		if err == nil && len(report.Problems) > 0 {
			err = fmt.Errorf("%s has %s", args[0], counted(len(report.Problems), "problem"))
		}
		return err
	})
}

func (v *verifyCommand) verify(
	ctx context.Context, engine *frame.Engine, target frame.OrganizedTable,
) (table.Report, error) {
	if v.where != "" {
		v.check.Where = new(engine.Expr(v.where))
	}
	if v.rebuild {
		rebuild := target.Rebuild
		if v.asFound {
			rebuild = target.RebuildAsFound
		}
		if _, err := rebuild(ctx); err != nil {
			return table.Report{}, err
		}
	}
	if v.against == "" {
		return target.Verify(ctx, v.check)
	}
	return target.VerifyAgainst(ctx, v.read(engine, v.against), v.check)
}

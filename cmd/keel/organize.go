package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// layoutFlags are those that a new table takes, however it is made.
type layoutFlags struct {
	table.Layout
	sortBy []string
}

func addLayoutFlags(cmd *cobra.Command) *layoutFlags {
	l, flags := &layoutFlags{}, cmd.Flags()
	flags.StringArrayVar(&l.Key, "key", nil, "tell rows apart by `COL`; repeat it for a key of several")
	flags.StringVar(&l.OrderBy, "order-by", "",
		"cut each partition into files by ranges of `COL` (default: the key's first)")
	flags.StringArrayVar(&l.sortBy, "sort-by", nil, "sort each file's rows by `COL`, or by 'COL desc'; may be repeated")
	flags.Int64Var(&l.RowsPerFile, "rows-per-file", 1_000_000, "put about `N` rows in a file")
	flags.StringVar(&l.Compression, "compression", "",
		"compress with `CODEC`: snappy, zstd, gzip or none (default: snappy)")
	return l
}

func (l *layoutFlags) finish() error {
	if len(l.Key) == 0 {
		return misuse("--key is missing")
	} else if l.RowsPerFile < 1 {
		return misuse("--rows-per-file is at least 1")
	}
	for _, text := range l.sortBy {
		l.SortBy = append(l.SortBy, table.ParseSortColumn(text))
	}
	return nil
}

func newOrganizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "organize INPUT TABLE --key COL...",
		Short: "Lay a dataset out as a table into which changes can be merged cheaply",
		Example: `  keel organize accounts/ tables/accounts --key id --order-by id
  keel organize payments/ tables/payments --key id --order-by id --partition-by day --rows-per-file 500000`,
		Args: arguments("INPUT", "TABLE"),
	}
	layout, flags := addLayoutFlags(cmd), cmd.Flags()
	flags.StringArrayVar(&layout.PartitionBy, "partition-by", nil,
		"give each value of `COL` a Hive folder; may be repeated")
	flags.StringArrayVar(&layout.HiddenPartitionBy, "hidden-partition-by", nil,
		"give each value of `COL` its own files, and no folder; may be repeated")
	flags.StringVar(&layout.BoundsOf, "bounds-of", "",
		"cut the files where those of `TABLE` are, so that the two join with no shuffle")
	overwrite := flags.Bool("overwrite", false, "make the rows the next version of a table that exists")
	job, format, input := addJobFlags(cmd), addSummaryFlag(cmd), addInputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := layout.finish(); err != nil {
			return err
		}
		if err := job.keepOutOf(args...); err != nil {
			return err
		}
		var options []frame.WriteOption
		if *overwrite {
			options = append(options, frame.Overwrite())
		}
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			r, err := input.read(engine, args[0]).Organize(ctx, args[1], layout.Layout, options...)
			if err != nil {
				return err
			}
			return format.print(cmd, r, "version %d: %s in %s\n",
				r.Version, counted(r.Inserted, "row"), counted(r.FilesWritten, "file"))
		})
	}
	return cmd
}

func newAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "adopt FOLDER --key COL...",
		Short:   "Make a folder of Parquet an organized table, in place, and rewrite nothing",
		Example: "  keel adopt warehouse/accounts --key id",
		Args:    arguments("FOLDER"),
	}
	layout, job, format := addLayoutFlags(cmd), addJobFlags(cmd), addSummaryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := layout.finish(); err != nil {
			return err
		}
		if err := job.keepOutOf(args...); err != nil {
			return err
		}
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			r, err := engine.OrganizedTable(args[0]).Adopt(ctx, layout.Layout)
			if err != nil {
				return err
			}
			return format.print(cmd, r, "version %d: %s in %s\n",
				r.Version, counted(r.Inserted, "row"), counted(r.FilesKept, "file"))
		})
	}
	return cmd
}

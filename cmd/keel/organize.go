package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

func newOrganizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "organize INPUT TABLE --key COL...",
		Short: "Lay a dataset out as a table into which changes can be merged cheaply",
		Example: `  keel organize accounts/ tables/accounts --key id --order-by id
  keel organize payments/ tables/payments --key id --order-by id --partition-by day --rows-per-file 500000`,
		Args: arguments("INPUT", "TABLE"),
	}
	var layout table.Layout
	flags := cmd.Flags()
	flags.StringArrayVar(&layout.Key, "key", nil, "tell rows apart by `COL`; repeat it for a key of several")
	flags.StringVar(&layout.OrderBy, "order-by", "",
		"cut each partition into files by ranges of `COL` (default: the key's first)")
	flags.StringArrayVar(&layout.PartitionBy, "partition-by", nil,
		"give each value of `COL` a Hive folder; may be repeated")
	flags.StringArrayVar(&layout.HiddenPartitionBy, "hidden-partition-by", nil,
		"give each value of `COL` its own files, and no folder; may be repeated")
	sortBy := flags.StringArray("sort-by", nil, "sort each file's rows by `COL`, or by 'COL desc'; may be repeated")
	flags.Int64Var(&layout.RowsPerFile, "rows-per-file", 1_000_000, "put about `N` rows in a file")
	flags.StringVar(&layout.Compression, "compression", "",
		"compress with `CODEC`: snappy, zstd, gzip or none (default: snappy)")
	flags.StringVar(&layout.BoundsOf, "bounds-of", "",
		"cut the files where those of `TABLE` are, so that the two join with no shuffle")
	overwrite := flags.Bool("overwrite", false, "make the rows the next version of a table that exists")
	job, format, input := addJobFlags(cmd), addSummaryFlag(cmd), addInputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(layout.Key) == 0 {
			return misuse("--key is missing")
		} else if layout.RowsPerFile < 1 {
			return misuse("--rows-per-file is at least 1")
		}
		for _, text := range *sortBy {
			layout.SortBy = append(layout.SortBy, table.ParseSortColumn(text))
		}
		if err := job.keepOutOf(args...); err != nil {
			return err
		}
		var options []frame.WriteOption
		if *overwrite {
			options = append(options, frame.Overwrite())
		}
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			r, err := input.read(engine, args[0]).Organize(ctx, args[1], layout, options...)
			if err != nil {
				return err
			}
			return format.print(cmd, r, "version %d: %s in %s\n",
				r.Version, counted(r.Inserted, "row"), counted(r.FilesWritten, "file"))
		})
	}
	return cmd
}

func newMergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge TABLE DELTA --op-column COL",
		Short: "Apply a change feed to an organized table, and rewrite only the files that change",
		Example: `  keel merge tables/accounts changes/2024-05-01 --op-column op --batch-id 2024-05-01
  keel merge tables/accounts changes.csv --op-column op --sequence-column lsn --dry-run
  keel merge tables/accounts latest.parquet --upsert`,
		Args: arguments("TABLE", "DELTA"),
	}
	var feed table.Feed
	flags := cmd.Flags()
	flags.StringVar((*string)(&feed.Format), "feed", "", "read the changes as `TOOL` writes them: debezium, dms or delta")
	flags.StringVar(&feed.OpColumn, "op-column", "",
		"read what each row does from `COL`: I, U, D, insert, update or delete")
	flags.StringVar(&feed.SequenceColumn, "sequence-column", "", "let the change of a key with the greatest `COL` win")
	flags.BoolVar(&feed.Upsert, "upsert", false, "insert or update as need be, and ignore the delete of a missing key")
	flags.BoolVar(&feed.AddColumns, "add-columns", false, "give the table the columns that only the feed has")
	flags.BoolVar(&feed.OmittedIsNull, "omitted-is-null", false,
		"take a column that a file or a JSON record leaves out for null")
	flags.StringVar(&feed.BatchID, "batch-id", "", "name the feed `ID`, so that applying it again changes nothing")
	flags.BoolVar(&feed.DryRun, "dry-run", false, "check the feed and list the files that would be rewritten")
	job, format, input := addJobFlags(cmd), addSummaryFlag(cmd), addInputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if feed.Format == "" && feed.OpColumn == "" && !feed.Upsert {
			return misuse("give --feed, --op-column or --upsert")
		}
		if err := job.keepOutOf(args...); err != nil {
			return err
		}
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			r, err := engine.OrganizedTable(args[0]).Apply(ctx, input.read(engine, args[1]), feed)
			if err != nil {
				return err
			}
			return format.print(cmd, r, "%s", describeMerge(r, feed))
		})
	}
	return cmd
}

func describeMerge(r table.Result, feed table.Feed) string {
	if r.Replayed {
		return fmt.Sprintf("version %d applied this batch already; nothing was changed\n", r.Version)
	}
	text := fmt.Sprintf("version %d: inserted %d, updated %d, deleted %d; kept %s, rewrote %d as %d, wrote %d bytes\n",
		r.Version, r.Inserted, r.Updated, r.Deleted,
		counted(r.FilesKept, "file"), r.FilesRewritten, r.FilesWritten, r.BytesWritten)
	if feed.DryRun {
		text = fmt.Sprintf("dry run: would insert %d, update %d, delete %d; keep %s, rewrite %d\n",
			r.Inserted, r.Updated, r.Deleted, counted(r.FilesKept, "file"), r.FilesRewritten)
		for _, path := range r.Rewritten {
			text += "rewrite " + path + "\n"
		}
	}
	for _, name := range r.PartitionsCreated {
		text += "new partition " + name + "\n"
	}
	for _, name := range r.PartitionsEmptied {
		text += "emptied partition " + name + "\n"
	}
	return text
}

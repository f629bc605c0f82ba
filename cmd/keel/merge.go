package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// renamesFlag gathers new names under the old ones.
type renamesFlag map[string]string

func (renamesFlag) String() string { return "" }
func (renamesFlag) Type() string   { return "names" }

func (r renamesFlag) Set(text string) error {
	from, to, err := pair("it", "OLD=NEW", text)
	r[from] = to
	return err
}

func newMergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge TABLE FEED (--op-column COL | --upsert | --feed TOOL)",
		Short: "Apply a change feed to an organized or a Delta table, and rewrite only the files that change",
		Example: `  keel merge tables/accounts changes/2024-05-01 --op-column op --batch-id 2024-05-01
  keel merge tables/accounts changes.csv --op-column op --sequence-column lsn --dry-run
  keel merge tables/accounts latest.parquet --upsert
  keel merge lake/accounts changes --key id --op-column op
  keel merge tables/accounts topics/accounts --feed debezium --new-files
  keel merge tables/accounts kafka://broker:9092/shop.public.accounts --feed debezium`,
		Args: arguments("TABLE", "FEED"),
	}
	var feed table.Feed
	flags := cmd.Flags()
	flags.StringArrayVar(&feed.Key, "key", nil,
		"tell the rows of a Delta table apart by `COL`; repeat it for a key of several")
	flags.StringVar((*string)(&feed.Format), "feed", "", "read the changes as `TOOL` writes them: debezium, dms or delta")
	flags.StringVar(&feed.OpColumn, "op-column", "",
		"read what each row does from `COL`: I, U, D, insert, update or delete")
	flags.StringVar(&feed.SequenceColumn, "sequence-column", "",
		"let the change of a key with the greatest `COL` win, also over later batches")
	flags.BoolVar(&feed.RestartSequences, "restart-sequences", false,
		"forget the sequences that the table remembers, since the source counts anew")
	flags.BoolVar(&feed.RestartOffsets, "restart-offsets", false,
		"read a Kafka topic as if the table had taken none of it")
	flags.BoolVar(&feed.NewFiles, "new-files", false, "take only the files that the table has not taken yet")
	flags.BoolVar(&feed.Upsert, "upsert", false, "insert or update as need be, and ignore the delete of a missing key")
	flags.BoolVar(&feed.AddColumns, "add-columns", false, "give the table the columns that only the feed has")
	flags.BoolVar(&feed.WidenColumns, "widen-columns", false, "give a column the feed's wider type if a value needs it")
	flags.BoolVar(&feed.DropColumns, "drop-columns", false, "drop the table's columns that the feed lacks")
	feed.RenameColumns = map[string]string{}
	flags.Var(renamesFlag(feed.RenameColumns), "rename-column",
		"give a column the name that the feed has for it, as `OLD=NEW`; may be repeated")
	flags.BoolVar(&feed.Partial, "partial", false, "leave a column that an update omits as it is")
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
			r, err := engine.VersionedTable(args[0]).Apply(ctx, input.read(engine, args[1]), feed)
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
	} else if feed.NewFiles && r.FilesTaken == 0 {
		return fmt.Sprintf("version %d has taken all files of the feed already\n", r.Version)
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
	if feed.NewFiles {
		text += counted(r.FilesTaken, "new file") + "\n"
	}
	if r.Skipped > 0 {
		text += "skipped " + counted(r.Skipped, "late or repeated change") + "\n"
	}
	for _, name := range r.PartitionsCreated {
		text += "new partition " + name + "\n"
	}
	for _, name := range r.PartitionsEmptied {
		text += "emptied partition " + name + "\n"
	}
	return text
}

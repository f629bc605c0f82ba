package frame

import (
	"context"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/sql/parser"
)

// SaveAsTable stores the rows as a new table in the warehouse. The name is spelled as in SQL. [PartitionBy], [Format]
// and the writer's options become the table's own.
//
// If the table exists, [Overwrite] replaces it in one step, columns and all. [Append] and [OverwritePartitions] write
// into it as it is, and match columns by name. A Delta table that exists is written as by [DataFrame.Write].
func (df DataFrame) SaveAsTable(ctx context.Context, name string, options ...WriteOption) error {
	o := newTarget("", options)
	table, err := df.checkTableWrite(name, o)
	if err != nil {
		return err
	}
	session := df.engine.library.session
	if isDelta, err := session.WriteDelta(ctx, table, df.node, o); isDelta || err != nil {
		return err
	}
	_, err = session.Run(ctx, parser.CreateTable{
		Creation: parser.Creation{Name: table, Replace: o.Mode == output.Overwrite},
		Format:   o.Format, Options: o.Options, PartitionBy: o.PartitionBy, Query: df.node,
	})
	if fault.HasClass(err, "TABLE_OR_VIEW_ALREADY_EXISTS") && o.Mode != output.FailIfPresent {
		_, err = session.Run(ctx, parser.Insert{
			Table: table, Query: df.node, ByName: true, Overwrite: o.Mode == output.OverwriteLeaves, OnlyWritten: true,
		})
	}
	return err
}

// InsertInto adds the rows to a table, and matches columns by position, as SQL's INSERT does. It takes the options
// [Overwrite] and [OverwritePartitions]. The table decides all else.
func (df DataFrame) InsertInto(ctx context.Context, name string, options ...WriteOption) error {
	o := newTarget("", options)
	table, err := df.checkTableWrite(name, o)
	if err != nil {
		return err
	}
	if o.Format != "" || o.Options != nil || o.PartitionBy != nil {
		return badArgument("InsertInto writes in the table's own format and partitions, and takes no options for them")
	}
	_, err = df.engine.library.session.Run(ctx, parser.Insert{
		Table: table, Query: df.node,
		Overwrite:   o.Mode == output.Overwrite || o.Mode == output.OverwriteLeaves,
		OnlyWritten: o.Mode == output.OverwriteLeaves,
	})
	return err
}

func (df DataFrame) checkTableWrite(name string, o write.Target) ([]string, error) {
	if err := df.check(); err != nil {
		return nil, err
	}
	if len(o.SortBy) > 0 {
		return nil, badArgument("a table takes no SortBy: sort the frame with OrderBy")
	}
	return parser.ParseName(name)
}

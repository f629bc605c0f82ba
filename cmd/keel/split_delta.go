package main

import (
	"context"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

func (s *splitCommand) writesDelta() bool { return strings.EqualFold(s.outputFormat, "delta") }

// write splits the rows. In Delta the outputs are the partitions of one table, so the template must spell those.
func (s *splitCommand) write(
	ctx context.Context, rows frame.DataFrame, keys []expr.Expr, template string, options []frame.WriteOption,
) (frame.Manifest, error) {
	if !s.writesDelta() {
		return rows.SplitBy(keys).Write(ctx, template, options...)
	}
	root := strings.TrimRight(template, "/")
	names := make([]string, len(keys))
	for i, key := range slices.Backward(keys) {
		names[i] = key.Name
		if key.Kind == expr.KindName {
			names[i] = strings.Join(key.Path, ".")
		}
		var isPartition bool
		if root, isPartition = strings.CutSuffix(root, "/"+names[i]+"={"+names[i]+"}"); !isPartition {
			return frame.Manifest{}, misuse("the template of a Delta table is its folder and then NAME={NAME} for each key, " +
				"in the order of --by")
		}
		if key.Kind == expr.KindAlias {
			rows = rows.WithColumn(names[i], key.Unaliased())
		}
	}
	options = append(options, frame.PartitionBy(names...))
	if s.overwrite {
		options = append(options, frame.OverwritePartitions())
	}
	return rows.Write(ctx, root, options...)
}

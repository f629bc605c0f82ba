package session

import (
	"context"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/plan"
)

func (c command) describeDetail(s parser.DescribeDetail) (Result, error) {
	if column, ok := c.describeInstead("detail", s.Table); ok {
		return column, nil
	}
	found, err := c.findVersioned(s.Table, "DESCRIBE DETAIL", classTableOperation)
	if err != nil {
		return Result{}, err
	}
	t, isDelta := found.Table.(versioned.DeltaTable)
	if !isDelta {
		return Result{}, fault.Unsupported("DESCRIBE DETAIL for %s", versioned.Mark(found.Format()))
	}
	name := ""
	if found.stored != nil {
		name = catalogName + "." + found.stored.String()
	}
	location, err := c.absolute(t.Location())
	if err != nil {
		return Result{}, err
	}
	rows, err := t.Detail(name, fault.HidePasswords(location))
	return Result{Rows: rows}, err
}

// WriteDelta stores rows in a Delta table of the catalog as a write to its folder would, so that Spark's options hold.
// It reports false if the name is not that of one, or if the write is not meant for one that exists.
func (s *Session) WriteDelta(
	ctx context.Context, name []string, rows plan.Node, to write.Target,
) (isDelta bool, err error) {
	if to.Mode == output.FailIfPresent || to.Format != "" && !strings.EqualFold(to.Format, versioned.Delta) {
		return false, nil
	}
	err = s.command(ctx, "Write", func(c command) error {
		t, err := c.findEntry(name)
		if isDelta = err == nil && t.Format == versioned.Delta && t.Refusal == ""; !isDelta {
			return unless(fault.HasClass(err, "TABLE_OR_VIEW_NOT_FOUND"), err)
		}
		to.Format, to.Path = t.Format, c.locate(t.Location)
		defer c.changedAt(to.Path)
		_, err = c.write(rows, to)
		return err
	})
	return isDelta, err
}

package session

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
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

package session

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/sqlio"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
)

// databaseRead returns the source of a temporary view that was made USING jdbc.
func (c command) databaseRead(name []string) (read plan.Read, ok bool) {
	if view := c.state.views[c.viewKey(name)]; view != nil {
		read, ok = view.query.(plan.Read)
	}
	return read, ok && sqlio.Serves(read.Format, read.Paths)
}

// insertDatabase only names the query's columns. It casts none, so that the writer sees what would be rounded, and adds
// none, so that the database's defaults apply.
func (c command) insertDatabase(s parser.Insert, read plan.Read) error {
	if len(s.Partition) > 0 {
		return fault.Unsupported("PARTITION in an insert into a database")
	}
	to := write.Target{Path: strings.Join(read.Paths, ""), Format: sqlio.Format, Options: read.Options}
	to.Mode = output.Append
	if s.Overwrite {
		to.Mode = output.Overwrite
	}
	names := s.Columns
	if names == nil && !s.ByName {
		schema, err := c.schemaOf(read)
		if err != nil {
			return err
		}
		names = schema.Names()
	}
	rows := c.bind(s.Query)
	if !s.ByName {
		rows = renamed(rows, names, s.Table)
	}
	_, err := c.write(rows, to)
	return err
}

func renamed(rows plan.Node, names, target []string) plan.Node {
	return reshape{rows, func(input plan.Node) (results []expr.Expr, _ error) {
		columns := input.Output()
		if err := checkArity(parser.QuoteName(target...), names, len(columns)); err != nil {
			return nil, err
		}
		for i, column := range columns {
			results = append(results, column.Ref().As(names[i]))
		}
		return results, nil
	}}
}

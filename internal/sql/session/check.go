package session

import (
	"context"
	"errors"
	"slices"

	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/sqlio"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
)

// A script is checked by the code that would run it, so the refusals are the same. Statements that define something
// run as they are, on a host that keeps changes of files in memory and with a catalog that does likewise. Those that
// would move rows are only planned.

// Refusal is a statement that would fail.
type Refusal struct {
	Line int
	Err  error
}

// ForChecking returns a session that starts with the same names. Its host must change nothing that lasts.
func (s *Session) ForChecking(host Host) *Session {
	checking := &Session{host: host, state: s.scope().state, secrets: s.Secrets(), refusals: &[]Refusal{}}
	if s.outside != nil {
		checking.outside = newScratchCatalog(s.outside)
	}
	return checking
}

func (s *Session) isChecking() bool { return s.refusals != nil }

// Check returns what would fail in a script, in a session that is [Session.ForChecking].
func (s *Session) Check(ctx context.Context, script string, args Arguments) ([]Refusal, error) {
	sources, err := split(script, args)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		result, err := s.runSource(ctx, source, args, 0)
		s.note(source, s.checkRows(ctx, result, err))
	}
	slices.SortStableFunc(*s.refusals, func(a, b Refusal) int { return a.Line - b.Line })
	return *s.refusals, ctx.Err()
}

func (s *Session) note(source parser.Source, err error) {
	if named, ok := errors.AsType[statementError](err); ok {
		err = named.cause
	}
	if err != nil {
		*s.refusals = append(*s.refusals, Refusal{int(source.Start.Line), err})
	}
}

// checkRows plans the rows of a statement, unless it has failed already.
func (s *Session) checkRows(ctx context.Context, result Result, err error) error {
	if err != nil || result.Rows == nil {
		return err
	}
	return s.command(ctx, "Query", func(c command) error {
		_, err := s.host.Explain(c.job, result.Rows, "")
		return err
	})
}

// rehearse returns a statement that has the effect of another on names and columns, and reads no row. It is nil if the
// checks are done.
func (c command) rehearse(statement parser.Statement) (parser.Statement, error) {
	switch s := statement.(type) {
	case parser.Insert:
		return nil, c.rehearseInsert(s)
	case parser.Merge, parser.Update, parser.Delete:
		return parser.Explain{Statement: s}, nil
	case parser.Several:
		for _, insert := range s {
			planned, err := c.rehearse(insert)
			if planned != nil {
				_, err = c.explain(parser.Explain{Statement: insert})
			}
			if err != nil {
				return nil, err
			}
		}
		return nil, nil
	case parser.Explain:
		if _, isQuery := s.Statement.(parser.Query); isQuery {
			s.Mode = ""
		}
		return s, nil
	case parser.CreateTable:
		s.Query = withoutRows(s.Query)
		return s, nil
	case parser.InsertDirectory:
		if mounts.Plain(s.Path) == mounts.Standard || sqlio.Serves(s.Format, []string{s.Path}) {
			return parser.Explain{Statement: s}, nil
		}
		s.Query = withoutRows(s.Query)
		return s, nil
	case parser.Cache:
		s.Lazy = true
		return s, nil
	}
	return c.rehearseUpkeep(statement)
}

// rehearseInsert also enters the partition that an insert names, which a later statement may rename or drop.
func (c command) rehearseInsert(s parser.Insert) error {
	if _, err := c.explain(parser.Explain{Statement: s}); err != nil {
		return err
	}
	if t, err := c.findTable(s.Table); err == nil && !t.hasVersions() {
		in, err := c.checkInsert(s, t)
		if err != nil || len(in.dynamic) > 0 {
			return err
		}
		return c.register(in, c.filledBy(in, output.Manifest{}))
	}
	return nil
}

// rehearseUpkeep only looks for the table of a statement that goes through its files.
func (c command) rehearseUpkeep(statement parser.Statement) (_ parser.Statement, err error) {
	find := func(name logical.TableName, feature string) { _, err = c.findWritable(name, feature) }
	switch s := statement.(type) {
	case parser.Analyze:
		if s.Table != nil {
			_, err = c.findAny(s.Table)
		}
	case parser.Convert:
		_, err = layoutOf(s.Options)
	case parser.ApplyChanges:
		if _, _, err = feedOf(s.Options); err == nil {
			find(s.Table, "APPLY CHANGES")
		}
		if err == nil && s.Query != nil {
			_, err = c.schemaOf(s.Query)
		}
	case parser.Restore:
		find(s.Table, "RESTORE")
	case parser.Optimize:
		find(s.Table, "OPTIMIZE")
	case parser.Vacuum:
		find(s.Table, "VACUUM")
	default:
		return statement, nil
	}
	return nil, err
}

func withoutRows(query plan.Node) plan.Node {
	if query == nil {
		return nil
	}
	return plan.Limit{Input: query}
}

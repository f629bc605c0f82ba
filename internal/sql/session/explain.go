package session

import (
	"errors"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
)

func (c command) explain(s parser.Explain) (Result, error) {
	root, err := c.planOf(s)
	if err != nil {
		return Result{}, err
	}
	drawn, err := c.session.host.Explain(c.job, c.bind(root), s.Mode)
	return textResult("plan", drawn), err
}

// errPlanned ends a statement that is only explained, before it changes anything.
var errPlanned = errors.New("the statement has made its plan")

// planOf returns the plan of a query, or else runs a statement up to its write and returns the plan of that.
func (c command) planOf(s parser.Explain) (root plan.Node, err error) {
	if query, ok := s.Statement.(parser.Query); ok {
		return query.Plan, nil
	}
	if !writesOnce(s.Statement) {
		return nil, fault.Unsupported("EXPLAIN of a statement that holds no query, or several")
	}
	if s.Mode == "ANALYZE" {
		return nil, fault.Unsupported("EXPLAIN ANALYZE of a statement that writes; explain its query")
	}
	c.intercept = func(planned plan.Node) error {
		root = planned
		return errPlanned
	}
	if run := rowChanger(s.Statement); run != nil {
		_, err = run(c)
	} else {
		err = c.change(s.Statement)
	}
	switch {
	case errors.Is(err, errPlanned):
		return root, nil
	case err == nil: // IF NOT EXISTS found its table or partition
		return plan.Values{}, nil
	}
	return nil, err
}

func writesOnce(statement parser.Statement) bool {
	switch s := statement.(type) {
	case parser.Insert, parser.InsertDirectory, parser.Merge, parser.Update, parser.Delete:
		return true
	case parser.CreateTable:
		return s.Query != nil && !s.Temporary
	}
	return false
}

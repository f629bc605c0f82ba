package frame

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/organized"
	"github.com/keel/keel/internal/sql"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// readLike has a plan that only reads files read them exactly, and with a table's types where they have none of their
// own and the user hints at none.
func readLike(source plan.Node, model *organized.Table) (plan.Node, error) {
	read, ok := source.(plan.Read)
	if !ok {
		return source, nil
	}
	schema, _, err := model.Describe()
	if err != nil {
		return nil, err
	}
	var hints []string
	var own types.Schema
	if text := read.Options["schemahints"]; text != "" {
		if own, err = sql.ParseSchema(text); err != nil {
			return nil, err
		}
	}
	for i, field := range slices.Concat(own, schema) {
		if i < len(own) || !slices.ContainsFunc(own, func(f types.Field) bool { return strings.EqualFold(f.Name, field.Name) }) {
			hints = append(hints, sql.QuoteName(field.Name)+" "+sql.Column{Type: field.Type}.TypeText())
		}
	}
	options := map[string]string{"exactvalues": "true"}
	maps.Copy(options, read.Options)
	options["schemahints"] = strings.Join(hints, ", ")
	read.Options = options
	return read, nil
}

// withOmitted adds [dataset.OmittedColumn] to a plan that reads files, and has at most steps that keep their columns.
func (e *Engine) withOmitted(source plan.Node) plan.Node {
	switch node := source.(type) {
	case plan.Filter, plan.WithColumn, plan.Drop, plan.Alias:
		return node.WithInputs(e.withOmitted(node.Inputs()[0]))
	case plan.Read:
		// A merge analyzes its feed many times, and must see the same files in each.
		var open sync.Once
		var opened exec.Dataset
		var err error
		return algebra.Deferred(func(job *exec.Job) (plan.Node, error) {
			open.Do(func() {
				opened, err = e.library.Open(job, node)
				if files, ok := opened.(*dataset.Dataset); ok && err == nil {
					opened, err = files.WithOmitted(job)
				}
			})
			return plan.Scan{Dataset: opened}, err
		})
	}
	return source
}

package frame

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// readLike prepares a plan that only reads files for storing in a table. Values are read exactly, and a format with
// no types of its own, such as CSV, takes the table's for the columns that the user gave no hint for.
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
		if own, err = parser.ParseSchema(text); err != nil {
			return nil, err
		}
	}
	for i, field := range slices.Concat(own, schema) {
		sameName := func(f types.Field) bool { return strings.EqualFold(f.Name, field.Name) }
		if i < len(own) || !slices.ContainsFunc(own, sameName) {
			hints = append(hints, parser.QuoteName(field.Name)+" "+parser.Column{Type: field.Type}.TypeText())
		}
	}
	options := map[string]string{"exactvalues": "true"}
	maps.Copy(options, read.Options)
	options["schemahints"] = strings.Join(hints, ", ")
	read.Options = options
	return read, nil
}

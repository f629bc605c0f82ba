package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/plan"
	tables "github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ReadLike prepares a plan that only reads files for storing in a table. Values are read exactly, and a format with
// no types of its own, such as CSV, takes the table's for the columns that the user gave no hint for.
func ReadLike(source plan.Node, model *organized.Table, how tables.Feed) (plan.Node, error) {
	read, ok := source.(plan.Read)
	if !ok || how.Format != "" { // a tool's feed finds its own types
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
	target := feed.Target{Schema: schema, Renamed: how.RenameColumns, Widens: how.WidenColumns}
	for i, field := range slices.Concat(own, target.TextTypes()) {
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

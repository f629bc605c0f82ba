package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/plan"
	tables "github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ReadLike prepares a plan that only reads files for storing in a table. Values are read exactly, and a format with
// no types of its own, such as CSV, takes the table's for the columns that the user gave no hint for.
func ReadLike(source plan.Node, model *organized.Table, feed tables.Feed) (plan.Node, error) {
	read, ok := source.(plan.Read)
	if !ok || feed.Format != "" { // a tool's feed finds its own types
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
	for i, field := range slices.Concat(own, asInFeed(schema, feed)) {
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

// asInFeed returns a table's columns under each name that the feed may have for them and, if that may widen them, with
// room for any digits.
func asInFeed(schema types.Schema, feed tables.Feed) types.Schema {
	schema = slices.Clone(schema)
	for from, to := range feed.RenameColumns {
		switch was, is := indexOfName(schema.Names(), from), indexOfName(schema.Names(), to); {
		case was >= 0 && is < 0:
			schema = append(schema, types.Field{Name: to, Type: schema[was].Type})
		case was < 0 && is >= 0:
			schema = append(schema, types.Field{Name: from, Type: schema[is].Type})
		}
	}
	return list.Map(schema, func(field types.Field) types.Field {
		if feed.WidenColumns && field.Type.IsIntegral() {
			field.Type = types.Long
		} else if feed.WidenColumns && field.Type.Kind == types.KindDecimal {
			field.Type = types.Decimal(types.MaxPrecision, field.Type.Scale)
		}
		return field
	})
}

package session

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/types"
)

// namesLike returns the names that match a pattern, in order. As in Spark, each alternative is a regular expression in
// which * is any text.
func namesLike(names []string, pattern string) ([]string, error) {
	matcher, err := regexp.Compile(`(?is)^(?:` + strings.ReplaceAll(strings.TrimSpace(pattern), "*", ".*") + `)$`)
	if err != nil {
		return nil, fault.New("INVALID_PARAMETER_VALUE.PATTERN", "%q is no pattern of names, such as 'sales*|orders'",
			pattern)
	}
	return slices.Sorted(slices.Values(list.Filter(names, matcher.MatchString))), nil
}

func column(names []string, title string) Result {
	return stringsResult(list.Map(names, func(name string) []types.Value { return texts(name) }), title)
}

func (c command) show(s parser.Show) (Result, error) {
	if s.Kind == "DATABASES" {
		names, err := c.databaseNames()
		if err == nil {
			names, err = namesLike(names, s.Pattern)
		}
		return column(names, "namespace"), err
	}
	name := c.databaseName(s.Database)
	if name != globalViews {
		if _, err := c.findDatabase(name); err != nil {
			return Result{}, err
		}
	}
	if strings.HasSuffix(s.Kind, "FUNCTIONS") {
		return c.showFunctions(s, name)
	}
	return c.showTables(s, name)
}

func (c command) showTables(s parser.Show, name string) (_ Result, err error) {
	var stored, global, temporary []string
	if name != globalViews {
		if stored, err = c.tableNames(name, s.Kind != "TABLES"); err != nil {
			return Result{}, err
		}
	}
	for key := range c.state.views {
		if parts, _ := parser.ParseName(key); len(parts) == 1 {
			temporary = append(temporary, parts[0])
		} else if len(parts) == 2 && name == globalViews {
			global = append(global, parts[1])
		}
	}
	var rows [][]types.Value
	for i, group := range [][]string{stored, global, temporary} {
		names, err := namesLike(group, s.Pattern)
		if err != nil {
			return Result{}, err
		}
		for _, table := range names {
			rows = append(rows, append(texts([]string{name, name, ""}[i], table), types.BoolValue(i > 0)))
		}
	}
	title := map[string]string{"TABLES": "tableName", "VIEWS": "viewName"}[s.Kind]
	schema := types.Schema{
		{Name: "namespace", Type: types.String},
		{Name: title, Type: types.String},
		{Name: "isTemporary", Type: types.Boolean},
	}
	return valuesResult(schema, rows), nil
}

func (c command) showFunctions(s parser.Show, name string) (Result, error) {
	var all, stored []string
	if s.Kind != "USER FUNCTIONS" {
		all = list.Filter(c.job.Functions.Names(), func(name string) bool { return c.docOf(name) != "" })
	}
	if s.Kind != "SYSTEM FUNCTIONS" {
		all = slices.AppendSeq(all, maps.Keys(c.state.functions))
		functions, err := c.storedFunctions(name)
		if err != nil && name != globalViews {
			return Result{}, err
		}
		stored = slices.Collect(maps.Keys(functions))
	}
	all, err := namesLike(all, s.Pattern)
	if err != nil {
		return Result{}, err
	}
	stored, err = namesLike(stored, s.Pattern)
	for _, function := range stored {
		all = append(all, parser.QuoteName(catalogName, name, function))
	}
	return column(slices.Compact(slices.Sorted(slices.Values(all))), "function"), err
}

// docOf returns nothing for a function that only Keel itself calls.
func (c command) docOf(name string) string {
	if f, ok := c.job.Functions.Scalar(name); ok {
		return f.Doc
	}
	f, _ := c.job.Functions.Aggregate(name)
	return f.Doc
}

func (c command) showColumns(s parser.ShowColumns) (Result, error) {
	t, err := c.findAny(s.Table)
	return column(columnNames(t.columns), "col_name"), err
}

func (c command) showPartitions(s parser.ShowPartitions) (Result, error) {
	t, err := c.findPartitioned(s.Table, "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY")
	if err != nil {
		return Result{}, err
	}
	if s.Partition == nil { // which also shows those whose folders give no value
		keys, err := c.partitionKeys(t)
		return column(keys, "partition"), err
	}
	partitions, err := c.matching(t, s.Partition)
	return column(keysOf(partitions), "partition"), err
}

func (c command) showProperties(s parser.ShowProperties) (Result, error) {
	t, err := c.findAny(s.Table)
	if err != nil {
		return Result{}, err
	}
	properties := t.Properties
	if c.state.views[c.viewKey(s.Table)] != nil { // which may stand for a table that keeps its own
		if files, _ := c.findVersioned(logical.TableName{Name: s.Table}, "", classTableOperation); files.Table != nil {
			own, err := files.Definition()
			if err != nil {
				return Result{}, err
			}
			properties = own.Properties
		}
	}
	if s.Key != nil {
		value, ok := properties[*s.Key]
		if !ok {
			value = "Table " + catalogName + "." + t.String() + " does not have property: " + *s.Key
		}
		properties = map[string]string{*s.Key: value}
	}
	return stringsResult(sortedPairs(withoutSecrets(properties)), "key", "value"), nil
}

func (c command) showCurrent(parser.ShowCurrent) (Result, error) {
	return stringsResult([][]types.Value{texts(catalogName, c.database)}, "catalog", "namespace"), nil
}

var urlKey = regexp.MustCompile(`(?i)(^|\.)url$`)

// withoutSecrets hides the values of keys that Spark hides.
func withoutSecrets(values map[string]string) map[string]string {
	shown := maps.Clone(values)
	for key := range shown {
		shown[key] = fault.HidePasswords(shown[key])
		if fault.NamesSecret(key) || urlKey.MatchString(key) {
			shown[key] = "*********(redacted)"
		}
	}
	return shown
}

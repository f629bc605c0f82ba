package session

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/types"
)

func describedType(column parser.Column) string {
	if column.Length > 0 {
		return column.TypeText()
	}
	return column.Type.String()
}

func describeColumns(columns []parser.Column) [][]types.Value {
	return list.Map(columns, func(column parser.Column) []types.Value {
		comment := types.Value{Valid: column.Comment != "", Text: column.Comment}
		return append(texts(column.Name, describedType(column)), comment)
	})
}

func description(rows [][]types.Value) Result {
	return stringsResult(rows, "col_name", "data_type", "comment")
}

func (c command) describeQuery(s parser.DescribeQuery) (Result, error) {
	columns, err := c.commentedColumns(s.Query)
	return description(describeColumns(columns)), err
}

func (c command) describe(s parser.Describe) (Result, error) {
	t, err := c.findAny(s.Table)
	if err != nil {
		return Result{}, err
	}
	if s.Column != "" {
		return describeColumn(t, s)
	}
	if s.Partition != nil {
		if err := c.checkPartitionExists(s.Table, s.Partition); err != nil {
			return Result{}, err
		}
	}
	rows := describeColumns(t.columns)
	if len(t.partitionColumns()) > 0 {
		rows = append(rows, texts("# Partition Information", "", ""), texts("# col_name", "data_type", "comment"))
		rows = append(rows, describeColumns(t.partitionColumns())...)
	}
	if s.Extended && (t.database != "" || t.hasVersions()) {
		details, err := c.details(t)
		if err != nil {
			return Result{}, err
		}
		rows = append(append(rows, texts("", "", ""), texts("# Detailed Table Information", "", "")), details...)
	}
	defaulted := list.Filter(t.columns, func(column parser.Column) bool { return column.Default != "" })
	if len(defaulted) > 0 {
		rows = append(rows, texts("", "", ""), texts("# Column Default Values", "", ""))
		for _, column := range defaulted {
			rows = append(rows, texts(column.Name, describedType(column), column.Default))
		}
	}
	return description(rows), nil
}

func (c command) checkPartitionExists(name []string, clause parser.Partition) error {
	t, err := c.findPartitioned(name, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	if _, err := c.namedPartition(t, clause); err != nil {
		return err
	}
	found, err := c.matching(t, clause)
	if len(found) == 0 {
		return cmp.Or(err, errNoPartition(t))
	}
	return nil
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + list.Join(items) + "]"
}

func propertyList(properties map[string]string) string {
	properties = withoutSecrets(properties)
	keys := slices.Sorted(maps.Keys(properties))
	return bracketed(list.Map(keys, func(key string) string { return key + "=" + properties[key] }))
}

func (c command) details(t table) (rows [][]types.Value, err error) {
	add := func(label, value string) {
		if value != "" {
			rows = append(rows, texts(label, value, ""))
		}
	}
	add("Catalog", catalogName)
	add("Database", t.database)
	add("Table", t.name)
	switch {
	case t.View != nil:
		add("Type", "VIEW")
		add("View Text", t.View.Text)
		add("View Schema Mode", c.schemaMode(t.View))
	case t.External:
		add("Type", "EXTERNAL")
	default:
		add("Type", "MANAGED")
	}
	add("Provider", t.Format)
	if b := t.Buckets; b != nil {
		add("Num Buckets", strconv.Itoa(b.Count))
		add("Bucket Columns", bracketed(b.By))
		add("Sort Columns", bracketed(b.SortBy))
	}
	add("Comment", t.Comment)
	add("Table Properties", propertyList(t.Properties))
	if t.Statistics != nil {
		summary, err := c.summarizeStatistics(t)
		if err != nil {
			return nil, err
		}
		add("Statistics", summary)
	}
	add("Not Supported", t.Refusal)
	if t.View == nil {
		var location string
		location, err = c.absolute(c.locate(t.Location))
		add("Location", location)
	}
	add("Storage Properties", propertyList(t.Options))
	return rows, err
}

func describeColumn(t table, s parser.Describe) (Result, error) {
	const unknown = "NULL"
	position := spelling.IndexOf(columnNames(t.columns), s.Column)
	if position < 0 {
		return Result{}, errNoColumn(t, s.Column)
	}
	column := t.columns[position]
	rows := [][]types.Value{
		texts("col_name", column.Name),
		texts("data_type", describedType(column)),
		texts("comment", cmp.Or(column.Comment, unknown)),
	}
	if !s.Extended {
		return stringsResult(rows, "info_name", "info_value"), nil
	}
	var measured catalog.ColumnStatistics
	var isMeasured bool
	if t.Statistics != nil {
		measured, isMeasured = t.Statistics.Columns[strings.ToLower(column.Name)]
	}
	number := func(n int64) string {
		if !isMeasured {
			return unknown
		}
		return strconv.FormatInt(n, 10)
	}
	rows = append(rows,
		texts("min", *cmp.Or(measured.Min, new(unknown))), texts("max", *cmp.Or(measured.Max, new(unknown))),
		texts("num_nulls", number(measured.Nulls)), texts("distinct_count", number(measured.Distinct)),
		texts("avg_col_len", number(measured.AverageLength)), texts("max_col_len", number(measured.MaxLength)),
		texts("histogram", unknown))
	for _, key := range measured.Heavy {
		rows = append(rows, texts("heavy_key", key.Value+": "+list.Count(key.Rows, "row")))
	}
	return stringsResult(rows, "info_name", "info_value"), nil
}

func (c command) describeDatabase(s parser.DescribeDatabase) (Result, error) {
	name := c.databaseName(s.Name)
	database, err := c.findDatabase(name)
	if err != nil {
		return Result{}, err
	}
	location, err := c.absolute(c.locate(database.Location))
	rows := [][]types.Value{
		texts("Catalog Name", catalogName), texts("Namespace Name", name),
		texts("Comment", database.Comment), texts("Location", location),
	}
	if s.Extended {
		rows = append(rows, texts("Properties", propertyList(database.Properties)))
	}
	return stringsResult(rows, "info_name", "info_value"), err
}

func (c command) describeFunction(s parser.DescribeFunction) (Result, error) {
	name := temporaryKey(s.Name)
	if doc := c.docOf(strings.ToLower(strings.Join(s.Name, "."))); doc != "" {
		return column([]string{"Function: " + name, "Usage: " + doc}, "function_desc"), nil
	}
	f, err := c.findFunction(s.Name)
	if f == nil {
		return Result{}, cmp.Or(err, fault.New("UNRESOLVED_ROUTINE", "there is no function %s", name))
	}
	return column([]string{"Function: " + f.name, "Definition: " + f.Text}, "function_desc"), nil
}

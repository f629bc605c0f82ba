package session

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// partition is a folder of a table. Its key is its path below the table's, as whoever made it spelled that, so two
// partitions such as month=1 and month=01 may have the same values.
type partition struct {
	key    string
	values []types.Value
	// location and refusal are those of a [catalog.Partition], once [command.placed] has asked for them.
	location, refusal string
}

func keysOf(partitions []partition) []string {
	return list.Map(partitions, func(p partition) string { return p.key })
}

// selection is a PARTITION clause: a value, or nil for any, for each partition column of a table.
type selection []*types.Value

func (s selection) matches(p partition) bool {
	return slices.EqualFunc(s, p.values, func(wanted *types.Value, value types.Value) bool {
		return wanted == nil || wanted.Equal(value)
	})
}

// leading returns the values that come before the first column that has none.
func (s selection) leading() (values []types.Value) {
	for _, value := range s {
		if value == nil {
			break
		}
		values = append(values, *value)
	}
	return values
}

func errNoPartition(t table) error {
	return fault.New("PARTITIONS_NOT_FOUND", "%s has no such partition; SHOW PARTITIONS lists those that it has", t)
}

// selectionOf refuses a bad value under any settings, since one that became null would name another partition.
func (c command) selectionOf(t table, clause parser.Partition) (selection, error) {
	return c.selectionBy(assignment.CheckedCast, t, clause)
}

func (c command) selectionBy(
	cast func(*settings.Semantics, expr.Expr, types.Type) expr.Expr, t table, clause parser.Partition,
) (selection, error) {
	columns := t.partitionColumns()
	selected := make(selection, t.PartitionColumns)
	for _, given := range clause {
		i := spelling.IndexOf(columnNames(columns), given.Column)
		if i < 0 {
			return nil, fault.New("PARTITIONS_NOT_FOUND", "%s is not among the partition columns of %s, which are [%s]",
				parser.QuoteName(given.Column), t, quotedList(columnNames(columns)))
		}
		if given.Value == nil {
			continue
		}
		selected[i] = &types.Value{}
		if text := given.Value.Value.Text; given.Value.Type.Kind == types.KindString && (text == "" || text == hive.Null) {
			if text == "" && !c.job.Settings.EmptyPartitionIsNull {
				return nil, fault.New("INVALID_PARTITION_VALUE", "the value of %s is empty. For the partition of null, write NULL",
					parser.QuoteName(given.Column))
			}
			continue
		}
		// As in Spark, a value goes by way of its text, so that 1.5 is no int.
		typed := cast(c.job.Env().Semantics, given.Value.Cast(types.String), columns[i].Type)
		value, err := c.evaluate(fitLength(typed, columns[i]))
		if err != nil {
			return nil, err
		}
		*selected[i] = value.Value
	}
	return selected, nil
}

// keyOf spells the folders of the first partition columns, as a write does.
func (c command) keyOf(t table, values []types.Value) string {
	folders := make([]string, len(values))
	for i, value := range values {
		column, text := t.partitionColumns()[i], value.Text
		if !value.Valid {
			text = hive.Null
		} else if column.Type.Kind != types.KindBinary {
			text = textconv.Value(column.Type, value, c.job.Settings.Zone)
		}
		folders[i] = hive.Escape(column.Name) + "=" + hive.Escape(text)
	}
	return strings.Join(folders, "/")
}

func (c command) folderOf(t table, p partition) string {
	if p.location != "" {
		return c.locate(p.location)
	}
	return storage.Join(c.locate(t.Location), p.key)
}

func (c command) parsePartition(t table, key string) (partition, error) {
	p := partition{key: key}
	folders := strings.Split(key, "/")
	if len(folders) != t.PartitionColumns {
		return p, fault.New("CORRUPT_CATALOG", "the partition %s does not fit the columns of %s", key, t)
	}
	for i, column := range t.partitionColumns() {
		_, value, ok := hive.ParseFolder(folders[i])
		if ok && value.Valid {
			value, ok = hive.ParseValue(value.Text, column.Type, c.job.Settings.Zone)
		}
		if !ok {
			return p, fault.New("INVALID_PARTITION_VALUE", "the folder %s of %s gives no value of type %s", key, t, column.Type)
		}
		p.values = append(p.values, value)
	}
	return p, nil
}

func (c command) partitionKeys(t table, filters ...expr.Expr) (keys []string, err error) {
	if t.PartitionColumns == 0 || t.ID == "" || t.Format == versioned.Organized {
		return nil, nil
	}
	err = c.withTable(t, func(stored catalog.Catalog) (err error) {
		keys, err = stored.PartitionKeys(c.job.Context(), t.Table, filters)
		return err
	})
	slices.Sort(keys)
	return keys, err
}

// partitionsOf returns a table's partitions in order of their keys. Some that fail a filter may be left out.
func (c command) partitionsOf(t table, filters ...expr.Expr) ([]partition, error) {
	keys, err := c.partitionKeys(t, filters...)
	if err != nil {
		return nil, err
	}
	return list.TryMap(keys, func(key string) (partition, error) { return c.parsePartition(t, key) })
}

func (c command) selected(t table, wanted selection) ([]partition, error) {
	var filters []expr.Expr
	for i, column := range t.partitionColumns() {
		if wanted[i] != nil && wanted[i].Valid {
			subject := expr.Column{Name: column.Name, Type: column.Type}.Ref()
			filters = append(filters, subject.Eq(literal(column.Type, *wanted[i])))
		}
	}
	candidates, err := c.partitionsOf(t, filters...)
	return list.Filter(candidates, wanted.matches), err
}

func (c command) matching(t table, clause parser.Partition) ([]partition, error) {
	wanted, err := c.selectionOf(t, clause)
	if err != nil {
		return nil, err
	}
	return c.selected(t, wanted)
}

// placed returns those of some partitions that the catalog has, with all that it says of them.
func (c command) placed(t table, partitions []partition) (known []partition, err error) {
	if len(partitions) == 0 || t.ID == "" {
		return nil, nil
	}
	entries := map[string]catalog.Partition{}
	err = c.withTable(t, func(stored catalog.Catalog) error {
		found, err := stored.Partitions(c.job.Context(), t.Table, keysOf(partitions))
		for _, entry := range found {
			entries[entry.Key] = entry
		}
		return err
	})
	for _, p := range partitions {
		if entry, ok := entries[p.key]; ok {
			p.refusal = entry.Refusal
			// A metastore may name one namenode in the table's location, and its name service in the partition's.
			if entry.Location != "" && !c.sameFolder(c.locate(entry.Location), c.folderOf(t, p)) {
				p.location = entry.Location
			}
			known = append(known, p)
		}
	}
	return known, err
}

func refusalAmong(t table, partitions []partition) error {
	for _, p := range partitions {
		if p.refusal != "" {
			return fault.Unsupported("the partition %s of %s, which is %s", p.key, t, p.refusal)
		}
	}
	return nil
}

func (c command) changePartitions(t table, change catalog.PartitionChange) error {
	return c.withTable(t, func(stored catalog.Catalog) error {
		return stored.ChangePartitions(c.job.Context(), t.Table, change)
	})
}

func inUsualFolders(keys []string) []catalog.Partition {
	return list.Map(keys, func(key string) catalog.Partition { return catalog.Partition{Key: key} })
}

// writtenPartitions returns the partitions that a write below the folder of some leading values filled.
func (c command) writtenPartitions(t table, leading []types.Value, written output.Manifest) (partitions []partition) {
	for _, o := range written.Outputs {
		if values := slices.Concat(leading, o.Values); len(values) == t.PartitionColumns && len(values) > 0 {
			partitions = append(partitions, partition{key: c.keyOf(t, values), values: values})
		}
	}
	return partitions
}

func (c command) findPartitioned(name []string, class string) (table, error) {
	t, err := c.findTable(name)
	if err == nil && t.partitionedBy != nil {
		err = fault.New("INVALID_PARTITION_OPERATION.PARTITION_MANAGEMENT_IS_UNSUPPORTED",
			"%s is %s, whose partitions follow from its rows", t, versioned.Mark(t.Format))
	} else if err == nil && t.PartitionColumns == 0 {
		err = fault.New(class, "%s is not partitioned", t)
	}
	return t, err
}

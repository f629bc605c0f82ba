package session

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/internal/sql/catalog"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// partition is a folder of a table. Its key is its path below the table's, as whoever made it spelled that, so two
// partitions such as month=1 and month=01 may have the same values.
type partition struct {
	key    string
	values []types.Value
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

func (c command) selectionOf(t table, clause parser.Partition) (selection, error) {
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
		value, err := c.evaluate(fitLength(given.Value.Cast(types.String).Cast(columns[i].Type), columns[i]))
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

func (c command) folderOf(t table, key string) string {
	if location := t.Partitions[key]; location != "" {
		return location
	}
	return storage.Join(c.locate(t.Location), key)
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

// partitionsOf returns a table's partitions in order of their keys.
func (c command) partitionsOf(t table) ([]partition, error) {
	keys := slices.Sorted(maps.Keys(t.Partitions))
	return list.TryMap(keys, func(key string) (partition, error) { return c.parsePartition(t, key) })
}

func (c command) matching(t table, clause parser.Partition) ([]partition, error) {
	selected, err := c.selectionOf(t, clause)
	if err != nil {
		return nil, err
	}
	all, err := c.partitionsOf(t)
	return list.Filter(all, selected.matches), err
}

// writtenPartitions returns the partitions that a write below the folder of some leading values filled.
func (c command) writtenPartitions(t table, leading []types.Value, written output.Manifest) (partitions []partition) {
	for _, o := range written.Outputs {
		if values := slices.Concat(leading, o.Values); len(values) == t.PartitionColumns && len(values) > 0 {
			partitions = append(partitions, partition{c.keyOf(t, values), values})
		}
	}
	return partitions
}

// deletePartitionData leaves alone a partition that has a location of its own.
func (c command) deletePartitionData(t table, partitions []partition) (err error) {
	for _, p := range partitions {
		if t.Partitions[p.key] == "" {
			err = errors.Join(err, c.deleteFolder(c.folderOf(t, p.key)))
			for above := path.Dir(p.key); above != "."; above = path.Dir(above) {
				c.deleteIfEmpty(c.folderOf(t, above))
			}
		}
	}
	return err
}

func (c command) findPartitioned(name []string, class string) (table, error) {
	t, err := c.findTable(name)
	if err == nil && t.PartitionColumns == 0 {
		err = fault.New(class, "%s is not partitioned", t)
	}
	return t, err
}

// updatePartitions lets change edit the current partitions of a table.
func (c command) updatePartitions(t table, change func(current table) error) error {
	return c.updateTable(t, func(entry *catalog.Table) error {
		if entry.Partitions == nil {
			entry.Partitions = map[string]string{}
		}
		before := maps.Clone(entry.Partitions)
		err := change(table{t.storedName, entry, t.columns})
		return skipIf(err == nil && maps.Equal(before, entry.Partitions), err)
	})
}

func (c command) addPartitions(s parser.AddPartitions) error {
	t, err := c.findPartitioned(s.Table, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	added := make([]partition, len(s.Partitions))
	locations := slices.Clone(s.Locations)
	for i, clause := range s.Partitions {
		if added[i], err = c.namedPartition(t, clause); err == nil && locations[i] != "" {
			locations[i], err = absolute(locations[i])
		}
		if err != nil {
			return err
		}
		if usual, _ := absolute(storage.Join(c.locate(t.Location), added[i].key)); locations[i] == usual {
			locations[i] = ""
		}
		// The folder keeps a repair from dropping the partition. One that may only be read cannot be made, and need not.
		_ = c.makeFolder(cmp.Or(locations[i], c.folderOf(t, added[i].key)))
	}
	return c.updatePartitions(t, func(current table) error {
		for i, p := range added {
			if _, exists := current.Partitions[p.key]; !exists {
				current.Partitions[p.key] = locations[i]
			} else if !s.IfNotExists {
				return fault.New("PARTITIONS_ALREADY_EXIST", "%s has the partition %s", t, p.key)
			}
		}
		return nil
	})
}

// namedPartition keeps the spelling of a value in quotes, so that month='01' finds the folder month=01.
func (c command) namedPartition(t table, clause parser.Partition) (partition, error) {
	selected, err := c.selectionOf(t, clause)
	if err != nil {
		return partition{}, err
	}
	names := columnNames(t.partitionColumns())
	values := selected.leading()
	if len(values) < len(names) {
		return partition{}, fault.New("INVALID_PARTITION_OPERATION.INCOMPLETE_PARTITION",
			"a partition of %s needs a value for each of %s", t, quotedList(names))
	}
	folders := strings.Split(c.keyOf(t, values), "/")
	for _, given := range clause {
		i := spelling.IndexOf(names, given.Column)
		if given.Value.Type.Kind == types.KindString && values[i].Valid && t.partitionColumns()[i].Type.IsNumeric() {
			folders[i] = hive.Escape(names[i]) + "=" + hive.Escape(given.Value.Value.Text)
		}
	}
	return c.parsePartition(t, strings.Join(folders, "/"))
}

func (c command) dropPartitions(s parser.DropPartitions) error {
	t, err := c.findPartitioned(s.Table, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	var dropped []partition
	for _, clause := range s.Partitions {
		if slices.ContainsFunc(clause, func(given parser.PartitionValue) bool { return given.Value == nil }) {
			return fault.New("INVALID_SQL_SYNTAX.EMPTY_PARTITION_VALUE", "each column of a partition to drop needs a value")
		}
		found, err := c.matching(t, clause)
		if err != nil {
			return err
		}
		dropped = append(dropped, found...)
		if len(found) == 0 && !s.IfExists {
			return errNoPartition(t)
		}
	}
	err = c.updatePartitions(t, func(current table) error {
		for _, p := range dropped {
			delete(current.Partitions, p.key)
		}
		return nil
	})
	if err != nil || t.External {
		return err
	}
	return c.deletePartitionData(t, dropped)
}

func (c command) repair(s parser.Repair) error {
	t, err := c.findPartitioned(s.Table, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	var found, gone []string
	if s.Add {
		if found, err = c.discover(t); err != nil {
			return err
		}
	}
	if s.Drop {
		if gone, err = c.missing(t, slices.Collect(maps.Keys(t.Partitions))); err != nil {
			return err
		}
	}
	return c.updatePartitions(t, func(current table) error {
		for _, key := range gone {
			delete(current.Partitions, key)
		}
		// A folder that is another partition's own location must not be read twice.
		located := map[string]bool{}
		for _, location := range current.Partitions {
			located[location] = true
		}
		for _, key := range found {
			folder, _ := absolute(c.folderOf(current, key))
			if _, known := current.Partitions[key]; !known && !located[folder] {
				current.Partitions[key] = ""
			}
		}
		return nil
	})
}

// missing returns the keys of those of some partitions that have no folder.
func (c command) missing(t table, keys []string) (gone []string, err error) {
	for _, key := range keys {
		if exists, err := c.exists(c.folderOf(t, key)); err != nil {
			return nil, err
		} else if !exists {
			gone = append(gone, key)
		}
	}
	return gone, nil
}

func isPartitionFolder(entry storage.Entry) bool {
	return entry.IsFolder && marks.IsPartition(path.Base(entry.Name))
}

// discover returns the keys of the folders that a table's location holds.
func (c command) discover(t table) ([]string, error) {
	keys := []string{""}
	for _, column := range t.partitionColumns() {
		var below []string
		for _, key := range keys {
			entries, err := c.list(storage.Join(c.locate(t.Location), key))
			if err != nil {
				return nil, err
			}
			for _, entry := range list.Filter(entries, isPartitionFolder) {
				folder := path.Base(entry.Name)
				if name, _, _ := hive.ParseFolder(folder); strings.EqualFold(name, column.Name) {
					below = append(below, path.Join(key, folder))
				} else {
					c.job.Warn(entry.Name + " is left out, since the partitions at its depth are of " + parser.QuoteName(column.Name))
				}
			}
		}
		keys = below
	}
	_, err := list.TryMap(keys, func(key string) (partition, error) { return c.parsePartition(t, key) })
	return keys, err
}

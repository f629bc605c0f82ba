package session

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

func (c command) addPartitions(s parser.AddPartitions) error {
	t, err := c.findPartitioned(s.Table, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	var added []partition
	change := catalog.PartitionChange{MustBeNew: !s.IfNotExists}
	for i, clause := range s.Partitions {
		p, err := c.partitionAt(t, clause, s.Locations[i])
		if err != nil {
			return err
		}
		added = append(added, p)
		change.Add = append(change.Add, catalog.Partition{Key: p.key, Location: p.location})
	}
	err = c.changePartitions(t, change)
	if errors.Is(err, catalog.ErrExists) {
		known, _ := c.placed(t, added) // only to name one: there is none if the statement names a partition twice
		return fault.New("PARTITIONS_ALREADY_EXIST", "%s has the partition %s", t, append(known, added...)[0].key)
	} else if err != nil || c.session.outside != nil { // which makes the folders itself
		return err
	}
	// The folder keeps a repair from dropping the partition. One that may only be read cannot be made, and need not.
	added, err = c.placed(t, added)
	for _, p := range added {
		_ = c.makeFolder(c.folderOf(t, p))
	}
	return err
}

// partitionAt returns the partition that a clause names, at a LOCATION or, without one, in its usual folder.
func (c command) partitionAt(t table, clause parser.Partition, location string) (partition, error) {
	p, err := c.namedPartition(t, clause)
	if err == nil && location != "" && !c.sameFolder(location, c.folderOf(t, p)) {
		p.location, err = c.absolute(location)
	}
	return p, err
}

func (c command) movePartition(s parser.SetLocation) error {
	t, err := c.findPartitioned(s.Table, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	p, err := c.partitionAt(t, s.Partition, s.Location)
	if err != nil {
		return err
	}
	if known, err := c.placed(t, []partition{p}); len(known) == 0 {
		return cmp.Or(err, errNoPartition(t))
	}
	return c.changePartitions(t, catalog.PartitionChange{Moved: []catalog.Partition{{Key: p.key, Location: p.location}}})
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
	return c.changePartitions(t, catalog.PartitionChange{Drop: keysOf(dropped), Purge: !t.External})
}

func (c command) repair(s parser.Repair) error {
	t, err := c.findPartitioned(s.Table, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	keys, err := c.partitionKeys(t)
	if err != nil {
		return err
	}
	known, err := c.placed(t, list.Map(keys, func(key string) partition { return partition{key: key} }))
	if err != nil {
		return err
	}
	var change catalog.PartitionChange
	if s.Add {
		found, err := c.discover(t)
		if err != nil {
			return err
		}
		// A folder that is another partition's own location must not be read twice.
		taken := map[string]bool{}
		for _, p := range known {
			folder, _ := c.absolute(c.folderOf(t, p))
			taken[folder] = true
		}
		change.Add = inUsualFolders(list.Filter(found, func(key string) bool {
			folder, _ := c.absolute(c.folderOf(t, partition{key: key}))
			return !taken[folder]
		}))
	}
	if s.Drop {
		if change.Drop, err = c.missing(t, known); err != nil {
			return err
		}
	}
	return c.changePartitions(t, change)
}

// missing returns the keys of those of some partitions that have no folder.
func (c command) missing(t table, partitions []partition) (gone []string, err error) {
	for _, p := range partitions {
		if exists, err := c.exists(c.folderOf(t, p)); err != nil {
			return nil, err
		} else if !exists {
			gone = append(gone, p.key)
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

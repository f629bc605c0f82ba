package session

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"sync"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
)

// renamePartition gives files that are the catalog's the folder of the new values. Any others stay where they are.
func (c command) renamePartition(s parser.RenamePartition) error {
	t, err := c.findPartitioned(s.Table, "NOT_A_PARTITIONED_TABLE")
	if err != nil {
		return err
	}
	from, to, err := c.checkRenaming(t, s)
	if err != nil {
		return err
	}
	change := catalog.PartitionChange{Drop: []string{from.key}, Add: []catalog.Partition{{Key: to.key}}, MustBeNew: true}
	if t.External || from.location != "" {
		if change.Add[0].Location, err = c.absolute(c.folderOf(t, from)); err != nil {
			return err
		}
		return c.changePartitions(t, change)
	}
	if c.session.isChecking() {
		return c.changePartitions(t, change)
	}
	// With copies, the catalog names whole files at each moment, on any store.
	files, err := c.dataFiles(c.folderOf(t, from))
	if err != nil {
		return err
	}
	err = output.Load(c.job, c.files().Stores, files, c.folderOf(t, to), output.FailIfPresent, func() error { return nil })
	if err != nil {
		return err
	}
	change.Purge = true
	err = c.changePartitions(t, change)
	if err != nil && !errors.Is(err, catalog.ErrUncertain) {
		if entered, unknown := c.placed(t, []partition{to}); len(entered) == 0 && unknown == nil {
			err = errors.Join(err, folders{c}.DeletePartition(t.Location, to.key))
		}
	}
	return err
}

func (c command) checkRenaming(t table, s parser.RenamePartition) (from, to partition, err error) {
	if _, err = c.namedPartition(t, s.From); err != nil {
		return from, to, err
	}
	if to, err = c.namedPartition(t, s.To); err != nil {
		return from, to, err
	}
	found, err := c.matching(t, s.From)
	if err == nil {
		found, err = c.placed(t, found)
	}
	if err != nil || len(found) == 0 {
		return from, to, cmp.Or(err, errNoPartition(t))
	} else if len(found) > 1 {
		return from, to, fault.Unsupported("renaming a partition that has several folders: %s", list.Join(keysOf(found)))
	}
	taken, err := c.matching(t, s.To)
	if len(taken) > 0 {
		err = fault.New("PARTITIONS_ALREADY_EXIST", "%s has the partition %s", t, taken[0].key)
	}
	return found[0], to, cmp.Or(err, refusalAmong(t, found))
}

// refuseBorrowedFolders keeps an insert out of a folder that is another partition's own location, as the folder of an
// external table's partition is once that has been renamed.
func (c command) refuseBorrowedFolders(in insertion, filled []partition) error {
	t := in.table
	if !t.External {
		return nil
	}
	written, err := c.holdingData(list.Map(filled, func(p partition) string { return c.folderOf(t, p) }))
	if in.mode == output.Overwrite && len(in.static) > 0 && len(in.dynamic) > 0 {
		written = append(written, c.folderOf(t, partition{key: c.keyOf(t, in.static)}))
	}
	if err != nil || len(written) == 0 {
		return err
	}
	keys, err := c.partitionKeys(t)
	if err != nil {
		return err
	}
	all, err := c.placed(t, list.Map(keys, func(key string) partition { return partition{key: key} }))
	isReplaced := keySet(in.touched)
	for _, p := range all {
		holdsIt := func(folder string) bool { return c.isWithin(c.folderOf(t, p), folder) }
		if p.location != "" && !(isReplaced[p.key] && in.mode == output.Overwrite) && slices.ContainsFunc(written, holdsIt) {
			return fault.New(classTableOperation, "the rows would go to %s, which holds those of the partition %s. "+
				"Give one of the two another LOCATION", fault.HidePasswords(p.location), p.key)
		}
	}
	return err
}

// holdingData returns those of some folders that hold data.
func (c command) holdingData(folders []string) (holding []string, _ error) {
	var mu sync.Mutex
	err := folderops.Each(c.job, folders, func(folder string) error {
		entries, err := c.list(folder)
		if slices.ContainsFunc(entries, func(e storage.Entry) bool { return marks.IsData(path.Base(e.Name)) }) {
			mu.Lock()
			defer mu.Unlock()
			holding = append(holding, folder)
		}
		return err
	})
	return holding, err
}

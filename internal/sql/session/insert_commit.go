package session

import (
	"errors"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/io/catalog"
)

// announcesPartitions reports whether an insert enters its partitions before it commits, so that readers see all of its
// rows at once. In a catalog that other programs share it does not: they take a partition as the sign that it is ready.
func (c command) announcesPartitions() bool { return c.session.outside == nil }

// beforeCommit readies the catalog for an insert whose files are staged, and returns the partitions that it added.
func (c command) beforeCommit(in insertion, filled []partition) (announced []partition, _ error) {
	t := in.table
	known, err := c.placed(t, filled)
	if err != nil {
		return nil, err
	}
	if !in.Overwrite && len(in.dynamic) > 0 {
		if err := checkAppendable(t, known); err != nil {
			return nil, err
		}
	} else if len(in.dynamic) > 0 {
		for _, p := range list.Filter(known, func(p partition) bool { return p.location != "" }) {
			c.job.Warn("the partition " + p.key + " returns to the table's folder, and leaves its old files in " +
				fault.HidePasswords(p.location) + ". To replace those, give all its values in PARTITION (…)")
		}
	}
	isKnown := keySet(known)
	fresh := list.Filter(filled, func(p partition) bool { return !isKnown[p.key] })
	// The search reads all of the table's partitions, so an append to one that is there does without it.
	atRisk := fresh
	if in.Overwrite && !in.isElsewhere {
		atRisk = filled
	}
	if err := c.refuseBorrowedFolders(in, atRisk); err != nil {
		return nil, err
	}
	if err := c.forgetStatistics(t, keysOf(known)); err != nil {
		return nil, err
	}
	// IF NOT EXISTS must not find the partition of an attempt that was killed before it committed.
	if !c.announcesPartitions() || in.IfNotExists || len(known) == len(filled) {
		return nil, nil
	}
	return fresh, c.changePartitions(t, catalog.PartitionChange{Add: inUsualFolders(keysOf(fresh))})
}

// checkAppendable refuses to add files to the usual folders of partitions where no query would find or understand them.
func checkAppendable(t table, partitions []partition) error {
	for _, p := range partitions {
		if p.location != "" {
			return fault.New(classTableOperation,
				"the partition %s has a LOCATION of its own: insert into it with all its values in PARTITION (…)", p.key)
		}
	}
	return refusalAmong(t, partitions)
}

func keySet(partitions []partition) map[string]bool {
	keys := make(map[string]bool, len(partitions))
	for _, p := range partitions {
		keys[p.key] = true
	}
	return keys
}

// dropMissing removes those of some partitions that have no folder.
func (c command) dropMissing(t table, partitions []partition) error {
	gone, err := c.missing(t, partitions)
	if err != nil {
		return err
	}
	return c.changePartitions(t, catalog.PartitionChange{Drop: gone})
}

// register adds to the catalog the partitions that an insert filled, and removes those that it replaced.
func (c command) register(in insertion, filled []partition) error {
	t := in.table
	if t.PartitionColumns == 0 {
		return nil
	}
	isFilled := keySet(filled)
	replaced := list.Filter(in.touched, func(p partition) bool {
		if isFilled[p.key] {
			return false
		}
		return in.mode == output.Overwrite || in.mode == output.OverwriteLeaves && isFilled[c.keyOf(t, p.values)]
	})
	// The write removed the others, but not a folder that spells the same values in another way.
	respelled, err := c.placed(t, list.Filter(replaced, func(p partition) bool { return p.key != c.keyOf(t, p.values) }))
	change := catalog.PartitionChange{Drop: keysOf(replaced)}
	if in.Overwrite && !in.isElsewhere {
		change.Refilled = keysOf(filled)
	} else {
		change.Add = inUsualFolders(keysOf(filled))
	}
	if err == nil {
		err = c.changePartitions(t, change)
	}
	if err != nil {
		return fault.New("COMMIT_INTERRUPTED",
			"the files are written, and MSCK REPAIR TABLE %s SYNC PARTITIONS will enter them: %w", t, err)
	}
	for _, p := range respelled {
		if p.location == "" {
			err = errors.Join(err, folders{c}.DeletePartition(t.Location, p.key))
		}
	}
	return err
}

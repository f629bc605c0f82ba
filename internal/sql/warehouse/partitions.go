package warehouse

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/io/catalog"
)

func (w *Warehouse) partitions(ctx context.Context, t *catalog.Table) (map[string]string, error) {
	all, err := w.log.load(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := all.current(t)
	if err != nil {
		return nil, err
	}
	return entry.Partitions, nil
}

// PartitionKeys implements [catalog.Catalog].
func (w *Warehouse) PartitionKeys(ctx context.Context, t *catalog.Table, _ []expr.Expr) ([]string, error) {
	locations, err := w.partitions(ctx, t)
	return slices.Collect(maps.Keys(locations)), err
}

// Partitions implements [catalog.Catalog].
func (w *Warehouse) Partitions(
	ctx context.Context, t *catalog.Table, keys []string,
) (found []catalog.Partition, _ error) {
	locations, err := w.partitions(ctx, t)
	for _, key := range keys {
		if location, ok := locations[key]; ok {
			found = append(found, catalog.Partition{Key: key, Location: location})
		}
	}
	return found, err
}

// ChangePartitions implements [catalog.Catalog].
func (w *Warehouse) ChangePartitions(ctx context.Context, t *catalog.Table, change catalog.PartitionChange) error {
	var before map[string]string
	err := w.updateTable(ctx, t, func(entry *table) error {
		before, entry.Partitions = entry.Partitions, map[string]string{}
		maps.Copy(entry.Partitions, before)
		for _, key := range change.Drop {
			delete(entry.Partitions, key)
		}
		for _, p := range change.Add {
			if _, exists := entry.Partitions[p.Key]; !exists {
				entry.Partitions[p.Key] = p.Location
			} else if change.MustBeNew {
				return catalog.ErrExists
			}
		}
		for _, key := range change.Refilled {
			entry.Partitions[key] = ""
		}
		for _, p := range change.Moved {
			if _, exists := entry.Partitions[p.Key]; exists {
				entry.Partitions[p.Key] = p.Location
			}
		}
		if maps.Equal(before, entry.Partitions) {
			return errUnchanged
		}
		return nil
	})
	if err != nil || !change.Purge {
		return err
	}
	for _, key := range change.Drop {
		if location, existed := before[key]; existed && location == "" {
			err = errors.Join(err, w.folders.DeletePartition(t.Location, key))
		}
	}
	return err
}

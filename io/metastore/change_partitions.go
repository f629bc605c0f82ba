package metastore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
	"github.com/keel/keel/io/storage"
)

// alterPartitions stores what change makes of each of some partitions, unless that is nil.
func (m *Metastore) alterPartitions(
	ctx context.Context, t *catalog.Table, keys []string, change func(wire.Struct) wire.Struct,
) error {
	for some := range slices.Chunk(keys, partitionsAtOnce) {
		found, err := m.fetchPartitions(ctx, t, some)
		changed := list.Filter(list.Map(found, change), func(partition wire.Struct) bool { return partition != nil })
		if len(changed) > 0 {
			_, err = m.call(ctx, alterPartitions, t.Name.Database, t.Name.Table, wire.ListOf(changed...), keepingStatistics())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ChangePartitions implements [catalog.Catalog]. Each call to the server is atomic, and a change may take several.
func (m *Metastore) ChangePartitions(ctx context.Context, t *catalog.Table, change catalog.PartitionChange) error {
	stored, err := m.current(ctx, t)
	if err == nil && len(change.Drop)+len(change.Add)+len(change.Moved) > 0 {
		err = m.forgetTableStatistics(ctx, t.Name, stored)
	}
	if err != nil {
		return err
	}
	existed, err := m.alterExisting(ctx, t, stored.Struct(tableStorage), change)
	if err != nil {
		return err
	}
	var added []wire.Struct
	for _, p := range slices.Concat(change.Add, list.Map(change.Refilled, inUsualFolder)) {
		// Two folders may spell the same values.
		if key := keyOf(t, valuesIn(p.Key)); !existed[key] || change.MustBeNew {
			existed[key] = true
			added = append(added, wire.Struct{
				partitionValues: wire.ListOf(valuesIn(p.Key)...), partitionDatabase: t.Name.Database,
				partitionTable: t.Name.Table, partitionStorage: storageAt(stored.Struct(tableStorage), t, p),
				partitionParameters: wire.MapOf(nil),
			})
		}
	}
	if err := m.addPartitions(ctx, t, added, change.MustBeNew); err != nil {
		return err
	}
	return m.dropPartitions(ctx, t, change.Drop, change.Purge)
}

// alterExisting makes the changes to partitions that exist, and returns the keys of those that it found.
func (m *Metastore) alterExisting(
	ctx context.Context, t *catalog.Table, ofTable wire.Struct, change catalog.PartitionChange,
) (existed map[string]bool, _ error) {
	existed, moved := map[string]bool{}, map[string]catalog.Partition{}
	for _, p := range change.Moved {
		moved[p.Key] = p
	}
	keys := slices.Concat(change.Refilled, slices.Collect(maps.Keys(moved)), slices.Collect(maps.Keys(change.Measured)))
	return existed, m.alterPartitions(ctx, t, keys, func(partition wire.Struct) wire.Struct {
		key, parameters := keyOfStored(t, partition), partition.Properties(partitionParameters)
		existed[key] = true
		own := partition.Struct(partitionStorage)
		if measured, ok := change.Measured[key]; ok {
			putStatistics(parameters, &catalog.Table{Statistics: &measured})
			return partition.With(wire.Struct{partitionParameters: wire.MapOf(parameters)})
		} else if p, ok := moved[key]; ok {
			own = storageAt(own, t, p)
		} else {
			own = storageAt(ofTable, t, inUsualFolder(key))
		}
		forgetStatistics(parameters)
		delete(parameters, "transient_lastDdlTime") // the server then notes the time, which other programs watch
		return partition.With(wire.Struct{partitionStorage: own, partitionParameters: wire.MapOf(parameters)})
	})
}

func storageAt(model wire.Struct, t *catalog.Table, p catalog.Partition) wire.Struct {
	return model.With(wire.Struct{storageLocation: toHadoop(cmp.Or(p.Location, storage.Join(t.Location, p.Key)))})
}

func inUsualFolder(key string) catalog.Partition { return catalog.Partition{Key: key} }

func (m *Metastore) addPartitions(ctx context.Context, t *catalog.Table, added []wire.Struct, mustBeNew bool) error {
	const needResult = false
	for some := range slices.Chunk(added, partitionsAtOnce) {
		request := wire.Struct{1: t.Name.Database, 2: t.Name.Table, 3: wire.ListOf(some...), 4: !mustBeNew, 5: needResult}
		how := addMissingPartitions
		if mustBeNew {
			how = addNewPartitions
		}
		_, err := m.call(ctx, how, request)
		// Another writer may add one between the server's look and its insert.
		if !mustBeNew && (errors.Is(err, catalog.ErrExists) || fault.HasClass(err, classRefused)) {
			_, err = m.call(ctx, how, request)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Metastore) dropPartitions(ctx context.Context, t *catalog.Table, keys []string, purge bool) error {
	const ifExists, needResult = true, false
	if len(keys) == 0 {
		return nil
	}
	partitions, err := m.Partitions(ctx, t, keys)
	if err != nil {
		return err
	}
	byDeletion := map[bool][]string{}
	for _, p := range partitions {
		deleteData := purge && p.Location == ""
		byDeletion[deleteData] = append(byDeletion[deleteData], p.Key)
	}
	for deleteData, keys := range byDeletion {
		for some := range slices.Chunk(keys, partitionsAtOnce) {
			_, err := m.call(ctx, dropPartitions, wire.Struct{
				1: t.Name.Database, 2: t.Name.Table, 3: wire.Struct{1: namesOf(t, some)}, 4: deleteData, 5: ifExists, 8: needResult,
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

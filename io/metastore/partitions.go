package metastore

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
	"github.com/keel/keel/io/storage"
)

// partitionsAtOnce keeps a call well within the limits of the server and of its database.
const partitionsAtOnce = 300

// PartitionKeys implements [catalog.Catalog]. A filter gets whole partitions from the server, which cost it far more
// than their names. So where many pass, the names of all are quicker.
func (m *Metastore) PartitionKeys(ctx context.Context, t *catalog.Table, filters []expr.Expr) ([]string, error) {
	// Where no name matches, the table may spell its values in a way that no pattern foresaw.
	if keys, err := m.matchingKeys(ctx, t, namePatterns(t, filters)); len(keys) > 0 || err != nil {
		return keys, err
	}
	if filter := filterText(t, filters); filter != "" {
		result, err := m.call(ctx, getPartitionsByFilter, t.Name.Database, t.Name.Table, filter, int16(partitionsAtOnce))
		found := wire.Items[wire.Struct](result, resultValue)
		// What a server can filter by depends on its release, its settings and its database.
		if !fault.HasClass(err, classRefused) && len(found) < partitionsAtOnce {
			return keysOf(t, found), err
		}
	}
	result, err := m.call(ctx, getPartitionNames, t.Name.Database, t.Name.Table, noLimit)
	names := wire.Items[string](result, resultValue)
	if err == nil && len(names) == 0 {
		_, err = m.current(ctx, t) // Hive 2 gives a table that is gone no partitions, and no error
	}
	return keysOfNames(t, names), err
}

func keysOfNames(t *catalog.Table, names []string) []string {
	return list.Map(names, func(name string) string { return keyOf(t, valuesIn(name)) })
}

func (m *Metastore) matchingKeys(ctx context.Context, t *catalog.Table, patterns [][]string) ([]string, error) {
	var names []string
	for _, values := range patterns {
		result, err := m.call(ctx, getMatchingNames, t.Name.Database, t.Name.Table, wire.ListOf(values...), noLimit)
		if err != nil {
			return nil, err
		}
		names = append(names, wire.Items[string](result, resultValue)...)
	}
	slices.Sort(names)
	return keysOfNames(t, slices.Compact(names)), nil
}

func keyOfStored(t *catalog.Table, partition wire.Struct) string {
	return keyOf(t, wire.Items[string](partition, partitionValues))
}

func keysOf(t *catalog.Table, partitions []wire.Struct) []string {
	return list.Map(partitions, func(partition wire.Struct) string { return keyOfStored(t, partition) })
}

func namesOf(t *catalog.Table, keys []string) wire.List {
	return wire.ListOf(list.Map(keys, func(key string) string { return nameOf(t, key) })...)
}

// fetchPartitions takes at most [partitionsAtOnce] keys.
func (m *Metastore) fetchPartitions(ctx context.Context, t *catalog.Table, keys []string) (all []wire.Struct, _ error) {
	// A server finds one name by an index. For a list, its database may go through all partitions of the table.
	const mostOneByOne = 8
	if len(keys) <= mostOneByOne {
		for _, key := range keys {
			result, err := m.call(ctx, getPartition, t.Name.Database, t.Name.Table, nameOf(t, key))
			if err == nil {
				all = append(all, result.Struct(resultValue))
			} else if !errors.Is(err, catalog.ErrNotFound) {
				return nil, err
			}
		}
		return all, nil
	}
	result, err := m.call(ctx, getPartitionsByNames, t.Name.Database, t.Name.Table, namesOf(t, keys))
	if err != nil {
		return nil, err
	}
	return wire.Items[wire.Struct](result, resultValue), nil
}

// Partitions implements [catalog.Catalog].
func (m *Metastore) Partitions(
	ctx context.Context, t *catalog.Table, keys []string,
) (all []catalog.Partition, _ error) {
	stored, err := m.current(ctx, t)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(keys, partitionsAtOnce) {
		found, err := m.fetchPartitions(ctx, t, some)
		if err != nil {
			return nil, err
		}
		for _, partition := range found {
			all = append(all, decodePartition(t, stored, partition))
		}
	}
	return all, nil
}

func decodePartition(t *catalog.Table, table, partition wire.Struct) catalog.Partition {
	own := partition.Struct(partitionStorage)
	p := catalog.Partition{Key: keyOfStored(t, partition), Location: fromHadoop(own.Text(storageLocation))}
	if p.Location == storage.Join(t.Location, p.Key) {
		p.Location = ""
	}
	if !t.IsHive {
		return p
	}
	// In Hive a partition keeps the format that its table had when it was added.
	parameters, ofTable := table.Properties(tableParameters), table.Struct(tableStorage)
	format, refusal := hiveFormatOf(own)
	switch {
	case refusal != "":
		p.Refusal = refusal
	case format != t.Format:
		p.Refusal = "in the format " + format + ", where its table is in " + t.Format
	case format == hiveText && !maps.Equal(textLayout(own, parameters), textLayout(ofTable, parameters)):
		p.Refusal = "text with other SERDEPROPERTIES than its table has"
	}
	return p
}

func textLayout(storage wire.Struct, tableParameters map[string]string) map[string]string {
	options := hiveOptionsOf(hiveText, storage, tableParameters)
	if _, ok := options["field.delim"]; ok || options["serialization.format"] == "1" {
		delete(options, "serialization.format")
	}
	return options
}

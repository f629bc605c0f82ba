package deltalog

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// storedFiles is where a checkpoint has its adds and removes.
type storedFiles struct {
	parquet []storage.Entry
	json    []*jsonFile
}

// openCheckpoint returns the actions of a checkpoint that are not about files.
func (l Log) openCheckpoint(c checkpoint) (actions []action, stored storedFiles, err error) {
	if len(c.parts) == 1 && path.Ext(c.parts[0].Name) == ".json" {
		file, err := l.readJSON(c.parts[0])
		if err != nil {
			return nil, stored, err
		}
		actions, stored.json = slices.Clip(file.others), []*jsonFile{file}
	} else {
		stored.parquet = slices.Clip(c.parts)
		if actions, err = inParquet(l, c.parts, l.readOthers); err != nil {
			return nil, stored, err
		}
	}
	for _, a := range actions {
		if a.Sidecar != nil {
			name := path.Join(sidecarFolder, path.Base(canonicalPath(a.Sidecar.Path)))
			stored.parquet = append(stored.parquet, storage.Entry{Name: name, Size: a.Sidecar.Size})
		}
	}
	return actions, stored, nil
}

// inParquet reads files side by side, and returns what they give in their order.
func inParquet[T any](l Log, entries []storage.Entry, read func(*parquetio.RowGroups) ([]T, error)) ([]T, error) {
	found := make([][]T, len(entries))
	err := l.Dir.Job.IO(len(entries), func(_ context.Context, i int) error {
		file, err := l.Dir.Open(entries[i].Name)
		if err != nil {
			return l.damaged(entries[i].Name, err)
		}
		defer file.Close()
		groups, err := parquetio.OpenRowGroups(file, entries[i].Size)
		if err == nil {
			found[i], err = read(groups)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			return l.damaged(entries[i].Name, err)
		}
		return err
	})
	return slices.Concat(found...), err
}

// readOthers goes by way of JSON, since such actions are few.
func (l Log) readOthers(file *parquetio.RowGroups) (actions []action, err error) {
	columns := types.Schema{protocolColumn, metadataColumn, txnColumn, domainColumn, sidecarColumn}
	err = file.ReadAll(l.Dir.Job, columns, func(batch *vector.Batch) error {
		for i, column := range batch.Columns {
			column = column.Flat()
			for row := range batch.Len {
				if column.IsNull(row) {
					continue
				}
				var a action
				line := appendJSON(nil, types.Struct(columns[i]), types.NestedValue(column.Value(row)))
				if err := json.Unmarshal(line, &a); err != nil {
					return err
				}
				actions = append(actions, a)
			}
		}
		return nil
	})
	return actions, err
}

// readStored returns the adds or the removes of a checkpoint.
func (l Log) readStored(stored storedFiles, column types.Field) ([]fileAction, error) {
	wantsAdds := column.Name == addColumn.Name
	inJSON, err := l.fileActions(stored.json...)
	if err != nil {
		return nil, err
	}
	actions, err := inParquet(l, stored.parquet, func(file *parquetio.RowGroups) (actions []fileAction, err error) {
		r := fileReader{partitions: map[string]PartitionValues{}}
		err = file.ReadAll(l.Dir.Job, types.Schema{column}, func(batch *vector.Batch) (err error) {
			actions, err = r.appendActions(actions, batch.Columns[0].Flat(), wantsAdds)
			return err
		})
		if err == nil && wantsAdds {
			err = l.fillStats(file, actions)
		}
		return actions, err
	})
	return append(actions, list.Filter(inJSON, func(a fileAction) bool { return (a.add != nil) == wantsAdds })...), err
}

// fillStats gives the adds that have no statistics as JSON those that the checkpoint has as a struct.
func (l Log) fillStats(file *parquetio.RowGroups, adds []fileAction) error {
	if !slices.ContainsFunc(adds, func(a fileAction) bool { return a.add.Stats == "" }) {
		return nil
	}
	held, _, _ := file.Columns() // a type that Keel lacks gives no bounds
	fields := held[spelling.IndexOfField(held, addColumn.Name)].Type.Fields
	at := spelling.IndexOfField(fields, parsedStats)
	if at < 0 {
		return nil
	}
	column := field(addColumn.Name, types.Struct(addColumn.Type.Fields[pathField], fields[at]))
	return file.ReadAll(l.Dir.Job, types.Schema{column}, func(batch *vector.Batch) error {
		rows := batch.Columns[0].Flat()
		stats := rows.Children[1].Flat()
		for row := 0; row < rows.Len && len(adds) > 0; row++ {
			if rows.IsNull(row) {
				continue
			}
			if adds[0].add.Stats == "" && !stats.IsNull(row) {
				adds[0].add.Stats = string(appendJSON(nil, stats.Type, stats.Value(row)))
			}
			adds = adds[1:]
		}
		return nil
	})
}

// fileReader makes files of the rows of a checkpoint.
type fileReader struct {
	// partitions lets the files of a partition share its values.
	partitions map[string]PartitionValues
	key        []byte
}

func (r *fileReader) appendActions(actions []fileAction, rows *vector.Vector, areAdds bool) ([]fileAction, error) {
	fields := list.Map(rows.Children, (*vector.Vector).Flat)
	for row := range rows.Len {
		if rows.IsNull(row) {
			continue
		}
		file := File{
			Path: textAt(fields[pathField], row), PartitionValues: r.partitionAt(fields[partitionsField], row),
			Size: valueAt[int64](fields[sizeField], row), DataChange: valueAt[bool](fields[dataChangeField], row),
			DeletionVector: vectorAt(fields[vectorField], row), BaseRowID: optionalAt[int64](fields[baseRowField], row),
			DefaultRowCommitVersion: optionalAt[int64](fields[rowVersionField], row),
		}
		if file.Path == "" {
			return nil, errNoPath
		}
		if !areAdds {
			deleted, extended := valueAt[int64](fields[deletedField], row), valueAt[bool](fields[extendedField], row)
			actions = append(actions, fileAction{remove: &Tombstone{file, deleted, extended}})
			continue
		}
		file.ModificationTime, file.Tags = valueAt[int64](fields[modifiedField], row), mapAt(fields[tagsField], row)
		file.ClusteringProvider, file.Stats = textAt(fields[providerField], row), textAt(fields[statsField], row)
		actions = append(actions, fileAction{add: new(file)})
	}
	return actions, nil
}

func (r *fileReader) partitionAt(v *vector.Vector, row int) PartitionValues {
	span := valueAt[vector.Span](v, row)
	r.key = r.key[:0]
	for i := int(span.Start); i < int(span.Start+span.Len); i++ {
		for _, part := range v.Children {
			r.key = append(append(r.key, valueAt[string](part.Flat(), i)...), 0xff) // no text has that byte
		}
	}
	values, ok := r.partitions[string(r.key)]
	if !ok {
		values = mapAt(v, row)
		r.partitions[string(r.key)] = values
	}
	return values
}

// valueAt gives the zero value for null.
func valueAt[T any](v *vector.Vector, row int) (value T) {
	if v.IsNull(row) {
		return value
	}
	return vector.Values[T](v)[row]
}

func optionalAt[T any](v *vector.Vector, row int) *T {
	if v.IsNull(row) {
		return nil
	}
	return new(vector.Values[T](v)[row])
}

func textAt(v *vector.Vector, row int) string { return strings.Clone(valueAt[string](v, row)) }

func mapAt(v *vector.Vector, row int) map[string]string {
	span := valueAt[vector.Span](v, row)
	if span.Len == 0 {
		return nil
	}
	entries := make(map[string]string, span.Len)
	for i := int(span.Start); i < int(span.Start+span.Len); i++ {
		entries[textAt(v.Children[0].Flat(), i)] = textAt(v.Children[1].Flat(), i)
	}
	return entries
}

func vectorAt(v *vector.Vector, row int) *DeletionVector {
	// Some writers give a file without a vector a struct of nulls.
	if v.IsNull(row) || valueAt[string](v.Children[0].Flat(), row) == "" {
		return nil
	}
	part := func(i int) *vector.Vector { return v.Children[i].Flat() }
	return &DeletionVector{
		StorageType: textAt(part(0), row), PathOrInline: textAt(part(1), row), Offset: optionalAt[int32](part(2), row),
		Size: valueAt[int32](part(3), row), Cardinality: valueAt[int64](part(4), row),
	}
}

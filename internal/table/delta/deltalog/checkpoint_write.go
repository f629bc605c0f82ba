package deltalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// checkpointAt writes the checkpoint of a version, and then deletes what has expired of the log.
func (l Log) checkpointAt(version int64) error {
	s, err := l.At(version)
	if err != nil {
		return err
	}
	if err := s.WriteCheckpoint(); err != nil {
		return err
	}
	return s.expireLog(time.Now())
}

// WriteCheckpoint stores the version whole, so that readers need no commit before it. It is one file with the classic
// name, which tables with V2 checkpoints allow too.
func (s *Snapshot) WriteCheckpoint() error {
	if err := s.CheckWritable(); err != nil {
		return err
	}
	w, err := s.newCheckpointWriter()
	if err != nil {
		return err
	}
	defer w.scope.Close()
	files, err := s.Files()
	if err != nil {
		return err
	}
	if err := errors.Join(w.writeOthers(), w.writeAdds(files), w.writeTombstones(), w.endGroup()); err != nil {
		return err
	}
	w.content = append(w.content, w.format.Footer(w.groups)...)
	err = s.Log.Dir.WriteIfAbsent(fmt.Sprintf("%s/%020d.checkpoint.parquet", LogFolder, s.Version), w.content)
	isNewer := func(c checkpoint) bool { return c.version > s.Version }
	if errors.Is(err, fs.ErrExist) || err == nil && slices.ContainsFunc(s.listing.checkpoints, isNewer) {
		return nil
	} else if err != nil {
		return err
	}
	const hint = `{"version":%d,"size":%d,"sizeInBytes":%d,"numOfAddFiles":%d}` + "\n"
	return s.Log.replace(lastCheckpoint, fmt.Appendf(nil, hint, s.Version, w.rows, len(w.content), len(files)))
}

// replace writes a file so that no reader sees a part of it. A store that cannot rename puts objects whole.
func (l Log) replace(name string, content []byte) error {
	if _, renames := l.Dir.Store.(storage.Renamer); !renames {
		return l.Dir.Write(name, content)
	}
	draft := LogFolder + "/.draft-" + uuid.NewString()
	err := l.Dir.Write(draft, content)
	if _, isLocal := mounts.LocalPath(l.Dir.Store, l.Dir.Root); isLocal && err == nil {
		// Hadoop would check the new content against the checksum that it keeps beside the old.
		err = l.Dir.Remove(path.Join(path.Dir(name), "."+path.Base(name)+".crc"))
	}
	if err == nil {
		_, err = l.Dir.Move(draft, name)
	}
	if err != nil {
		_ = l.Dir.Uncancelled().Remove(draft) // no reader minds it
	}
	return err
}

type checkpointWriter struct {
	*Snapshot
	scope   *memory.Scope
	columns types.Schema
	format  *parquetio.Writer
	encoder output.Encoder
	// statsType is void unless the table asks for statistics as structs.
	statsType types.Type

	content []byte
	groups  []any
	// pending counts the rows of the row group under way.
	rows, pending int
}

func (s *Snapshot) newCheckpointWriter() (w *checkpointWriter, err error) {
	w = &checkpointWriter{Snapshot: s}
	add := slices.Clip(addColumn.Type.Fields)
	if !s.flag(statsAsJSONKey, true) {
		add = slices.Clip(add[:statsField])
	}
	if s.flag(statsAsStructKey, false) {
		all := s.Definition.statsType().Fields
		all = append(all, field(tightMember, types.Boolean))
		w.statsType = mapLeaves(types.Struct(all...), func(t types.Type) types.Type { return t })
		add = append(add, field(parsedStats, w.statsType))
		if len(s.Schema.Partitions) > 0 {
			partitions := list.Pick(s.Schema.Physical(), s.Schema.Partitions)
			add = append(add, field("partitionValues_parsed", types.Struct(partitions...)))
		}
	}
	w.columns = types.Schema{
		txnColumn, field(addColumn.Name, types.Struct(add...)), removeColumn, metadataColumn, protocolColumn, domainColumn,
	}
	if s.Protocol.Supports(v2Checkpoint) {
		w.columns = append(w.columns, checkpointColumn, sidecarColumn)
	}
	if w.format, err = parquetio.NewWriter(w.columns, nil, "snappy"); err != nil {
		return nil, err
	}
	w.scope = s.Log.Dir.Job.Memory.Child("writing a checkpoint")
	w.encoder, w.content = w.format.NewEncoder(w.scope), w.format.Header()
	return w, nil
}

// writeRows writes a row for each action, in which all columns but one are null.
func writeRows[T any](w *checkpointWriter, column types.Field, actions []T, value func(T) (types.Value, error)) error {
	const groupBytes = 8 << 20
	for some := range slices.Chunk(actions, vector.BatchRows) {
		values, err := list.TryMap(some, value)
		if err = cmp.Or(err, w.Log.Dir.Ctx.Err()); err != nil {
			return err
		}
		batch, nulls := &vector.Batch{Len: len(some)}, make([]types.Value, len(some))
		for _, f := range w.columns {
			if f.Name == column.Name {
				batch.Columns = append(batch.Columns, vector.FromValues(f.Type, values...))
			} else {
				batch.Columns = append(batch.Columns, vector.FromValues(f.Type, nulls...))
			}
		}
		w.rows, w.pending = w.rows+len(some), w.pending+len(some)
		if err = w.encoder.Append(batch); err == nil && w.encoder.Size() >= groupBytes {
			err = w.endGroup()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *checkpointWriter) endGroup() error {
	if w.pending == 0 {
		return nil
	}
	scope := w.scope.Child("a row group")
	defer scope.Close()
	block, err := w.encoder.Finish(scope)
	w.content, w.groups, w.pending = append(w.content, block.Data...), append(w.groups, block.Index), 0
	return err
}

// writeByJSON is for the actions that are few.
func writeByJSON[T any](w *checkpointWriter, column types.Field, actions ...T) error {
	var parser jsontext.Parser
	return writeRows(w, column, actions, func(a T) (types.Value, error) {
		encoded, err := json.Marshal(a)
		parsed, _ := parser.Parse(string(encoded))
		return valueOf(parsed, column.Type), err
	})
}

func (w *checkpointWriter) writeOthers() error {
	retention, err := w.retention(txnRetentionKey, math.MaxInt64)
	if err != nil {
		return err
	}
	txns := list.Filter(w.Txns(), func(txn Txn) bool {
		return txn.AppID == OwnApp || txn.LastUpdated == nil || retention == math.MaxInt64 ||
			time.Since(time.UnixMilli(*txn.LastUpdated)) < retention
	})
	if w.Protocol.Supports(v2Checkpoint) {
		err = writeByJSON(w, checkpointColumn, map[string]int64{"version": w.Version})
	}
	return errors.Join(err, writeByJSON(w, protocolColumn, w.Protocol), writeByJSON(w, metadataColumn, w.Metadata),
		writeByJSON(w, txnColumn, txns...), writeByJSON(w, domainColumn, sortedValues(w.domains)...))
}

func (w *checkpointWriter) writeAdds(files []*File) error {
	var stats Stats
	return writeRows(w, addColumn, files, func(f *File) (types.Value, error) {
		items := append(sharedItems(f), types.IntValue(f.ModificationTime), types.Value{}, optionalText(f.ClusteringProvider))
		if len(f.Tags) > 0 {
			items[tagsField] = mapValue(f.Tags, types.TextValue)
		}
		if w.flag(statsAsJSONKey, true) {
			items = append(items, optionalText(f.Stats))
		}
		if w.statsType.Kind == types.KindVoid {
			return types.NestedValue(items...), nil
		}
		stats.Parse(f)
		items = append(items, valueOf(stats.root, w.statsType))
		partition, err := w.Schema.ParsePartition(f, w.Log.Dir.Job.Settings.Zone)
		if len(partition) > 0 {
			items = append(items, types.NestedValue(partition...))
		}
		return types.NestedValue(items...), err
	})
}

func (w *checkpointWriter) writeTombstones() error {
	retention, err := w.FileRetention()
	if err != nil {
		return err
	}
	all, err := w.Tombstones()
	if err != nil {
		return err
	}
	expired := time.Now().Add(-retention).UnixMilli()
	kept := list.Filter(all, func(t *Tombstone) bool { return t.DeletionTimestamp > expired })
	return writeRows(w, removeColumn, kept, func(t *Tombstone) (types.Value, error) {
		items := append(sharedItems(&t.File), types.IntValue(t.DeletionTimestamp), types.BoolValue(t.Extended))
		return types.NestedValue(items...), nil
	})
}

// sharedItems returns the fields that adds and removes have in common. As in Spark, none is a change of data.
func sharedItems(f *File) []types.Value {
	var deleted types.Value
	if v := f.DeletionVector; v != nil {
		deleted = types.NestedValue(types.TextValue(v.StorageType), types.TextValue(v.PathOrInline), optionalInt(v.Offset),
			types.IntValue(int64(v.Size)), types.IntValue(v.Cardinality))
	}
	return append(make([]types.Value, 0, statsField+1), types.TextValue(f.Path), mapValue(f.PartitionValues, optionalText),
		types.IntValue(f.Size), types.BoolValue(false), deleted,
		optionalInt(f.BaseRowID), optionalInt(f.DefaultRowCommitVersion))
}

func optionalInt[T int32 | int64](n *T) types.Value {
	if n == nil {
		return types.Value{}
	}
	return types.IntValue(int64(*n))
}

func optionalText(text string) types.Value { return types.Value{Valid: text != "", Text: text} }

func mapValue(entries map[string]string, value func(string) types.Value) types.Value {
	items := make([]types.Value, 0, 2*len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		items = append(items, types.TextValue(key), value(entries[key]))
	}
	return types.NestedValue(items...)
}

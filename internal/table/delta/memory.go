package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// What merges remember of their feeds lies in the table's folder _keel, which other programs' vacuums leave alone. It
// is a record, and the ledgers that the record names. A commit names its record by the version of a txn action, so the
// rows and the memory change together, and the table needs no feature that would lock another writer out.
const (
	memoryApp    = "keel"
	memoryFolder = "_keel/memory"
	memoryFormat = 1
)

// record is a memory as it is stored.
type record struct {
	Format int `json:"format"`
	// Version is the one that the record was made for, or a little less. Previous names the record before.
	Version  int64 `json:"version"`
	Previous int64 `json:"previous"`
	// Columns are the table's at the time, and Physical their names in data files, which a rename keeps.
	Columns  plans.StoredSchema `json:"columns"`
	Physical []string           `json:"physical"`
	// Key has the physical names of the columns that the sequences are remembered by.
	Key []string `json:"key"`
	merge.Memories
	// Batches has the rows, the checksum and the version of each batch, by its ID.
	Batches merge.Ledger `json:"batches,omitzero"`
}

// feedMemory is a record while a draft changes it.
type feedMemory struct {
	record
	annex organized.Annex
	// loaded is the content of the record as it was.
	loaded []byte
	// batch is to be entered with the commit, if it is set.
	batch *merge.Batch
}

func recordName(id int64) string { return fmt.Sprintf("%s/%020d", memoryFolder, id) }

func (t *Table) readRecord(id int64) (r record, err error) {
	content, err := t.log.Dir.Read(recordName(id))
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	switch {
	case r.Format > memoryFormat:
		return r, fault.New("UNSUPPORTED_TABLE_FORMAT", "%s has format %d, and this Keel reads up to %d. Upgrade Keel",
			t.log.Dir.Path(recordName(id)), r.Format, memoryFormat)
	case errors.Is(err, fs.ErrNotExist):
		return r, errStaleMemory("%s, in which merges remember them, is missing", t.log.Dir.Path(recordName(id)))
	case err != nil:
		return r, fmt.Errorf("reading %s: %w", t.log.Dir.Path(recordName(id)), err)
	}
	return r, nil
}

const classStale = "INVALID_CHANGE_FEED.STALE_MEMORY"

func errStaleMemory(format string, args ...any) error {
	return fault.New(classStale, "which changes the table has taken is no longer known: "+format+
		". To forget its sequences, files, offsets and batches, say so (--restart-sequences)", args...)
}

// loadMemory refuses a memory that may not describe the table's rows, unless it may be forgotten.
func (d *draft) loadMemory(mayForget bool) (err error) {
	m := &feedMemory{annex: organized.NewAnnex(d.Runner, d.log.Dir, d.base.Version+1)}
	m.loaded = m.content()
	txn, _ := d.base.Txn(memoryApp)
	if txn.Version != 0 {
		if m.record, err = d.readRecord(txn.Version); err == nil {
			err = d.checkNotReplaced(m.Version)
		}
		m.loaded = m.content()
		if mayForget && fault.HasClass(err, classStale) {
			m.record, m.loaded, err = record{}, nil, nil
		}
	}
	m.Previous, d.memory = txn.Version, m
	return err
}

// checkNotReplaced fails if another program has restored or overwritten the table since a version. Nothing tells
// whether the new rows have had the changes that are remembered.
func (d *draft) checkNotReplaced(since int64) error {
	timeline := d.base.Timeline()
	commits, err := timeline.Commits(max(since, timeline.First), timeline.Last, false)
	undoneAfter := timeline.Last
	for _, c := range slices.Backward(commits) {
		engine, _ := c.Info.Text("engineInfo")
		operation, _ := c.Info.Text("operation")
		parameters := c.Info.Object("operationParameters")
		switch {
		case c.Version > undoneAfter:
		case engine == deltalog.EngineName && operation == "RESTORE":
			restored, _ := parameters.Text("version")
			undoneAfter, _ = strconv.ParseInt(restored, 10, 64)
		case engine != deltalog.EngineName && replacesRows(operation, parameters):
			return errStaleMemory("another program replaced the rows of %s in version %d (%s)",
				d.Location(), c.Version, operation)
		}
	}
	return err
}

func replacesRows(operation string, parameters deltalog.CommitInfo) bool {
	mode, _ := parameters.Text("mode")
	predicate, _ := parameters.Text("predicate")
	return strings.EqualFold(mode, "Overwrite") && (predicate == "" || predicate == "[]") ||
		strings.Contains(operation, "REPLACE TABLE") || slices.Contains([]string{"RESTORE", "TRUNCATE", "CLONE"}, operation)
}

// content is the part of the record that is worth a new one.
func (m *feedMemory) content() []byte {
	content, _ := json.Marshal([]any{m.Memories, m.Batches}) // it is plain data
	return content
}

func physicalNames(d *deltalog.Definition) []string { return d.Schema.Physical().Names() }

// follow makes the sequences fit the columns that the table has now, which any program may have changed.
func (m *feedMemory) follow(d merge.Draft, now *deltalog.Definition) error {
	if m.Sequences.Ordering == "" {
		return nil
	}
	r, names := merge.Reshaping{From: &merge.Shape{Schema: types.Schema(m.Columns)}, To: shapeOf(now)}, physicalNames(now)
	r.Renamed = map[string]string{}
	r.Sources = list.Map(names, func(name string) int { return slices.Index(m.Physical, name) })
	for i, old := range m.Columns {
		switch at := slices.Index(r.Sources, i); {
		case at < 0:
			r.Dropped = append(r.Dropped, old.Name)
		case r.To.Schema[at].Name != old.Name:
			r.Renamed[old.Name] = r.To.Schema[at].Name
		case !r.To.Schema[at].Type.Equal(old.Type):
			r.Widened = append(r.Widened, r.To.Schema[at])
		}
	}
	r.To.KeyNames = m.keyIn(now)
	return m.Sequences.Follow(d, r)
}

// keyIn returns the names that the key's columns have now, or nil if one is gone.
func (m *feedMemory) keyIn(now *deltalog.Definition) (key []string) {
	for _, name := range m.Key {
		at := slices.Index(physicalNames(now), name)
		if at < 0 {
			return nil
		}
		key = append(key, now.Schema.Columns[at].Name)
	}
	return key
}

// useKey refuses another key than the one that sequences are remembered by.
func (m *feedMemory) useKey(now *deltalog.Definition, key []string) error {
	if known := m.keyIn(now); m.Sequences.Ordering != "" && !slices.Equal(known, key) {
		return fault.New("INVALID_CHANGE_FEED.OTHER_KEY",
			"the table remembers the sequences of its changes by the key (%s), "+
				"and not (%s). Give that key, or have it forget them (--restart-sequences)", list.Join(known), list.Join(key))
	}
	m.Key = list.Pick(physicalNames(now), shapeOf(now).Set(key).At)
	return nil
}

// replay returns the version that applied a batch. If there is none it returns -1, and the draft takes the batch.
func (d *draft) replay(batch merge.Batch) (int64, error) {
	m := d.memory
	m.Batches = m.Batches.WithColumns([]types.Type{types.String}, types.Long, types.Long, types.Long)
	id := plans.Constants(types.Schema(m.Batches.Columns[:1]), []plans.Tuple{{types.TextValue(batch.ID)}})
	var found []plans.Tuple
	entries, err := m.annex.LookUp(m.Batches, id)
	if err == nil && entries != nil {
		found, err = d.Collect(plans.Join(entries, id, plan.SemiJoin, plans.Column(0)))
	}
	if err != nil || len(found) == 0 {
		m.batch = &batch
		return -1, err
	}
	version := found[0][3].Low
	if plans.TallyOf(found[0][:3]) != batch.Content {
		return version, batch.Reused(version, d.Location())
	}
	return version, nil
}

// forgetFeeds is for a draft whose rows have had none of the changes that were merged. Batch IDs stay.
func (d *draft) forgetFeeds() error {
	if err := d.loadMemory(true); err != nil {
		return err
	}
	d.memory.Memories = merge.Memories{}
	return nil
}

// saveMemory stores the memory if it has changed, and has the commit name it.
func (d *draft) saveMemory() (err error) {
	m, version := d.memory, d.base.Version+1
	if m == nil {
		return nil
	}
	if b := m.batch; b != nil {
		entry := plans.Tuple{types.TextValue(b.ID), types.IntValue(b.Content.Rows),
			types.IntValue(int64(b.Content.Checksum)), types.IntValue(version)}
		if m.Batches, err = m.annex.Enter(m.Batches, plans.Constants(types.Schema(m.Batches.Columns), []plans.Tuple{entry}),
			1); err != nil {
			return err
		}
	}
	if bytes.Equal(m.content(), m.loaded) {
		return nil
	}
	m.Format, m.Version = memoryFormat, version
	m.Columns, m.Physical = plans.StoredSchema(d.definition.Schema.Logical()), physicalNames(d.definition)
	content, err := json.Marshal(m.record)
	if err == nil {
		err = m.annex.Publish()
	}
	if err != nil {
		return err
	}
	// The IDs rise, as a txn's versions should, and writers that race for a version take different ones.
	const randomIDs = 1_000_000_000
	id := version*randomIDs + 1 + rand.Int64N(randomIDs-1)
	if err := d.log.Dir.WriteIfAbsent(recordName(id), content); err != nil {
		return err
	}
	d.names, d.Txns = append(d.names, recordName(id)), append(d.Txns, deltalog.Txn{AppID: memoryApp, Version: id})
	return nil
}

// vacuumMemory deletes the records that were replaced before a time, and what only they need.
func (t *Table) vacuumMemory(latest *deltalog.Snapshot, before time.Time) error {
	entries, err := t.log.Dir.List(memoryFolder)
	if err != nil || len(entries) == 0 {
		return err
	}
	current, _ := latest.Txn(memoryApp)
	needed := map[int64]bool{current.Version: true}
	var ledgers []merge.Ledger
	var unused []string
	for _, entry := range slices.Backward(entries) { // a record comes before the one that it replaced
		id, err := strconv.ParseInt(path.Base(entry.Name), 10, 64)
		isRecent := !entry.Modified.Before(before)
		if err != nil {
			continue
		} else if !isRecent && !needed[id] {
			unused = append(unused, entry.Name)
			continue
		}
		r, err := t.readRecord(id)
		if err != nil {
			return err
		}
		needed[r.Previous] = needed[r.Previous] || isRecent
		ledgers = append(append(ledgers, r.Ledgers()...), r.Batches)
	}
	if err := folderops.Each(t.job, unused, t.log.Dir.Remove); err != nil {
		return err
	}
	return organized.VacuumAnnex(t.log.Dir, ledgers, before)
}

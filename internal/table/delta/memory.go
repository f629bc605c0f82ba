package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"strconv"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/table/plans"
)

// What merges remember of their feeds lies in the table's folder _keel, which other programs' vacuums leave alone. It
// is a record, and the ledgers that the record names. A commit names its record by the version of a txn action, so the
// rows and the memory change together, and the table needs no feature that would lock another writer out.
const (
	memoryFolder = "_keel/memory"
	memoryFormat = 1
)

// record is a memory as it is stored.
type record struct {
	Format int `json:"format"`
	// Version is the one that the record was made for, or a little less.
	Version int64     `json:"version"`
	Time    time.Time `json:"time"`
	// Written is the modification time of the files that the last change of rows wrote, or 0 if it only removed some.
	Written int64 `json:"written"`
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

// loadMemory refuses a memory that may not describe the table's rows, unless it may be forgotten.
func (d *draft) loadMemory(mayForget bool) (err error) {
	m := &feedMemory{annex: organized.NewAnnex(d.Runner, d.log.Dir, d.base.Version+1)}
	m.loaded = m.content()
	d.memory = m
	switch txn, isLogged := d.base.Txn(deltalog.OwnApp); {
	case txn.Version != 0:
		if m.record, err = d.readRecord(txn.Version); err == nil {
			err = d.checkNotReplaced(m.record)
		}
		m.loaded = m.content()
	case !isLogged:
		err = d.checkNotExpired()
	}
	if mayForget && fault.HasClass(err, classStale) {
		m.record, m.loaded, err = record{}, nil, nil
	}
	return err
}

// content is the part of the record that is worth a new one.
func (m *feedMemory) content() []byte {
	content, _ := json.Marshal([]any{m.Memories, m.Batches}) // it is plain data
	return content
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
	if err := m.enterBatch(version); err != nil {
		return err
	}
	// A record is renewed long before the commits since it expire from the log.
	const renewal = 24 * time.Hour
	if bytes.Equal(m.content(), m.loaded) && (m.Time.IsZero() || time.Since(m.Time) < renewal) {
		return nil
	}
	m.Format, m.Version, m.Time = memoryFormat, version, time.Now().UTC()
	if len(d.Adds) > 0 {
		m.Written = d.Adds[0].ModificationTime
	} else if len(d.Removes) > 0 {
		m.Written = 0
	}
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
	d.names, d.Txns = append(d.names, recordName(id)), append(d.Txns, deltalog.Txn{AppID: deltalog.OwnApp, Version: id})
	return nil
}

// recordsSince returns the IDs of the records that the versions from one on name.
func (t *Table) recordsSince(oldest int64, latest *deltalog.Snapshot) (map[int64]bool, error) {
	first, err := t.log.At(oldest)
	if err != nil {
		return nil, err
	}
	commits, err := latest.Timeline().Commits(oldest+1, latest.Version, false)
	txns := first.Txns()
	for _, commit := range commits {
		txns = append(txns, commit.Txns...)
	}
	ids := map[int64]bool{}
	for _, txn := range txns {
		ids[txn.Version] = ids[txn.Version] || txn.AppID == deltalog.OwnApp
	}
	return ids, err
}

// vacuumMemory deletes the records from before a time that no version from the oldest on names, and what only they
// need.
func (t *Table) vacuumMemory(oldest int64, latest *deltalog.Snapshot, before time.Time) error {
	entries, err := t.log.Dir.List(memoryFolder)
	if _, isLogged := latest.Txn(deltalog.OwnApp); err != nil || len(entries) == 0 || !isLogged {
		return err
	}
	needed, err := t.recordsSince(oldest, latest)
	if err != nil {
		return err
	}
	var ledgers []merge.Ledger
	var unused []string
	for _, entry := range entries {
		id, err := strconv.ParseInt(path.Base(entry.Name), 10, 64)
		if err != nil {
			continue
		} else if entry.Modified.Before(before) && !needed[id] {
			unused = append(unused, entry.Name)
			continue
		}
		r, err := t.readRecord(id)
		if err != nil {
			return err
		}
		ledgers = append(append(ledgers, r.Ledgers()...), r.Batches)
	}
	if err := folderops.Each(t.job, unused, t.log.Dir.Remove); err != nil {
		return err
	}
	return organized.VacuumAnnex(t.log.Dir, ledgers, before)
}

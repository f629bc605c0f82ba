package deltalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/mounts"
)

var (
	// ErrConflict is the cause if another writer has committed what a transaction cannot follow. Nothing was
	// committed, and the change may start again on a new snapshot.
	ErrConflict = errors.New("conflict with a concurrent writer")
	// ErrUnknownOutcome is the cause if a commit may have been made, so that its data files must stay. After any other
	// error it surely was not.
	ErrUnknownOutcome = errors.New("may or may not have been committed")
)

// Transaction is a change of a table. The files that it adds must be durable before it is committed.
type Transaction struct {
	// Base is the version that the change was worked out from. To create a table it is one that does not exist.
	Base *Snapshot
	// Operation, Parameters and Metrics are for the history. Spark has such as "WRITE", "mode" and "numOutputRows".
	Operation  string
	Parameters map[string]string
	Metrics    map[string]int64
	// Notes are further members of the commit's information, such as "userMetadata".
	Notes map[string]any
	// Definition is nil to keep that of Base.
	Definition *Definition
	// Removes are files of Base. ChangeFiles are those of the change data feed.
	Adds, Removes, ChangeFiles []*File
	// Rearranges says that the adds hold just the rows of the removes.
	Rearranges bool
	Txns       []Txn
	// Reads reports whether the change depends on the rows of a file: one that another writer has added since, or one
	// of Base's own that it has removed. It is nil for a change that has read no rows.
	Reads func(*File) bool
}

// OwnApp is the ID of the txn action that Keel keeps for itself. No checkpoint of Keel's expires it.
const OwnApp = "keel"

// EngineName is how Keel signs its commits.
const EngineName = "Keel"

const commitTimeMember = "inCommitTimestamp"

// Commit makes the next version that is free, and returns its number. See [ErrConflict] and [ErrUnknownOutcome].
func (t Transaction) Commit() (version int64, err error) {
	if t.Definition == nil {
		t.Definition = t.Base.Definition
	}
	if err := t.check(); err != nil {
		return 0, err
	}
	c := &committer{Transaction: t, log: t.Base.Log, id: uuid.NewString(), version: t.Base.Version + 1}
	c.body = c.encodeFiles()
	for isMade := false; !isMade; {
		if err := c.catchUp(); err != nil {
			return 0, err
		}
		if isMade, err = c.propose(); err != nil {
			return 0, err
		}
	}
	const usualInterval = 10
	if c.version > 0 && c.version%max(t.Definition.number(checkpointIntervalKey, usualInterval), 1) == 0 {
		if err := c.log.checkpointAt(c.version); err != nil {
			c.log.Dir.Job.Warn(fmt.Sprintf("version %d of %s is committed, but its checkpoint or the cleanup of the log "+
				"failed: %v", c.version, c.log.Dir.Root, err))
		}
	}
	return c.version, nil
}

func (t Transaction) check() error {
	if t.Definition == nil {
		return t.Base.Log.ErrNoTable()
	}
	if err := t.Base.CheckWritable(); err != nil {
		return err
	}
	if len(t.Removes) > 0 && !t.Rearranges {
		if err := t.Base.CheckRemovable(); err != nil {
			return err
		}
	}
	for _, files := range [][]*File{t.Adds, t.Removes} {
		paths := make(map[string]bool, len(files))
		for _, file := range files {
			path := canonicalPath(file.Path)
			if paths[path] || path == "" {
				return fault.Internal("a commit has the file %q twice, or one without a path", file.Path)
			}
			paths[path] = true
		}
	}
	for _, file := range t.Adds {
		if len(file.PartitionValues) > len(t.Definition.Schema.Partitions) {
			return fault.Internal("the file %s has other partition columns than its table", file.Path)
		}
	}
	return t.Base.Log.naming(t.Definition.CheckWritable())
}

// CheckRemovable refuses to change or delete the rows of an append-only table.
func (s *Snapshot) CheckRemovable() error {
	if s.Exists() && s.AppendOnly() {
		return fault.New("DELTA_CANNOT_MODIFY_APPEND_ONLY", "the Delta table %s is append-only, so no row can be changed "+
			"or deleted. To allow that, set the table property %s to false", s.Log.Dir.Root, appendOnlyKey)
	}
	return nil
}

// committer is a transaction as it tries one version after another.
type committer struct {
	Transaction
	log Log
	// id makes the commit unlike any other writer's.
	id      string
	version int64
	// body is the actions that are the same in each try.
	body []byte
	// previous is the commit before version, if the log has it.
	previous *logFile
}

func appendLines(content []byte, actions ...action) []byte {
	buffer := bytes.NewBuffer(content)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	for _, a := range actions {
		_ = encoder.Encode(a) // it is plain data
	}
	return buffer.Bytes()
}

func (c *committer) encodeFiles() []byte {
	now := time.Now().UnixMilli()
	var actions []action
	for _, txn := range c.Txns {
		if txn.LastUpdated == nil {
			txn.LastUpdated = &now
		}
		actions = append(actions, action{Txn: &txn})
	}
	for _, file := range c.Removes {
		removed := &Tombstone{File: *file, DeletionTimestamp: now, Extended: true}
		removed.DataChange, removed.ModificationTime, removed.ClusteringProvider = !c.Rearranges, 0, ""
		actions = append(actions, action{Remove: removed})
	}
	for _, file := range c.Adds {
		added := *file
		added.DataChange = !c.Rearranges
		if added.ModificationTime == 0 {
			added.ModificationTime = now
		}
		actions = append(actions, action{Add: &added})
	}
	for _, file := range c.ChangeFiles {
		change := &File{Path: file.Path, PartitionValues: file.PartitionValues, Size: file.Size, Tags: file.Tags}
		actions = append(actions, action{Change: change})
	}
	return appendLines(nil, actions...)
}

func (c *committer) info(now int64) map[string]any {
	parameters, metrics := map[string]string{}, map[string]string{}
	maps.Copy(parameters, c.Parameters)
	for name, count := range c.Metrics {
		metrics[name] = strconv.FormatInt(count, 10)
	}
	info := map[string]any{
		"timestamp": now, "operation": c.Operation, "operationParameters": parameters, "operationMetrics": metrics,
		"isolationLevel": "Serializable", "isBlindAppend": c.Reads == nil && len(c.Removes) == 0,
		"engineInfo": EngineName, "txnId": c.id,
	}
	if c.Rearranges {
		info["isolationLevel"] = "SnapshotIsolation"
	}
	if c.Base.Exists() {
		info["readVersion"] = c.Base.Version
	}
	maps.Copy(info, c.Notes)
	return info
}

// encode returns the commit as it must be for the version that is tried.
func (c *committer) encode() ([]byte, error) {
	now := time.Now().UnixMilli()
	info, metadata := c.info(now), c.Definition.Metadata.clone()
	if c.Definition.hasCommitTimes() {
		stamp, err := c.stamp(now)
		if err != nil {
			return nil, err
		}
		info[commitTimeMember] = stamp
		if c.Base.Exists() && !c.Base.hasCommitTimes() {
			metadata.Configuration[commitTimesVersionKey] = strconv.FormatInt(c.version, 10)
			metadata.Configuration[commitTimesTimeKey] = strconv.FormatInt(stamp, 10)
		}
	} else if c.Base.Exists() && c.Base.hasCommitTimes() {
		delete(metadata.Configuration, commitTimesVersionKey)
		delete(metadata.Configuration, commitTimesTimeKey)
	}
	content, err := json.Marshal(map[string]any{"commitInfo": info})
	content = append(content, '\n')
	if !c.Base.Exists() || !reflect.DeepEqual(c.Definition.Protocol, c.Base.Protocol) {
		content = appendLines(content, action{Protocol: &c.Definition.Protocol})
	}
	if !c.Base.Exists() || !reflect.DeepEqual(metadata, c.Base.Metadata) {
		content = appendLines(content, action{Metadata: &metadata})
	}
	return append(content, c.body...), err
}

// stamp returns a time that is later than that of the commit before.
func (c *committer) stamp(now int64) (int64, error) {
	if c.previous == nil {
		return now, nil
	}
	commits, err := c.log.commits([]logFile{*c.previous}, false)
	if err != nil {
		return 0, err
	}
	before, isStamped := commits[0].Info.Number(commitTimeMember)
	if !isStamped || !c.Base.hasCommitTimes() {
		before = c.previous.Modified.UnixMilli()
	}
	return max(now, before+1), nil
}

// propose creates the commit, and reports false if another writer has taken its version.
func (c *committer) propose() (isMade bool, err error) {
	content, err := c.encode()
	if err != nil {
		return false, err
	}
	if err := c.log.Dir.Ctx.Err(); err != nil {
		return false, err
	}
	dir, name := c.log.Dir.Uncancelled(), commitName(c.version)
	if refusal := dir.WriteIfAbsent(name, content); refusal != nil {
		// A store may report a failure, or even a conflict, for a request that took effect.
		stored, err := dir.Read(name)
		_, isLocal := mounts.LocalPath(dir.Store, dir.Root)
		switch {
		case err == nil && !bytes.Equal(stored, content):
			return false, c.follow([]logFile{c.listed(len(stored))})
		case isLocal && errors.Is(err, fs.ErrNotExist) && !errors.Is(refusal, fs.ErrExist):
			return false, refusal // no request to a disk arrives late
		case err != nil:
			return false, c.unknown(refusal)
		}
	}
	return true, c.checkNotExpired()
}

func (c *committer) listed(size int) logFile {
	file := logFile{version: c.version}
	file.Name, file.Size = commitName(c.version), int64(size)
	return file
}

func (c *committer) unknown(cause error) error {
	return fault.New("TABLE_COMMIT.UNKNOWN", "version %d of %s %w", c.version, c.log.Dir.Root,
		fmt.Errorf("%w; its history tells. %w", ErrUnknownOutcome, cause))
}

// checkNotExpired is for a version that others made, checkpointed and cleaned up between the listing and the put. Its
// name was free again, but no reader would see the commit.
func (c *committer) checkNotExpired() error {
	if c.previous == nil {
		return nil
	}
	log := Log{c.log.Dir.Uncancelled()}
	if _, err := log.Dir.Stat(c.previous.Name); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	found, err := log.list()
	if err == nil && len(found.checkpoints) > 0 && found.checkpoints[len(found.checkpoints)-1].version > c.version {
		return c.unknown(errors.New("the log was cleaned up past it meanwhile"))
	}
	return nil
}

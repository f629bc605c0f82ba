// Package deltalog reads and writes the transaction log of a Delta Lake table, as the Delta protocol lays it down. It
// knows no plans, and reads no rows.
//
// A [Snapshot] is one version: a checkpoint and the commits after it. Its [Definition], which is the protocol, the
// columns and the properties, is read at once, and its files when they are asked for. A [Transaction] makes the next
// version.
package deltalog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
)

// The folders of a table that are the protocol's.
const (
	LogFolder    = "_delta_log"
	ChangeFolder = "_change_data"

	sidecarFolder  = LogFolder + "/_sidecars"
	lastCheckpoint = LogFolder + "/_last_checkpoint"
)

// Log is the log of the table in a folder, as one job sees it.
type Log struct {
	// Dir is the table's folder.
	Dir folderops.Folder
}

const versionDigits = 20

func commitName(version int64) string { return fmt.Sprintf("%s/%020d.json", LogFolder, version) }

// logFile is a file whose name starts with a version.
type logFile struct {
	storage.Entry
	version int64
}

// checkpoint is all parts of one checkpoint.
type checkpoint struct {
	version int64
	parts   []storage.Entry
}

// listing is what the log's folder held at one time. Each list rises by version.
type listing struct {
	commits []logFile
	// checkpoints are the complete ones.
	checkpoints []checkpoint
	// all has also checksums, compacted commits and the parts of incomplete checkpoints.
	all []logFile
}

// list has no use for _last_checkpoint, which only says where a listing might start.
func (l Log) list() (*listing, error) {
	entries, err := l.Dir.List(LogFolder)
	if err != nil {
		return nil, err
	}
	found := &listing{}
	parts := map[[2]int64][]storage.Entry{}
	for _, entry := range entries {
		number, rest, _ := strings.Cut(path.Base(entry.Name), ".")
		version, isNumber := parseCount(number)
		if !isNumber || len(number) != versionDigits || entry.IsFolder {
			continue
		}
		found.all = append(found.all, logFile{entry, version})
		switch words := strings.Split(rest, "."); {
		case rest == "json":
			found.commits = append(found.commits, logFile{entry, version})
		case words[0] != "checkpoint" || entry.Size == 0:
		case rest == "checkpoint.parquet" || len(words) == 3 && (words[2] == "json" || words[2] == "parquet"):
			found.checkpoints = append(found.checkpoints, checkpoint{version, []storage.Entry{entry}})
		case len(words) == 4 && words[3] == "parquet":
			part, _ := parseCount(words[1])
			count, _ := parseCount(words[2])
			// The parts come in order, so one that follows a gap is not counted.
			if key := [2]int64{version, count}; part == int64(len(parts[key]))+1 {
				parts[key] = append(parts[key], entry)
				if part == count {
					found.checkpoints = append(found.checkpoints, checkpoint{version, parts[key]})
				}
			}
		}
	}
	return found, nil
}

// parseCount leaves room to count on from the result.
func parseCount(digits string) (int64, bool) {
	n, err := strconv.ParseUint(digits, 10, 62)
	return int64(n), err == nil
}

// latest returns -1 if there is no table.
func (l *listing) latest() int64 {
	latest := int64(-1)
	if n := len(l.commits); n > 0 {
		latest = l.commits[n-1].version
	}
	if n := len(l.checkpoints); n > 0 {
		latest = max(latest, l.checkpoints[n-1].version)
	}
	return latest
}

// between returns the commits from first to last, or else the first version among them that has none.
func (l *listing) between(first, last int64) (commits []logFile, missing int64, ok bool) {
	at, _ := slices.BinarySearchFunc(l.commits, first, func(f logFile, v int64) int { return cmp.Compare(f.version, v) })
	commits = l.commits[at:]
	for i := range last - first + 1 {
		if i >= int64(len(commits)) || commits[i].version != first+i {
			return nil, first + i, false
		}
	}
	return commits[:max(last-first+1, 0)], 0, true
}

// unbroken returns the commits that lead to the latest one without a gap.
func (l *listing) unbroken() []logFile {
	first := max(len(l.commits)-1, 0)
	for first > 0 && l.commits[first-1].version == l.commits[first].version-1 {
		first--
	}
	return l.commits[first:]
}

// earliest returns the first version from which on all can be read.
func (l *listing) earliest() int64 {
	first := l.latest()
	if commits := l.unbroken(); len(commits) > 0 {
		first = commits[0].version
	}
	if first == 0 {
		return 0
	}
	for _, c := range l.checkpoints {
		if c.version >= first-1 {
			return c.version
		}
	}
	return l.latest()
}

// Exists reports whether the folder holds a table.
func (l Log) Exists() (bool, error) {
	found, err := l.list()
	return err == nil && len(found.all) > 0, err
}

// read returns the content of a listed file.
func (l Log) read(entry storage.Entry) ([]byte, error) {
	file, err := l.Dir.Open(entry.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, entry.Size+1)
	n, err := file.ReadAt(content, 0)
	if n == len(content) {
		return l.Dir.Read(entry.Name) // it has grown, so the listing was stale
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	return content[:n], err
}

const classDamaged = "DELTA_LOG_DAMAGED"

func (l Log) damaged(name string, cause error) error {
	return fault.New(classDamaged, "cannot read %s: %w", l.Dir.Path(name), cause)
}

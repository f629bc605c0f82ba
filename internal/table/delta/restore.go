package delta

import (
	"context"
	"errors"
	"io/fs"
	"strconv"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/table"
)

// RestoreTo makes a new version with the rows, columns, properties and memories of an earlier one.
func (t *Table) RestoreTo(at logical.Moment) (table.Result, error) {
	return t.change(func(base *deltalog.Snapshot) (table.Result, error) { return t.restore(base, at) })
}

func (t *Table) restore(base *deltalog.Snapshot, at logical.Moment) (table.Result, error) {
	old, err := snapshotAt(base, at)
	if err != nil {
		return table.Result{}, err
	}
	present, err := base.Files()
	if err != nil || old.Version == base.Version {
		return table.Result{Version: base.Version, FilesKept: len(present)}, err
	}
	wanted, err := old.Files()
	if err != nil {
		return table.Result{}, err
	}
	change := deltalog.Transaction{
		Base: base, Operation: "RESTORE", Parameters: map[string]string{"version": strconv.FormatInt(old.Version, 10)},
		Adds: without(wanted, present), Removes: without(present, wanted), Txns: restoredTxns(base, old),
		Reads: func(*deltalog.File) bool { return true },
	}
	if change.Definition, err = base.RestoredTo(old.Definition); err != nil {
		return table.Result{}, err
	}
	if err := t.checkPresent(change.Adds, old.Version); err != nil {
		return table.Result{}, err
	}
	change.Metrics = map[string]int64{
		"numOfFilesAfterRestore": int64(len(wanted)), "tableSizeAfterRestore": sizeOfFiles(wanted),
		"numRestoredFiles": int64(len(change.Adds)), "restoredFilesSize": sizeOfFiles(change.Adds),
		"numRemovedFiles": int64(len(change.Removes)), "removedFilesSize": sizeOfFiles(change.Removes),
	}
	version, err := change.Commit()
	return table.Result{
		Version: version, FilesKept: len(present) - len(change.Removes), FilesRewritten: len(change.Removes),
		FilesWritten: len(change.Adds),
	}, err
}

func without(files, others []*deltalog.File) []*deltalog.File {
	isOther := make(map[deltalog.Key]bool, len(others))
	for _, file := range others {
		isOther[file.Key()] = true
	}
	return list.Filter(files, func(file *deltalog.File) bool { return !isOther[file.Key()] })
}

func sizeOfFiles(files []*deltalog.File) (bytes int64) {
	for _, file := range files {
		bytes += file.Size
	}
	return bytes
}

// restoredTxns takes back what merges remember. The log cannot remove a transaction, so one that is newer becomes 0.
func restoredTxns(base, old *deltalog.Snapshot) (txns []deltalog.Txn) {
	then, _ := old.Txn(deltalog.OwnApp)
	if now, _ := base.Txn(deltalog.OwnApp); now.Version != then.Version {
		txns = append(txns, deltalog.Txn{AppID: deltalog.OwnApp, Version: then.Version})
	}
	return txns
}

// pathsOf returns the path of a file, and that of its deletion vector if that has one, as the log spells them.
func pathsOf(file *deltalog.File) ([]string, error) {
	if file.DeletionVector == nil {
		return []string{file.Path}, nil
	}
	vector, err := file.DeletionVector.Path()
	if vector == "" {
		return []string{file.Path}, err
	}
	return []string{file.Path, vector}, nil
}

func (t *Table) checkPresent(files []*deltalog.File, version int64) error {
	return t.job.IO(len(files), func(ctx context.Context, i int) error {
		paths, err := pathsOf(files[i])
		for _, logged := range paths {
			name, err := t.log.Locate(logged)
			if err == nil {
				_, err = t.log.Dir.Store.Stat(ctx, name)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return fault.New("DELTA_RESTORE_MISSING_FILES", "version %d of %s cannot be restored, since its file %s is "+
					"gone, as it is after a vacuum", version, t.Location(), logged)
			} else if err != nil {
				return err
			}
		}
		return err
	})
}

package delta

import (
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/delta/deltalog"
)

const classStale = "INVALID_CHANGE_FEED.STALE_MEMORY"

func errStaleMemory(format string, args ...any) error {
	return fault.New(classStale, "which changes the table has taken is no longer known: "+format+
		". To forget its sequences, files, offsets and batches, say so (--restart-sequences)", args...)
}

// checkNotReplaced fails if another program has restored or overwritten the table since a record. Nothing tells
// whether the new rows have had the changes that are remembered.
func (d *draft) checkNotReplaced(since record) error {
	timeline := d.base.Timeline()
	if since.Version+1 < timeline.First {
		// The log no longer tells. An overwrite, or a restore to before the last merge, would have left none of its files.
		files, err := d.base.Files()
		isOfMerge := func(file *deltalog.File) bool { return since.Written != 0 && file.ModificationTime == since.Written }
		if err != nil {
			return err
		} else if !slices.ContainsFunc(files, isOfMerge) {
			return errStaleMemory("%s has no file of its last merge, and the log of that time has expired", d.Location())
		}
	}
	commits, err := timeline.Commits(max(since.Version, timeline.First), timeline.Last, false)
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

// checkNotExpired is for a log that names no record. Another program's checkpoint may have dropped the name.
func (d *draft) checkNotExpired() error {
	if !d.base.Exists() || !d.base.ExpiresTxns() {
		return nil
	}
	records, err := d.log.Dir.List(memoryFolder)
	if len(records) > 0 {
		return errStaleMemory("the delta.setTransactionRetentionDuration of %s has passed since its last merge", d.Location())
	}
	return err
}

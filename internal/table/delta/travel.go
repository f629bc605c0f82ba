package delta

import (
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/plan"
)

// Open returns the version of a moment as a dataset, or the last one for nil.
func (t *Table) Open(at *logical.Moment) (exec.Dataset, error) {
	s, err := t.latest()
	if err == nil && at != nil {
		s, err = snapshotAt(s, *at)
	}
	if err != nil {
		return nil, err
	}
	rows := allRows(s)
	rows.isLast = at == nil
	return rows, nil
}

// RowsAt implements [logical.History].
func (t *Table) RowsAt(at logical.Moment) (plan.Node, error) {
	rows, err := t.Open(&at)
	return plan.Scan{Dataset: rows}, err
}

// snapshotAt returns the version of a moment. As in Spark, a time may not be after the last commit.
func snapshotAt(last *deltalog.Snapshot, at logical.Moment) (_ *deltalog.Snapshot, err error) {
	version := at.Version
	if at.ByTime {
		if err := checkNotAfter(last, at); err != nil {
			return nil, err
		}
		if version, err = newestAt(last, at); err != nil {
			return nil, err
		}
	}
	if version == last.Version {
		return last, nil
	}
	return last.Log.At(version)
}

func checkNotAfter(last *deltalog.Snapshot, at logical.Moment) error {
	made, err := last.Timeline().Time(last.Version)
	if err == nil && at.Time.Truncate(timeStep).After(made) {
		return fault.New("DELTA_TIMESTAMP_GREATER_THAN_COMMIT", "%s is after the last version of %s, which is %d, of %s",
			at, last.Log.Dir.Root, last.Version, logical.MomentAt(made))
	}
	return err
}

// timeStep is how exact the times of commits are.
const timeStep = time.Millisecond

// newestAt returns the version that was the newest at a time, if that can still be read.
func newestAt(last *deltalog.Snapshot, at logical.Moment) (int64, error) {
	timeline := last.Timeline()
	earliest := max(timeline.First, timeline.Readable)
	version, err := timeline.NewestAt(at.Time)
	if err != nil || version >= earliest {
		return version, err
	}
	made, err := timeline.Time(earliest)
	if err != nil {
		return 0, err
	}
	return 0, fault.New("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
		"%s is before the earliest version that %s has, which is %d, of %s",
		at, last.Log.Dir.Root, earliest, logical.MomentAt(made))
}

package exec

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
)

// ReserveSpill counts bytes that are about to be spilled, and refuses them if the engine's spill files would
// outgrow their cap.
func (j *Job) ReserveSpill(bytes int64) error {
	onDisk := j.scheduler.onDisk.Add(bytes)
	limit := j.Settings.SpillLimit
	if limit > 0 && onDisk > limit {
		j.ReleaseSpill(bytes)
		return fault.New("SPILL_LIMIT_EXCEEDED", "the job needs more than the %s of disk that keel.spill.limit allows. "+
			"Raise that, or the memory budget", memory.FormatBytes(limit))
	}
	j.spilled.Add(bytes)
	j.unreportedSpill.Add(bytes)
	return nil
}

// ReleaseSpill gives back bytes that ReserveSpill counted. It may be called after the job has ended.
func (j *Job) ReleaseSpill(bytes int64) { j.scheduler.onDisk.Add(-bytes) }

// Spilled returns all the bytes that the job has spilled so far.
func (j *Job) Spilled() int64 { return j.spilled.Load() }

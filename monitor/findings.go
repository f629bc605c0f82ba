package monitor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
)

// finding is one thing worth knowing about a job, in plain words.
type finding struct {
	// Trouble is set if it cost the job time, or its result.
	Trouble bool
	Text    string
}

// straggler returns the task, if there is one, that ran alone for much of a stage that mattered to its job.
func (s *stage) straggler(j *job) (longest task, straggles bool) {
	const noticeableMicros = 20_000
	if len(s.tasks) == 0 || j.Threads < 2 {
		return task{}, false
	}
	longest = slices.MaxFunc(s.tasks, func(a, b task) int { return cmp.Compare(a.micros(), b.micros()) })
	// Had the other tasks been shared out evenly, each of the other cores would have worked this long.
	alone := longest.micros() - (s.busy()-longest.micros())/int64(j.Threads-1)
	return longest, alone > noticeableMicros && 3*alone > s.micros() && 10*alone > j.micros()
}

func (j *job) findings() (all []finding) {
	switch {
	case !j.finished:
		const text = "The log ends before the job does: it was killed, or is still running."
		all = append(all, finding{true, text + j.progress()})
	case j.Failure == context.Canceled.Error():
		all = append(all, finding{true, "The job was cancelled." + j.progress()})
	case j.Failure != "":
		all = append(all, finding{true, fmt.Sprintf("The job failed: %.600s.%s", j.Failure, j.progress())})
	}
	for _, s := range j.stages {
		if longest, straggles := s.straggler(j); straggles {
			all = append(all, finding{true, s.explainStraggler(j, longest)})
		}
		for _, join := range s.joins {
			if join.Splits > 0 {
				all = append(all, finding{false, s.explainSplits(join)})
			}
		}
		if spilled := s.spread(func(t task) int64 { return t.SpilledBytes }).total; spilled > 0 {
			text := fmt.Sprintf("Stage %d spilled %s to keep to the budget of %s. More memory would spare that.",
				s.Number, memory.FormatBytes(spilled), memory.FormatBytes(j.MemoryLimitBytes))
			all = append(all, finding{false, text})
		}
	}
	for _, warning := range j.warnings {
		all = append(all, finding{true, "Warning: " + warning})
	}
	return all
}

func (j *job) progress() string {
	if len(j.stages) == 0 {
		return ""
	}
	s := j.stages[len(j.stages)-1]
	return fmt.Sprintf(" Stage %d had done %d of %s.",
		s.Number, min(len(s.tasks), s.planned), list.Count(s.planned, "task"))
}

func (s *stage) explainSplits(join eventlog.JoinReport) string {
	rows, partitions := s.spread(task.rows), list.Count(join.SplitPartitions, "partition")
	return fmt.Sprintf("Stage %d joins skewed data.%s Keel split %s into %d tasks, "+
		"and the largest task had %s of the rows.",
		s.Number, describeHotKeys(join), partitions, join.Splits, percent(rows.most, rows.total))
}

func (s *stage) explainStraggler(j *job, longest task) string {
	granted := s.micros() * int64(j.Threads)
	rows, idle := percent(longest.rows(), s.spread(task.rows).total), percent(granted-s.busy(), granted)
	text := fmt.Sprintf("Stage %d straggled: one task of %d took %s of the stage's %s and had %s of the rows, "+
		"so %s of the cores' time was idle.",
		s.Number, len(s.tasks), duration(longest.micros()), duration(s.micros()), rows, idle)
	for _, join := range s.joins {
		switch {
		case join.Strategy == "broadcast-map-partitions":
			return text + " The strategy broadcast-map-partitions makes each partition one task. The default, auto, does not."
		case len(join.HotKeys) > 0 && join.Splits == 0:
			return text + describeHotKeys(join) + " Keel did not split its partition. Leave spark.sql.adaptive.enabled and " +
				"spark.sql.adaptive.skewJoin.enabled on and the skew thresholds unset, or give the join the hint SKEW."
		case len(join.HotKeys) > 0:
			return text + " Keel's splits were too coarse: lower spark.sql.adaptive.advisoryPartitionSizeInBytes."
		}
	}
	return text + fmt.Sprintf(" It read partition %d.", longest.Partition) +
		" Keel cannot divide one row group, compressed text file, window partition or call of a custom operator." +
		" Smaller ones, or a Repartition before the costly step, would spread the work."
}

func describeHotKeys(join eventlog.JoinReport) string {
	if len(join.HotKeys) == 0 {
		return ""
	}
	key := join.HotKeys[0]
	text := fmt.Sprintf(" The key %.100s is hot, with roughly %s rows on the left and %s on the right, or more",
		key.Key, number(key.LeftRows), number(key.RightRows))
	others := list.Map(join.HotKeys[1:], func(k eventlog.HotKey) string { return fmt.Sprintf("%.100s", k.Key) })
	if len(others) > 0 {
		text += "; so are " + list.Join(others)
	}
	return text + "."
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}

func duration(micros int64) string {
	d, unit := time.Duration(micros)*time.Microsecond, time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}

// number writes 1234567 as 1,234,567.
func number(n int64) string {
	text := strconv.FormatInt(n, 10)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

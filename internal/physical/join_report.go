package physical

import (
	"fmt"
	"strings"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
)

// finish labels the join's step, and reports its strategy.
func (j *joining) finish(s stream, report eventlog.JoinReport) stream {
	s.root.Label, s.root.Join = j.node.String(), &report
	details := describeJoin(report)
	if len(j.spec.Alternatives) > 0 {
		details = append(details, describeAlternatives(j.spec.Alternatives))
	}
	s.root.Details = append(details, s.root.Details...)
	return s.giving(j.spec.Output)
}

func describeJoin(report eventlog.JoinReport) []string {
	details := []string{fmt.Sprintf("%s (%s)", report.Strategy, report.Reason)}
	if report.Passes > 0 {
		details = append(details, fmt.Sprintf("passes: %d", report.Passes))
	}
	if len(report.HotKeys) > 0 {
		details = append(details, exec.HotKeysFollow+list.Join(list.Map(report.HotKeys, describeHotKey)))
	}
	if report.Splits > 0 {
		details = append(details,
			fmt.Sprintf("split %s into %s", list.Count(report.SplitPartitions, "partition"), list.Count(report.Splits, "task")))
	}
	return details
}

// describeHotKey leaves out a side on which the key is too rare to have been counted.
func describeHotKey(key eventlog.HotKey) string {
	var counts []string
	for side, rows := range []int64{key.LeftRows, key.RightRows} {
		if rows > 0 {
			counts = append(counts, fmt.Sprint(rows, " ", sideName(side)))
		}
	}
	salts := ""
	if key.Salts > 0 {
		salts = ", " + list.Count(key.Salts, "salt")
	}
	return fmt.Sprintf("%s (about %s rows%s)", key.Key, strings.Join(counts, " and "), salts)
}

package decode

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/types"
)

// mayBeRebased reports whether a value is old enough for the two calendars to differ, before or after rebasing.
func mayBeRebased(t types.Type, value int64) bool {
	if t.Kind == types.KindTimestamp {
		value /= calendar.Day
	}
	return value <= calendar.FirstZonedDay+1
}

func rebase(v *vector.Vector, leaf *meta.Node) error {
	if v.Type.Kind == types.KindDate {
		days := vector.Values[int32](v)
		for i, day := range days {
			if day >= calendar.FirstGregorianDay {
				continue
			}
			if leaf.Ambiguous != nil {
				return leaf.Ambiguous
			}
			days[i] = int32(calendar.RebaseDate(int64(day)))
		}
		return nil
	}
	times := vector.Values[int64](v)
	for i, micros := range times {
		if micros >= calendar.FirstZonedDay*calendar.Day {
			continue
		}
		if leaf.Ambiguous != nil {
			return leaf.Ambiguous
		}
		times[i] = calendar.RebaseInstant(micros, leaf.Zone)
	}
	return nil
}

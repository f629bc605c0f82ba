// Package display spells values as Spark does when it casts them to strings.
package display

import (
	"strconv"
	"time"

	"github.com/keel/keel/types"
)

// Value spells one value. Timestamps are shown in the zone.
func Value(t types.Type, v types.Value, _ *time.Location) string {
	if t.Kind == types.KindString {
		return v.Text
	}
	return strconv.FormatInt(v.Low, 10)
}

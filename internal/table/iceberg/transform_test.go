package iceberg

import (
	"math"
	"testing"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/types"
)

func TestHashesAreThoseOfTheSpecification(t *testing.T) {
	p := partitionField{transform: bucket, width: 1 << 31}
	for _, c := range []struct {
		t     types.Type
		value types.Value
		hash  int32
	}{
		{types.Int, types.IntValue(34), 2017239379},
		{types.Decimal(4, 2), types.IntValue(1420), -500754589},
		{types.Date, types.IntValue(17486), -653330422},
		{types.Time(6), types.IntValue((22*3600 + 31*60 + 8) * calendar.Second), -662762989},
		{types.String, types.TextValue("iceberg"), 1210000089},
		{types.Binary, types.TextValue("\x00\x01\x02\x03"), -188683207},
	} {
		if got, _ := p.bucketOf(c.t, c.value); got != int64(c.hash&math.MaxInt32) {
			t.Errorf("%s: got %d, want %d", c.t, got, c.hash&math.MaxInt32)
		}
	}
}

func TestBoundsAllowForWhatWritersDo(t *testing.T) {
	for name, c := range map[string]struct {
		p                partitionField
		t                types.Type
		partition, value int64
	}{
		"an int that wraps":  {partitionField{transform: truncate, width: 10}, types.Long, math.MaxInt32 - 1, math.MinInt32},
		"a long that wraps":  {partitionField{transform: truncate, width: 10}, types.Long, math.MaxInt64 - 1, math.MinInt64},
		"a year too late":    {partitionField{transform: year}, types.Date, 0, -100},
		"an hour too late":   {partitionField{transform: hour}, types.Timestamp, -1, -calendar.Hour - 1},
		"the last of days":   {partitionField{transform: day}, types.Date, math.MaxInt32, math.MaxInt32},
		"the last of months": {partitionField{transform: month}, types.Timestamp, 3507324, math.MaxInt64},
	} {
		partition := types.IntValue(c.partition)
		least, most := c.p.sourceBounds(c.t, partition, partition)
		if least.Valid && c.value < least.Low || most.Valid && c.value > most.Low {
			t.Errorf("%s: %d is not from %d to %d", name, c.value, least.Low, most.Low)
		}
	}
}

package cassandra

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/keel/keel/types"
)

// addressText spells an address as Java does, which shortens no run of zeros.
func addressText(data []byte) (types.Value, error) {
	address, ok := netip.AddrFromSlice(data)
	if !ok {
		return types.Value{}, errMalformed
	} else if address = address.Unmap(); address.Is4() {
		return types.TextValue(address.String()), nil
	}
	groups := make([]string, len(data)/2)
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", binary.BigEndian.Uint16(data[2*i:]))
	}
	return types.TextValue(strings.Join(groups, ":")), nil
}

// durationText spells months, days and nanoseconds, which have one sign, as CQL does: 1y2mo3d4h5m6s7ms8us9ns.
func durationText(data []byte) (types.Value, error) {
	type unit struct {
		name string
		size uint64
	}
	sign, text := "", ""
	for _, units := range [][]unit{
		{{"y", 12}, {"mo", 1}},
		{{"d", 1}},
		{{"h", uint64(time.Hour)}, {"m", uint64(time.Minute)}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}},
	} {
		zigzag, rest, ok := cutVariableInteger(data)
		if !ok {
			return types.Value{}, errMalformed
		} else if zigzag%2 == 1 {
			sign = "-"
		}
		left := zigzag/2 + zigzag%2
		for _, u := range units {
			if left >= u.size {
				text += fmt.Sprint(left/u.size, u.name)
			}
			left %= u.size
		}
		data = rest
	}
	return types.TextValue(sign + text), nil
}

package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
)

// keyChecker finds the keys that a map cannot have.
type keyChecker struct {
	// lastWins lets a key come again, and then keeps its first place and its last value.
	lastWins bool
	entries  packed
	set      elementSet

	// keys and values are the entries that stay, and places has where among them each first key went.
	keys, values, places []int32
	distinct             vec
}

func (c Call) keyChecker() *keyChecker { return &keyChecker{lastWins: c.LastMapKeyWins} }

// checking returns run followed by the check.
func (k *keyChecker) checking(run Kernel) Kernel {
	return func(out vec, args []vec) error {
		if err := run(out, args); err != nil {
			return err
		}
		if err := k.entries.pack(out, out); err != nil {
			return err
		}
		k.set.forget()
		if k.lastWins {
			return k.dropRepeats(out)
		}
		return k.refuseRepeats()
	}
}

var errNullKey = fault.New("NULL_MAP_KEY", "the key of a map cannot be null")

func (k *keyChecker) refuseRepeats() error {
	keys := k.entries.columns[0]
	for _, span := range k.entries.spans {
		if hasNull(keys, span) {
			return errNullKey
		}
		k.set.reset(keys, span.Len)
		for i := span.Start; i < span.Start+span.Len; i++ {
			if k.set.add(i) != i {
				return fault.New("DUPLICATED_MAP_KEY",
					"a map has the key %s twice. With spark.sql.mapKeyDedupPolicy=LAST_WIN, it keeps the last value",
					quoted(keys, int(i)))
			}
		}
	}
	return nil
}

func (k *keyChecker) dropRepeats(out vec) error {
	if k.distinct == nil {
		k.distinct = vector.New(out.Type)
	}
	keys := k.entries.columns[0]
	k.distinct.Reset(out.Len)
	k.keys, k.values, k.places = k.keys[:0], k.values[:0], vector.Sized(k.places, keys.Len)
	for row, span := range k.entries.spans {
		if hasNull(keys, span) {
			return errNullKey
		}
		start := len(k.keys)
		k.set.reset(keys, span.Len)
		for i := span.Start; i < span.Start+span.Len; i++ {
			if first := k.set.add(i); first != i {
				k.values[k.places[first]] = i
				continue
			}
			k.places[i] = int32(len(k.keys))
			k.keys, k.values = append(k.keys, i), append(k.values, i)
		}
		spansOf(k.distinct)[row] = spanFrom(start, len(k.keys))
	}
	k.distinct.Children[0].Gather(keys, k.keys)
	k.distinct.Children[1].Gather(k.entries.columns[1], k.values)
	k.distinct.AddNulls(out.Nulls)
	out.View(k.distinct, 0, out.Len)
	return nil
}

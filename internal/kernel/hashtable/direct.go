package hashtable

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

// mostCells keeps the array of a [Direct] near the processor.
const mostCells = 512 << 10

// Direct finds groups without hashing, while keys have few possible values. It makes each key a small digit: an
// integer by its place in the range seen so far, and a dictionary's entry by looking it up once. The digits of a row
// name a cell of an array, which remembers what the hash table answered. With a month (13 digits, counting null) and a
// flag (3), the array has 39 cells, and a row's is 3 × month + flag.
type Direct struct {
	scope  *memory.Scope
	bytes  int64
	digits []digit
	// cells holds groups of the table, plus one. It is stale if table is nil.
	cells     []int32
	table     *Groups
	abandoned bool

	places, groups, missed []int32
	keys                   *vector.Batch
	flat                   []*vector.Vector
}

// NewDirect returns a front for tables of such keys. It gives up when it needs more than about so many bytes.
func NewDirect(scope *memory.Scope, keyTypes []types.Type, bytes int64) *Direct {
	digits := list.Map(keyTypes, func(t types.Type) digit {
		entries := NewGroups(scope, []types.Type{t}, false)
		return digit{base: 1, memo: vector.Memo[int32]{Scope: scope}, entries: entries, picked: vector.New(t)}
	})
	return &Direct{
		scope: scope, bytes: bytes, digits: digits,
		keys: vector.NewBatch(keyTypes), flat: make([]*vector.Vector, len(keyTypes)),
	}
}

// Assign is [Groups.Assign] for keys of any encoding.
func (d *Direct) Assign(table *Groups, keys []*vector.Vector, n int) ([]int32, error) {
	if found, err := d.findPlaces(keys, n); err != nil {
		return nil, err
	} else if !found {
		return d.hashed(table, keys, n)
	}
	if d.table != table {
		clear(d.cells)
		d.table = table
	}
	d.groups = vector.Sized(d.groups, n)
	groups, cells, all := d.groups[:len(d.places)], d.cells, int32(0)
	for i, place := range d.places {
		groups[i] = cells[place] - 1
		all |= groups[i]
	}
	if all >= 0 {
		return groups, nil
	}
	d.missed = below(d.missed, groups, 0)
	d.keys.Select(&vector.Batch{Columns: keys, Len: n}, d.missed)
	found, err := d.hashed(table, d.keys.Columns, len(d.missed))
	for i, group := range found {
		row := d.missed[i]
		groups[row], cells[d.places[row]] = group, group+1
	}
	return groups, err
}

// below returns, in rows, where numbers are less than the limit.
func below(rows, numbers []int32, limit int32) []int32 {
	rows, n := vector.Sized(rows, len(numbers)), 0
	for i, number := range numbers {
		rows[n] = int32(i)
		n += vector.Bit(number < limit)
	}
	return rows[:n]
}

func (d *Direct) hashed(table *Groups, keys []*vector.Vector, n int) ([]int32, error) {
	for i, key := range keys {
		d.flat[i] = key.Flat()
	}
	return table.Assign(d.flat, n)
}

// findPlaces reports whether the rows have cells.
func (d *Direct) findPlaces(keys []*vector.Vector, n int) (found bool, err error) {
	if d.abandoned || n == 0 {
		return false, nil
	}
	size := int64(1)
	for i, key := range keys {
		digit := &d.digits[i]
		low, base := digit.low, digit.base
		found, err = digit.read(key, int(d.bytes/8))
		if digit.low != low || digit.base != base {
			d.table = nil
		}
		size *= digit.base
		if size > min(mostCells, d.bytes/8) || d.scope.Held() > d.bytes {
			d.abandoned, d.digits, d.cells = true, nil, nil
			d.scope.Reset()
			return false, err
		}
		if !found || err != nil {
			return false, err
		}
	}
	if d.cells, err = memory.Scratch(d.scope, d.cells, int(size)); err != nil {
		return false, err
	}
	d.places = d.digits[0].values
	for _, digit := range d.digits[1:] {
		places, base := d.places[:len(digit.values)], int32(digit.base)
		for i, value := range digit.values {
			places[i] = places[i]*base + value
		}
	}
	return true, nil
}

// digit numbers the values of one key from 1 up to base. Null is 0.
type digit struct {
	values []int32
	base   int64
	// low is the integer whose digit is 1.
	low int64

	entries *Groups
	memo    vector.Memo[int32]
	picked  *vector.Vector
	rows    []int32
}

// read reports whether it has set the values.
func (d *digit) read(key *vector.Vector, mostEntries int) (ok bool, err error) {
	d.values = vector.Sized(d.values, key.Len)
	if key.Layout() > vector.Int64 {
		if ok, err = d.memo.Use(key, mostEntries); ok {
			err = d.lookUp(key)
		}
	} else {
		ok, key = true, key.Flat()
		switch key.Layout() {
		case vector.Int64:
			place(d, vector.Values[int64](key))
		case vector.Int32:
			place(d, vector.Values[int32](key))
		case vector.Int16:
			place(d, vector.Values[int16](key))
		default:
			place(d, vector.Values[int8](key))
		}
	}
	for i, null := range key.Nulls {
		d.values[i] &= int32(vector.Bit(null)) - 1
	}
	return ok, err
}

// place widens the range to hold the integers, with room to spare so that it seldom has to.
func place[T int8 | int16 | int32 | int64](d *digit, integers []T) {
	least, greatest := simd.Extremes(integers)
	low, high := int64(least), int64(greatest)
	if d.base > 1 {
		low, high = min(low, d.low), max(high, d.low+d.base-2)
	}
	const far = 1 << 62
	if low < -far || high >= far || high-low >= mostCells {
		d.base = mostCells + 1
		return
	}
	if high-low+2 > d.base {
		spare := (high - low) / 16
		d.low, d.base = low-spare, high-low+2+2*spare
	}
	values, zero := d.values[:len(integers)], int32(d.low-1)
	for i, integer := range integers {
		values[i] = int32(integer) - zero
	}
}

func (d *digit) lookUp(key *vector.Vector) error {
	values, numbers, codes := d.values, d.memo.Entries, key.Codes
	if key.Encoding == vector.Constant {
		clear(values)
		codes = values
	}
	simd.Prefetch(numbers, codes)
	least := int32(1)
	for i, code := range codes {
		values[i] = numbers[code]
		least = min(least, values[i])
	}
	if least > 0 {
		return nil
	}
	d.rows = below(d.rows, values, 1)
	missed := d.rows
	if key.Encoding == vector.Constant {
		missed = missed[:1]
	}
	for i, row := range missed {
		missed[i] = codes[row]
	}
	d.picked.Gather(key.Base, missed)
	entries, err := d.entries.Assign([]*vector.Vector{d.picked}, len(missed))
	if err != nil {
		return err
	}
	for i, entry := range entries {
		numbers[missed[i]] = entry + 1
	}
	if count := int64(d.entries.Len()); count >= d.base {
		d.base = count + 1 + count/8
	}
	return d.lookUp(key)
}

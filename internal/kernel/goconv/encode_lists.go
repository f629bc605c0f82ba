package goconv

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

var errTooManyElements = fmt.Errorf("one column in memory holds at most %d values", vector.MaxRows)

// lists reads slices and Go arrays alike.
type lists struct {
	isArray bool
	length  int
}

func listReader(t reflect.Type) lists {
	if t.Kind() == reflect.Array {
		return lists{isArray: true, length: t.Len()}
	}
	return lists{}
}

// read returns the list at an address, which has no data if it is null.
func (l lists) read(p address) sliceHeader {
	switch {
	case p == nil:
		return sliceHeader{}
	case l.isArray:
		return sliceHeader{data: p, len: l.length}
	}
	return *(*sliceHeader)(p)
}

// setSpans sets the spans and the nulls of out, and returns the number of elements.
func (l lists) setSpans(out *vector.Vector, src *source) (total int, err error) {
	out.Reset(src.n)
	spans := vector.Values[vector.Span](out)
	for row := range spans {
		list := l.read(src.address(row))
		if list.data == nil {
			out.OwnNulls()[row] = true
		}
		if list.len > vector.MaxRows-total {
			return 0, errTooManyElements
		}
		spans[row] = vector.Span{Start: int32(total), Len: int32(list.len)}
		total += list.len
	}
	return total, nil
}

// pack copies elements that hold no pointers side by side.
func (l lists) pack(into []byte, src *source, size int) {
	for row := range src.n {
		list := l.read(src.address(row))
		into = into[copy(into, bytesAt(list.data, list.len*size)):]
	}
}

// locate appends the address of each element.
func (l lists) locate(addresses []address, src *source, size uintptr) []address {
	for row := range src.n {
		list := l.read(src.address(row))
		elements := cells{list.data, size, list.len}
		for i := range list.len {
			addresses = append(addresses, elements.address(i))
		}
	}
	return addresses
}

func arrayCodec(goType reflect.Type, want types.Type, where place) (codec, error) {
	if want.Kind == types.KindArray {
		want = want.Fields[0].Type
	}
	element, err := compile(goType.Elem(), want, where)
	t, reader, size := types.Array(element.typ), listReader(goType), goType.Elem().Size()
	packs := size > 0 && isPointerFree(goType.Elem())
	return codec{typ: t, open: func(mode mode) encoder {
		out, encode := vector.New(t), element.open(mode)
		var words []uint64
		var addresses []address
		return func(src source) (*vector.Vector, error) {
			total, err := reader.setSpans(out, &src)
			if err != nil {
				return nil, err
			}
			var elements source
			if packs {
				words = vector.Sized(words, (total*int(size)+7)/8)
				reader.pack(memory.Reinterpret[byte](words), &src, int(size))
				elements.cells = cells{cellsOf(words).base, size, total}
			} else {
				addresses = reader.locate(vector.Sized(addresses, total)[:0], &src, size)
				elements = scatteredAt(addresses, nil)
			}
			child, err := encode(elements)
			if err != nil {
				return nil, err
			}
			out.Children[0] = child
			return out, nil
		}
	}}, err
}

func mapCodec(goType reflect.Type, want types.Type, where place) (codec, error) {
	wantKey := types.Void
	if want.Kind == types.KindMap {
		wantKey, want = want.Fields[0].Type, want.Fields[1].Type
	}
	key, err := compile(goType.Key(), wantKey, where)
	if err != nil {
		return codec{}, err
	}
	item, err := compile(goType.Elem(), want, where)
	t := types.Map(key.typ, item.typ)
	allocateKeys, allocateItems := allocator(goType.Key()), allocator(goType.Elem())
	return codec{typ: t, open: func(mode mode) encoder {
		out, encodeKeys, encodeItems := vector.New(t), key.open(mode), item.open(mode)
		var order []int32
		return func(src source) (*vector.Vector, error) {
			total, err := setMapSpans(out, goType, &src)
			if err != nil {
				return nil, err
			}
			keyCells, itemCells := allocateKeys(total), allocateItems(total)
			copyEntries(keyCells, itemCells, goType, &src)
			keys, err := encodeKeys(source{cells: keyCells})
			if err != nil {
				return nil, err
			}
			if keys.Nulls != nil {
				return nil, fmt.Errorf("a %s has a null key, which a SQL map cannot", goType)
			}
			items, err := encodeItems(source{cells: itemCells})
			if err != nil {
				return nil, err
			}
			order = sortEntries(order, keys, vector.Values[vector.Span](out))
			out.Children[0].Gather(keys, order)
			if !where.inState && repeatsKey(out) {
				return nil, fault.New("DUPLICATED_MAP_KEY", "two keys of a %s are the same %s", goType, key.typ)
			}
			out.Children[1].Gather(items, order)
			return out, nil
		}
	}}, err
}

// setMapSpans sets the spans and the nulls of out, and returns the number of entries.
func setMapSpans(out *vector.Vector, goType reflect.Type, src *source) (total int, err error) {
	out.Reset(src.n)
	spans := vector.Values[vector.Span](out)
	for row := range spans {
		p := src.address(row)
		if p == nil || *(*address)(p) == nil {
			out.OwnNulls()[row] = true
			continue
		}
		n := valueAt(goType, p).Len()
		if n > vector.MaxRows-total {
			return 0, errTooManyElements
		}
		spans[row] = vector.Span{Start: int32(total), Len: int32(n)}
		total += n
	}
	return total, nil
}

func copyEntries(keys, items cells, goType reflect.Type, src *source) {
	var entries reflect.MapIter
	next := 0
	for row := range src.n {
		p := src.address(row)
		if p == nil {
			continue
		}
		entries.Reset(valueAt(goType, p))
		for next < keys.n && entries.Next() { // the bound holds even if the program adds to the map meanwhile
			valueAt(goType.Key(), keys.address(next)).SetIterKey(&entries)
			valueAt(goType.Elem(), items.address(next)).SetIterValue(&entries)
			next++
		}
	}
}

// sortEntries returns each map's entries in the order of their keys, since Go's order changes from run to run.
func sortEntries(order []int32, keys *vector.Vector, spans []vector.Span) []int32 {
	order = vector.Sequence(order, 0, keys.Len)
	byKey := func(a, b int32) int { return kernel.Compare(keys, int(a), keys, int(b)) }
	for _, span := range spans {
		slices.SortFunc(order[span.Start:][:span.Len], byKey)
	}
	return order
}

// repeatsKey looks in sorted maps for keys that only Go tells apart, such as the decimals 1.5 and 1.50.
func repeatsKey(maps *vector.Vector) bool {
	keys := maps.Children[0]
	for _, span := range vector.Values[vector.Span](maps) {
		for i := int(span.Start) + 1; i < int(span.Start+span.Len); i++ {
			if kernel.Compare(keys, i-1, keys, i) == 0 {
				return true
			}
		}
	}
	return false
}

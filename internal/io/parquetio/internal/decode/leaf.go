package decode

import (
	"errors"
	"fmt"
	"math/bits"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/io/internal/scratch"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// plainDictionary is what older writers call both a dictionary's encoding and that of the pages that use it.
const plainDictionary = format.PlainDictionary //nolint:staticcheck // their files must still be read

// leaf decodes the entries of one chunk, page by page. An entry is a value, a null or an empty list.
type leaf struct {
	pages
	node *meta.Node
	// share is about the most bytes of values that are copied for one batch.
	share int

	// left counts the current page's unread entries, and unloaded those of later pages.
	left                    int
	unloaded                int64
	page                    []byte
	repetitions, definition hybrid
	usesDictionary          bool
	codeRuns                hybrid
	decoder                 valueDecoder

	dictionaryPage []byte
	dictionary     *values
	// entries counts those of the dictionary, and longest is the most bytes of one that is a string or is spilled.
	entries, longest int
	locations        []meta.PageLocation
	located          bool

	// unread counts the bytes of a spilled page that follow those which the decoder has.
	spilledPage    scratch.Part
	unread         int
	spilledEntries *scratch.Entries
	// values are the bytes that were last read of either.
	values []byte

	dense         *values
	codes, spread []int32
	encoded       *vector.Vector
}

func (g *Group) newLeaf(node *meta.Node) *leaf {
	chunk := &g.RowGroup.Chunks[node.Index]
	return &leaf{
		pages: pages{Group: g, chunk: chunk, offset: chunk.Offset}, node: node, unloaded: chunk.Values,
		share: g.shareOf(leafSize(chunk, node), g.leaves), decoder: valueDecoder{leaf: node, scope: g.Scope},
		dense: newValues(node.Type, nil), encoded: vector.New(node.Type),
	}
}

func (l *leaf) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column `%s`: %w", l.node.Path, err)
}

// nextDataHeader reads up to the body of the next data page, and loads a dictionary on the way.
func (l *leaf) nextDataHeader() (meta.PageHeader, error) {
	for {
		h, err := l.header()
		switch {
		case err != nil:
			return h, err
		case h.Kind == format.DictionaryPage:
			if err := l.loadDictionary(&h); err != nil {
				return h, err
			}
		case (h.Kind == format.DataPage || h.Kind == format.DataPageV2) && h.Values > 0:
			if l.unloaded -= int64(h.Values); l.unloaded < 0 {
				return h, errors.New("its pages hold more values than the footer says")
			}
			return h, nil
		default:
			l.offset += int64(h.Compressed)
		}
	}
}

func (l *leaf) hasDictionary() bool { return l.dictionary != nil || l.spilledEntries != nil }

func (l *leaf) loadDictionary(h *meta.PageHeader) error {
	if l.hasDictionary() || h.Encoding != format.Plain && h.Encoding != plainDictionary {
		return errors.New("it has a second dictionary, or one that is not plainly encoded")
	}
	leastBits := 8 * l.node.Width
	switch l.node.Physical {
	case format.Boolean:
		leastBits = 1
	case format.ByteArray:
		leastBits = 32
	}
	if h.Values > 8*h.Uncompressed/leastBits {
		return errShortPage
	}
	if l.lacksRoom(h, h.Uncompressed+h.Values*l.dense.Layout().Width()) {
		return l.spillDictionary(h)
	}
	if err := l.body(h, &l.dictionaryPage); err != nil {
		return err
	}
	l.dictionary, l.entries = newValues(l.node.Type, l.Scope), h.Values
	defer l.dictionary.Seal()
	err := l.dictionary.decode(&valueDecoder{leaf: l.node, scope: l.Scope, data: l.dictionaryPage}, h.Values)
	if err == nil && l.dictionary.Layout() == vector.String {
		for _, text := range l.dictionary.texts {
			l.longest = max(l.longest, len(text))
		}
	}
	return err
}

// ready makes sure that the current page has entries left.
func (l *leaf) ready() error {
	if l.left > 0 {
		return nil
	}
	h, err := l.nextDataHeader()
	if err != nil {
		return err
	}
	return l.load(&h)
}

func (l *leaf) load(h *meta.PageHeader) error {
	l.unread = 0
	if canSpill(h.Encoding) && l.lacksRoom(h, h.Uncompressed-cap(l.page)) {
		return l.loadSpilled(h)
	}
	if err := l.body(h, &l.page); err != nil {
		return err
	}
	return l.start(h)
}

// start readies the decoders for the page.
func (l *leaf) start(h *meta.PageHeader) (err error) {
	data := l.page
	data, err = startLevels(&l.repetitions, data, h, l.node.Repetition, h.RepetitionEncoding, h.RepetitionBytes)
	if err != nil {
		return err
	}
	data, err = startLevels(&l.definition, data, h, l.node.Defined, h.DefinitionEncoding, h.DefinitionBytes)
	if err != nil {
		return err
	}
	l.left = h.Values
	l.usesDictionary = len(data) > 0 && (h.Encoding == format.RLEDictionary || h.Encoding == plainDictionary)
	switch {
	case !l.usesDictionary:
		return l.decoder.reset(h.Encoding, data)
	case !l.hasDictionary() || data[0] > 32:
		return errors.New("a page refers to a dictionary that is not there")
	}
	l.codeRuns.reset(data[1:], int(data[0]))
	return nil
}

// startLevels points runs at the levels that data starts with, and returns what follows them.
func startLevels(runs *hybrid, data []byte, h *meta.PageHeader, highest uint8, encoding format.Encoding, size int,
) (rest []byte, err error) {
	width := bits.Len8(highest)
	switch {
	case h.Kind == format.DataPageV2:
		runs.reset(data[:size], width)
		return data[size:], nil
	case highest == 0:
		return data, nil
	case encoding == format.RLE:
		levels, rest, err := cutPrefixed(data)
		runs.reset(levels, width)
		return rest, err
	case encoding != format.BitPacked:
		return nil, fmt.Errorf("a page's levels have encoding %d, which Keel does not know", encoding)
	}
	if size = (h.Values*width + 7) / 8; size > len(data) {
		return nil, errShortPage
	}
	repack(data[:size], width)
	*runs = hybrid{width: width, left: h.Values, packed: data[:size]}
	return data[size:], nil
}

// repack turns values that are packed from the highest bit down, as in the oldest files, to the usual order.
func repack(data []byte, width int) {
	for ; len(data) > 0; data = data[min(width, len(data)):] {
		var old, usual uint64
		group := data[:min(width, len(data))]
		for i, b := range group {
			old |= uint64(b) << (56 - 8*i)
		}
		for i := range 8 {
			usual |= old << (i * width) >> (64 - width) << (i * width)
		}
		for i := range group {
			group[i] = byte(usual >> (8 * i))
		}
	}
}

// slots decodes the next present values of the page, and returns them spread over the rows that nulls does not mark.
// Nulls is nil if there are none.
func (l *leaf) slots(present int, nulls []bool) (*vector.Vector, error) {
	if present == 0 {
		l.encoded.Reset(len(nulls))
		vector.Fill(l.encoded.OwnNulls(), true)
		return l.encoded, nil
	}
	if !l.usesDictionary {
		if err := l.dense.decode(&l.decoder, present); err != nil {
			return nil, err
		}
		return l.spreadDense(nulls), nil
	}
	l.codes = vector.Sized(l.codes, present)
	if err := l.codeRuns.read(l.codes); err != nil {
		return nil, err
	}
	if !allBelow(l.codes, l.entries) {
		return nil, errors.New("a page refers to a value that its dictionary lacks")
	}
	if l.spilledEntries != nil {
		if err := l.gather(); err != nil {
			return nil, err
		}
		return l.spreadDense(nulls), nil
	}
	codes := l.codes
	if nulls != nil {
		l.spread = vector.Sized(l.spread, len(nulls))
		number(l.spread, nulls)
		for i, at := range l.spread {
			l.spread[i] = codes[at]
		}
		codes = l.spread
	}
	l.encoded.SetDictionary(l.dictionary.Vector, codes, nulls)
	return l.encoded, nil
}

func (l *leaf) spreadDense(nulls []bool) *vector.Vector {
	if nulls == nil {
		return l.dense.Vector
	}
	l.spread = vector.Sized(l.spread, len(nulls))
	number(l.spread, nulls)
	l.encoded.SetDictionary(l.dense.Vector, l.spread, nulls)
	return l.encoded
}

// number counts off the rows that are not null, of which there is at least one. A null row gets a neighbour's number:
// the rows null, a, null, b get 0, 0, 0, 1.
func number(dst []int32, nulls []bool) {
	first := 0
	for ; nulls[first]; first++ {
		dst[first] = 0
	}
	dst = dst[:len(nulls)]
	next := int32(-1)
	for i := first; i < len(nulls); i++ {
		next += int32(1 - vector.Bit(nulls[i]))
		dst[i] = next
	}
}

// jump moves to the start of the page that holds row, if the offset index knows one after the row from. It returns the
// row that is then next.
func (l *leaf) jump(from, row int64) (_ int64, err error) {
	if !l.located {
		l.located = true
		if l.locations, err = meta.ReadOffsetIndex(l.File, l.chunk, l.RowGroup.Rows); err != nil {
			return from, err
		}
	}
	page := sort.Search(len(l.locations), func(i int) bool { return l.locations[i].FirstRow > row }) - 1
	if page < 0 || l.locations[page].FirstRow <= from {
		return from, nil
	}
	if l.offset == l.chunk.Offset {
		if _, err := l.nextDataHeader(); err != nil { // for the dictionary
			return from, err
		}
	}
	l.offset, l.left = l.locations[page].Offset, 0
	// In a repeated leaf this is only an upper bound, and the index says where the pages end.
	l.unloaded = l.chunk.Values - l.locations[page].FirstRow
	return l.locations[page].FirstRow, nil
}

// exhausted reports whether all entries have been read.
func (l *leaf) exhausted() bool {
	return l.left == 0 && (l.unloaded == 0 || len(l.locations) > 0 && l.offset > l.locations[len(l.locations)-1].Offset)
}

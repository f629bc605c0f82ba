package meta

import (
	"errors"
	"fmt"
)

// StreamKind says what a stream holds of its column.
type StreamKind uint64

// The kinds of stream that are read or written.
const (
	Present        StreamKind = 0
	Data           StreamKind = 1
	Length         StreamKind = 2
	DictionaryData StreamKind = 3
	Secondary      StreamKind = 5
	RowIndex       StreamKind = 6
)

// Stream is a range of a file. One that a stripe lacks is empty.
type Stream struct{ Offset, Size int64 }

// Layout is how a stripe holds a column.
type Layout struct {
	Streams [RowIndex + 1]Stream
	// IsListed tells an empty stream from an absent one.
	IsListed [RowIndex + 1]bool
	// IsV2 says that integers have the second run-length encoding.
	IsV2, HasDictionary bool
	DictionarySize      int64
}

// StripeFooter ends a stripe.
type StripeFooter struct {
	// Columns are by their IDs.
	Columns []Layout
	// Zone is that of the writer's clock, or is empty.
	Zone string
}

var errStripeFooter = errors.New("the footer of a stripe is damaged")

// ParseStripeFooter takes the last FooterBytes of a stripe.
func (f *File) ParseStripeFooter(s *Stripe, stored []byte) (*StripeFooter, error) {
	footer, err := f.Decompress(stored)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errStripeFooter, err)
	}
	var p parser
	out := &StripeFooter{Columns: make([]Layout, len(f.Nodes))}
	offset, encodings := s.Offset, 0
	for field := range p.fields(footer) {
		switch field.id {
		case 1:
			kind, id, size := p.three(field.bytes)
			if id < int64(len(f.Nodes)) && kind <= int64(RowIndex) {
				out.Columns[id].Streams[kind], out.Columns[id].IsListed[kind] = Stream{offset, size}, true
			}
			if offset += size; offset > s.Offset+s.IndexBytes+s.DataBytes {
				return nil, errStripeFooter
			}
		case 2:
			kind, size, _ := p.three(field.bytes)
			if encodings == len(f.Nodes) || kind > 3 {
				return nil, errStripeFooter
			}
			layout := &out.Columns[encodings]
			layout.HasDictionary, layout.IsV2, layout.DictionarySize = kind&1 != 0, kind&2 != 0, size
			encodings++
		case 3:
			out.Zone = string(field.bytes)
		}
	}
	if p.failed || encodings != len(f.Nodes) {
		return nil, errStripeFooter
	}
	return out, nil
}

// three reads a message whose first fields are numbers.
func (p *parser) three(message []byte) (first, second, third int64) {
	var numbers [3]int64
	for field := range p.fields(message) {
		if int(field.id) <= len(numbers) {
			numbers[field.id-1] = field.size()
		}
	}
	return numbers[0], numbers[1], numbers[2]
}

// Encode lists all indexes, and then each column's other streams by their kinds. A stripe must hold them in that order.
func (s *StripeFooter) Encode() []byte {
	var m message
	for _, kinds := range [][]StreamKind{{RowIndex}, {Present, Data, Length, DictionaryData, Secondary}} {
		for id, layout := range s.Columns {
			for _, kind := range kinds {
				if layout.IsListed[kind] {
					m = m.bytes(1, message{}.number(1, int64(kind)).number(2, int64(id)).number(3, layout.Streams[kind].Size))
				}
			}
		}
	}
	for _, layout := range s.Columns {
		switch {
		case layout.HasDictionary:
			m = m.bytes(2, message{}.number(1, 3).number(2, layout.DictionarySize))
		case layout.IsV2:
			m = m.bytes(2, message{}.number(1, 2))
		default:
			m = m.bytes(2, message{}.number(1, 0))
		}
	}
	return m.text(3, s.Zone)
}

// IndexEntry tells of a column in a group of rows.
type IndexEntry struct {
	// Positions say, for each of the column's streams in turn, where the group starts.
	Positions  []int64
	Statistics []byte
}

// ParseIndex takes a column's RowIndex stream. It returns nil unless that has an entry for each group of the stripe.
func (f *File) ParseIndex(s *Stripe, stored []byte) []IndexEntry {
	index, err := f.Decompress(stored)
	if err != nil || f.GroupRows == 0 {
		return nil
	}
	const mostGroups = 1 << 20
	var p parser
	var entries []IndexEntry
	for _, entry := range repeated(index, int(min((s.Rows+f.GroupRows-1)/f.GroupRows, mostGroups))) {
		var e IndexEntry
		for field := range p.fields(entry) {
			switch field.id {
			case 1:
				e.Positions = p.appendNumbers(e.Positions, field)
			case 2:
				e.Statistics = field.bytes
			}
		}
		entries = append(entries, e)
	}
	if p.failed || int64(len(entries)) != (s.Rows+f.GroupRows-1)/f.GroupRows {
		return nil
	}
	return entries
}

// EncodeIndex returns a column's row index, given the positions and the statistics of each group.
func EncodeIndex(n *Node, positions [][]int64, statistics []Statistics) []byte {
	var m message
	for i, s := range statistics {
		m = m.bytes(1, message{}.packed(1, positions[i]...).bytes(2, s.encode(n)))
	}
	return m
}

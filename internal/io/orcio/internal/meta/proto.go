package meta

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// field is one of a Protocol Buffers message. It has a number, or else bytes that are not nil.
type field struct {
	id     protowire.Number
	number uint64
	bytes  []byte
}

func (f field) signed() int64 { return protowire.DecodeZigZag(f.number) }

// size is the number as a count or an offset, of which a few can be added without overflow.
func (f field) size() int64 { return int64(min(f.number, 1<<56)) }

// parser remembers whether any message that it was given was malformed.
type parser struct{ failed bool }

func (p *parser) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 {
			id, wire, n := protowire.ConsumeTag(message)
			if n < 0 {
				p.failed = true
				return
			}
			f, value := field{id: id}, message[n:]
			switch wire {
			case protowire.VarintType:
				f.number, n = protowire.ConsumeVarint(value)
			case protowire.Fixed64Type:
				f.number, n = protowire.ConsumeFixed64(value)
			case protowire.Fixed32Type:
				_, n = protowire.ConsumeFixed32(value)
			case protowire.BytesType:
				f.bytes, n = protowire.ConsumeBytes(value)
			default:
				n = -1
			}
			p.failed = p.failed || n < 0
			if n < 0 || !yield(f) {
				return
			}
			message = value[n:]
		}
	}
}

// appendNumbers reads a repeated field, packed or not.
func (p *parser) appendNumbers(numbers []int64, f field) []int64 {
	if f.bytes == nil {
		return append(numbers, f.size())
	}
	for packed := f.bytes; len(packed) > 0; {
		number, n := protowire.ConsumeVarint(packed)
		if n < 0 || len(numbers) > mostColumns {
			p.failed = true
			break
		}
		numbers, packed = append(numbers, field{number: number}.size()), packed[n:]
	}
	return numbers
}

// message is a Protocol Buffers message that is being written.
type message []byte

func (m message) number(id protowire.Number, n int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, id, protowire.VarintType), uint64(n))
}

func (m message) signed(id protowire.Number, n int64) message {
	return m.number(id, int64(protowire.EncodeZigZag(n)))
}

func (m message) fixed(id protowire.Number, bits uint64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, id, protowire.Fixed64Type), bits)
}

func (m message) bytes(id protowire.Number, b []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, id, protowire.BytesType), b)
}

func (m message) text(id protowire.Number, s string) message { return m.bytes(id, []byte(s)) }

func (m message) packed(id protowire.Number, numbers ...int64) message {
	if len(numbers) == 0 {
		return m
	}
	var packed []byte
	for _, n := range numbers {
		packed = protowire.AppendVarint(packed, uint64(n))
	}
	return m.bytes(id, packed)
}

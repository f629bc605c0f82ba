// Package wire builds and reads Hadoop's Protocol Buffers by their fields' numbers, since the client library keeps its
// generated types to itself.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Message is an encoded message. Of two values of a field the later wins, and nested messages merge, so a field is
// changed by adding it again.
type Message []byte

// WithInt returns the message with a field that is an integer or an enumeration.
func (m Message) WithInt(field protowire.Number, value int64) Message {
	return protowire.AppendVarint(protowire.AppendTag(slices.Clip(m), field, protowire.VarintType), uint64(value))
}

// WithSigned returns the message with a field of the type sint32.
func (m Message) WithSigned(field protowire.Number, value int32) Message {
	return m.WithInt(field, int64(protowire.EncodeZigZag(int64(value))))
}

// WithBool returns the message with a boolean field.
func (m Message) WithBool(field protowire.Number, value bool) Message {
	return m.WithInt(field, int64(protowire.EncodeBool(value)))
}

// WithText returns the message with a string field.
func (m Message) WithText(field protowire.Number, value string) Message {
	return m.With(field, Message(value))
}

// With returns the message with a field of bytes, or a nested message.
func (m Message) With(field protowire.Number, value Message) Message {
	return protowire.AppendBytes(protowire.AppendTag(slices.Clip(m), field, protowire.BytesType), value)
}

// values yields the encodings of a field, up to where the message is malformed.
func (m Message) values(field protowire.Number, kind protowire.Type) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := m; len(rest) > 0; {
			number, found, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			_, _, tagSize := protowire.ConsumeTag(rest)
			if number == field && found == kind && !yield(rest[tagSize:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Int returns an integer field, or 0.
func (m Message) Int(field protowire.Number) int64 {
	var value uint64
	for encoded := range m.values(field, protowire.VarintType) {
		value, _ = protowire.ConsumeVarint(encoded)
	}
	return int64(value)
}

// Bool returns a boolean field, or false.
func (m Message) Bool(field protowire.Number) bool { return m.Int(field) != 0 }

// All returns the values of a repeated field of messages.
func (m Message) All(field protowire.Number) (all []Message) {
	for encoded := range m.values(field, protowire.BytesType) {
		value, _ := protowire.ConsumeBytes(encoded)
		all = append(all, value)
	}
	return all
}

// Get returns a field of bytes or a nested message, or nil.
func (m Message) Get(field protowire.Number) (value Message) {
	for encoded := range m.values(field, protowire.BytesType) {
		value, _ = protowire.ConsumeBytes(encoded)
	}
	return value
}

// Text returns a string field, or "".
func (m Message) Text(field protowire.Number) string { return string(m.Get(field)) }

// Packet frames messages as Hadoop's RPC does: four bytes of length, and then each after its own length.
func Packet(messages ...Message) []byte {
	packet := make([]byte, 4)
	for _, m := range messages {
		packet = protowire.AppendBytes(packet, m)
	}
	binary.BigEndian.PutUint32(packet, uint32(len(packet)-4))
	return packet
}

// largestPacket is the limit of Hadoop's own client.
const largestPacket = 128 << 20

// ErrNotHadoop reports a peer that speaks another protocol.
var ErrNotHadoop = errors.New("the answer is not of Hadoop's RPC: is that the port of the namenode's web pages?")

// ReadPacket returns a packet's messages. There are at least three, of which those that it lacks are empty.
func ReadPacket(r io.Reader) (messages []Message, err error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length == 0 || length > largestPacket {
		return nil, ErrNotHadoop
	}
	packet := make([]byte, length)
	if _, err := io.ReadFull(r, packet); err != nil {
		return nil, err
	}
	for len(packet) > 0 {
		message, size := protowire.ConsumeBytes(packet)
		if size < 0 {
			return nil, fmt.Errorf("a packet is malformed: %w", protowire.ParseError(size))
		}
		messages, packet = append(messages, message), packet[size:]
	}
	return append(messages, nil, nil), nil
}

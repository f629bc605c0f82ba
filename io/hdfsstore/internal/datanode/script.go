package datanode

import (
	"bytes"
	"context"
	"net"

	"github.com/keel/keel/io/hdfsstore/internal/namenode"
	"github.com/keel/keel/io/hdfsstore/internal/wire"
)

// script is the namenode of one transfer's client: the answer to each method that the library calls. Any other, such as
// renewLease, gets an empty one. The library wants all of a message's required fields, even those that it does not use.
type script map[string]wire.Message

func (o Options) scriptFor(block namenode.Block) script {
	var m wire.Message
	located := m.With(1, block.Sized()).WithInt(2, 0).WithBool(4, false).With(5, block.Token)
	for _, node := range block.Replicas {
		located = located.With(3, node.Info)
	}
	const isFile = 2
	status := m.WithInt(1, isFile).WithText(2, "").WithInt(3, block.Size).With(4, m.WithInt(1, 0)).
		WithText(5, "").WithText(6, "").WithInt(7, 0).WithInt(8, 0)
	s := script{
		"getServerDefaults":      m.With(1, m.WithInt(1, 0).WithInt(2, 0).WithInt(3, 0).WithInt(4, 0).WithInt(5, 0)),
		"getFileInfo":            m.With(1, status),
		"getBlockLocations":      m.With(1, m.WithInt(1, block.Size).With(2, located).WithBool(3, false).WithBool(5, true)),
		"create":                 m.With(1, status),
		"addBlock":               m.With(1, located),
		"updateBlockForPipeline": m.With(1, located),
		"complete":               m.WithBool(1, true),
	}
	if o.Key != nil {
		s["getDataEncryptionKey"] = m.With(1, o.Key)
	}
	return s
}

func (s script) dial(context.Context, string, string) (net.Conn, error) {
	return &scriptedConn{script: s}, nil
}

// scriptedConn answers each packet as it is written. With no timeout set, the library calls no other method of it.
type scriptedConn struct {
	net.Conn
	script  script
	answers bytes.Buffer
}

func (c *scriptedConn) Write(p []byte) (int, error) {
	if bytes.HasPrefix(p, []byte("hrpc")) {
		return len(p), nil
	}
	packet, err := wire.ReadPacket(bytes.NewReader(p))
	if err != nil {
		return 0, err
	}
	// A call's number is stored doubled. An odd one is negative, and marks the greeting, which gets no answer.
	if number := packet[0].Int(3); number%2 == 0 {
		c.answers.Write(wire.Packet(wire.Message{}.WithInt(1, number/2).WithInt(2, 0), c.script[packet[1].Text(1)]))
	}
	return len(p), nil
}

func (c *scriptedConn) Read(p []byte) (int, error) { return c.answers.Read(p) }
func (c *scriptedConn) Close() error               { return nil }

// Package datanode moves the bytes of one block to or from datanodes, with github.com/colinmarc/hdfs. The library does
// the packets, the checksums, and the SASL that signs or encrypts them.
//
// It exports that only as readers and writers of whole files. So each transfer has a client of its own, which is shown
// a file of this one block (see script.go). Transfers thus share nothing, a read asks for only its range, and the
// caller decides where to try again.
package datanode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/keel/keel/io/hdfsstore/internal/namenode"
	"github.com/keel/keel/io/hdfsstore/internal/wire"
)

// Options says how datanodes are reached.
type Options struct {
	// ByName dials a datanode's name in place of its IP address.
	ByName bool
	// Timeout is the longest that a datanode may be silent.
	Timeout time.Duration
	// Protection is the least that is accepted: "authentication", "integrity" or "privacy". It is empty for no SASL.
	Protection string
	// Key is set if the name service encrypts all transfers.
	Key wire.Message
}

const scriptedName = "/block"

// Read fills p from an offset in a block, at one of its replicas.
func (o Options) Read(ctx context.Context, block namenode.Block, from namenode.Datanode, p []byte, offset int64) error {
	// The library asks for all up to the block's end, so the block ends where the range does.
	block.Size, block.Replicas = offset+int64(len(p)), []namenode.Datanode{from}
	return o.transfer(ctx, block, func(client *hdfs.Client) error {
		file, err := client.Open(scriptedName)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = file.ReadAt(p, offset)
		return err
	})
}

// Write sends a new block of the given Size through its replicas, and returns once all of them have it.
func (o Options) Write(ctx context.Context, block namenode.Block, content io.Reader) error {
	size := block.Size
	block.Size = 0
	return o.transfer(ctx, block, func(client *hdfs.Client) error {
		file, err := client.CreateFile(scriptedName, len(block.Replicas), size, 0)
		if err != nil {
			return err
		}
		const packet = 64 << 10
		n, err := io.CopyBuffer(file, io.LimitReader(content, size), make([]byte, min(size, packet)))
		if err == nil && n < size {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			err = file.Close()
		}
		if err != nil {
			_ = file.Abandon() // it ends the library's goroutines
		}
		return err
	})
}

func (o Options) transfer(ctx context.Context, block namenode.Block, work func(*hdfs.Client) error) error {
	// The library leaves a connection open after some errors.
	life, closeAll := context.WithCancel(ctx)
	defer closeAll()
	options := hdfs.ClientOptions{
		Addresses: []string{"script"}, User: "keel", NamenodeDialFunc: o.scriptFor(block).dial,
		DatanodeDialFunc: o.dialer(life), UseDatanodeHostname: o.ByName,
		DataTransferProtection: o.Protection, SkipSaslForPrivilegedDatanodePorts: o.Key == nil,
	}
	if o.Key != nil {
		options.DataTransferProtection = hdfs.DataTransferProtectionPrivacy
	} else if len(block.Token.Get(1)) == 0 {
		options.DataTransferProtection = "" // a cluster without security gives no token, and so has no SASL
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := work(client); err != nil {
		return cmp.Or(ctx.Err(), errors.New(err.Error())) // an io.EOF in it is not the end of the file
	}
	return nil
}

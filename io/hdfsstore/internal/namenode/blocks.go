package namenode

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/hdfsstore/internal/wire"
)

// Block is a part of a file, and where it lies.
type Block struct {
	Offset, Size int64
	Replicas     []Datanode
	// Identity is an ExtendedBlockProto, and Token lets its holder reach the block.
	Identity, Token wire.Message
}

func blockOf(m wire.Message) Block {
	replicas := list.Map(m.All(3), func(node wire.Message) Datanode { return Datanode{node} })
	return Block{Offset: m.Int(2), Size: m.Get(1).Int(4), Replicas: replicas, Identity: m.Get(1), Token: m.Get(5)}
}

// ID tells the block from all others of the name service.
func (b Block) ID() int64 { return b.Identity.Int(2) }

// Sized returns the block's identity, with its Size.
func (b Block) Sized() wire.Message { return b.Identity.WithInt(4, b.Size) }

// Datanode is a server of blocks.
type Datanode struct {
	// Info is a DatanodeInfoProto.
	Info wire.Message
}

// Address returns where the datanode takes transfers, with its IP address or its name.
func (d Datanode) Address(byName bool) string {
	id := d.Info.Get(1)
	host := id.Text(1)
	if byName {
		host = id.Text(2)
	}
	return net.JoinHostPort(host, strconv.FormatInt(id.Int(4), 10))
}

// Layout is the blocks of a file.
type Layout struct {
	Blocks []Block
	// Size leaves out a last block that is still written to, as it may be if the file IsOpen.
	Size   int64
	IsOpen bool
}

// Locate returns all blocks of a file.
func (c *Client) Locate(ctx context.Context, path string) (Layout, error) {
	response, err := c.call(ctx, "getBlockLocations", about(path).WithInt(2, 0).WithInt(3, math.MaxInt64))
	found := response.Get(1)
	if err == nil && found == nil {
		err = fs.ErrNotExist
	}
	return Layout{Blocks: list.Map(found.All(2), blockOf), Size: found.Int(1), IsOpen: found.Bool(3)}, belowFile(err)
}

// Defaults are what a name service asks of its clients.
type Defaults struct {
	BlockSize, Replication int64
	EncryptsTransfers      bool
}

// Defaults asks for the service's defaults.
func (c *Client) Defaults(ctx context.Context) (Defaults, error) {
	response, err := c.call(ctx, "getServerDefaults", nil)
	found := response.Get(1)
	return Defaults{BlockSize: found.Int(1), Replication: found.Int(4), EncryptsTransfers: found.Bool(6)}, err
}

// TransferKey returns a DataEncryptionKeyProto, for a service that encrypts transfers.
func (c *Client) TransferKey(ctx context.Context) (wire.Message, error) {
	response, err := c.call(ctx, "getDataEncryptionKey", nil)
	return response.Get(1), err
}

// File is a file that is being written. It holds a lease, which is renewed until Release is called.
type File struct {
	Status
	Release func()

	client       *Client
	path, holder string
}

// Shape is how a new file is stored.
type Shape struct {
	Umask                  fs.FileMode
	BlockSize, Replication int64
}

// renewal is half of the time after which another writer may take a lease over.
const renewal = 30 * time.Second

// Create starts a file and the folders above it. Overwriting also ends the lease of a writer that has died.
func (c *Client) Create(ctx context.Context, path string, shape Shape, overwrite bool) (*File, error) {
	const create, replace, encryptionZones = 1, 2, 2
	flags := int64(create)
	if overwrite {
		flags |= replace
	}
	f := &File{client: c, path: path, holder: "keel-" + rand.Text()}
	request := about(path).With(2, permission(0o666&^shape.Umask)).WithText(3, f.holder).
		WithInt(4, flags).WithBool(5, false).WithInt(6, shape.Replication).WithInt(7, shape.BlockSize).
		WithInt(8, encryptionZones).With(9, permission(0o666))
	response, err := c.call(ctx, "create", request)
	// Folders that this call made itself would be as open as the one above them, such as /tmp, whatever the umask.
	// Another job may remove an empty folder as soon as it is made.
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 5; tries++ {
		if err = c.MakeFolder(ctx, path[:strings.LastIndex(path, "/")+1], shape.Umask, true); err == nil {
			response, err = c.call(ctx, "create", request)
		}
	}
	if err != nil {
		return nil, err
	}
	f.Status = statusOf(response.Get(1))
	ctx, f.Release = context.WithCancel(ctx)
	go func() {
		for Sleep(ctx, renewal); ctx.Err() == nil; Sleep(ctx, renewal) {
			_, _ = c.call(ctx, "renewLease", wire.Message{}.WithText(1, f.holder)) // the next write finds out
		}
	}()
	return f, nil
}

// AddBlock places the block after previous, which is nil for the first, on datanodes other than the excluded.
func (f *File) AddBlock(ctx context.Context, previous *Block, excluded []Datanode) (Block, error) {
	request := about(f.path).WithText(2, f.holder).WithInt(5, f.ID)
	if previous != nil {
		request = request.With(3, previous.Sized())
	}
	for _, node := range excluded {
		request = request.With(4, node.Info)
	}
	response, err := f.client.call(ctx, "addBlock", request)
	return blockOf(response.Get(1)), err
}

// Abandon takes the last block out of the file.
func (f *File) Abandon(ctx context.Context, block Block) error {
	request := wire.Message{}.With(1, block.Identity).WithText(2, f.path).WithText(3, f.holder).WithInt(4, f.ID)
	_, err := f.client.call(ctx, "abandonBlock", request)
	return err
}

// Complete closes the file after its last block, if it has any. It is not done until datanodes have reported that.
func (f *File) Complete(ctx context.Context, last *Block) (done bool, err error) {
	request := about(f.path).WithText(2, f.holder).WithInt(4, f.ID)
	if last != nil {
		request = request.With(3, last.Sized())
	}
	response, err := f.client.call(ctx, "complete", request)
	return response.Bool(1), err
}

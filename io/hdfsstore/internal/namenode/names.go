package namenode

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/keel/keel/io/hdfsstore/internal/wire"
)

// Status describes a file or a folder.
type Status struct {
	// Name is set in a listing.
	Name string
	// ID stays with a file when it is renamed, and is never given to another.
	ID               int64
	IsFolder, IsLink bool
	Size             int64
	Modified         time.Time
	IsEncrypted      bool
	// ErasureCoding is the name of the policy, or empty for a replicated file.
	ErasureCoding string
}

func statusOf(m wire.Message) Status {
	const folder, link = 1, 3
	s := Status{
		Name: m.Text(2), ID: m.Int(13), IsFolder: m.Int(1) == folder, IsLink: m.Int(1) == link, Size: m.Int(3),
		Modified: time.UnixMilli(m.Int(7)), IsEncrypted: m.Get(15) != nil,
	}
	if policy := m.Get(17); policy != nil {
		s.ErasureCoding = "a built-in policy" // such a one may come with only its number
		if name := policy.Text(1); name != "" {
			s.ErasureCoding = name
		}
	}
	return s
}

func about(path string) wire.Message { return wire.Message{}.WithText(1, path) }

// belowFile makes a path that leads through a file count as missing. Hadoop reports that as a lack of permission.
func belowFile(err error) error {
	if remote, ok := errors.AsType[*Error](err); ok && remote.isBelowFile() {
		return fs.ErrNotExist
	}
	return err
}

// Stat describes what lies at a path.
func (c *Client) Stat(ctx context.Context, path string) (Status, error) {
	response, err := c.call(ctx, "getFileInfo", about(path))
	if err == nil && response.Get(1) == nil {
		err = fs.ErrNotExist
	}
	return statusOf(response.Get(1)), belowFile(err)
}

// List returns a folder's entries in the order of their names' bytes. For a file it returns one, which has no name.
func (c *Client) List(ctx context.Context, path string) (entries []Status, _ error) {
	for after := ""; ; after = entries[len(entries)-1].Name {
		response, err := c.call(ctx, "getListing", about(path).WithText(2, after).WithBool(3, false))
		listing := response.Get(1)
		if err != nil {
			return nil, belowFile(err)
		} else if listing == nil {
			return nil, fs.ErrNotExist
		}
		page := listing.All(1)
		for _, status := range page {
			entries = append(entries, statusOf(status))
		}
		if remaining := listing.Int(2); remaining == 0 || len(page) == 0 {
			return entries, nil
		}
	}
}

func permission(mode fs.FileMode) wire.Message { return wire.Message{}.WithInt(1, int64(mode)) }

// MakeFolder does nothing if the folder exists. A default ACL above it takes the place of the umask.
func (c *Client) MakeFolder(ctx context.Context, path string, umask fs.FileMode, withParents bool) error {
	request := about(path).With(2, permission(0o777&^umask)).WithBool(3, withParents).With(4, permission(0o777))
	_, err := c.call(ctx, "mkdirs", request)
	return err
}

// Delete removes a file or an empty folder.
func (c *Client) Delete(ctx context.Context, path string) error {
	response, err := c.call(ctx, "delete", about(path).WithBool(2, false))
	if err == nil && !response.Bool(1) {
		return fs.ErrNotExist
	}
	return belowFile(err)
}

// Rename moves a file or folder in one step, into a folder that exists. Unless it may overwrite, a target that exists
// gives [fs.ErrExist].
func (c *Client) Rename(ctx context.Context, from, to string, overwrite bool) error {
	_, err := c.call(ctx, "rename2", about(from).WithText(2, to).WithBool(3, overwrite))
	return err
}

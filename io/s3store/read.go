package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/keel/keel/io/storage"
)

const (
	// Small reads are served from a window, which grows for as long as they follow each other.
	leastWindow, mostWindow = 64 << 10, 4 << 20
	// A large read is several requests at once, since one connection is slow.
	rangeBytes, rangesAtOnce = 4 << 20, 4
)

var errReplaced = errors.New("it was replaced while it was being read")

// Open implements [storage.Store]. All reads see the object as it is now, or fail.
func (s *Store) Open(ctx context.Context, name string) (storage.Reader, error) {
	o, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	found, key, err := o.head(ctx)
	if err != nil {
		return nil, o.explain(name, err)
	}
	size := aws.ToInt64(found.ContentLength)
	return &reader{ctx: ctx, object: object{o.bucket, key}, url: name, size: size, tag: found.ETag}, nil
}

type reader struct {
	object
	ctx  context.Context
	url  string
	tag  *string
	size int64

	mu       sync.Mutex
	window   []byte
	windowAt int64
}

func (r *reader) Close() error { return nil }

// Version implements [storage.Versioned].
func (r *reader) Version() string { return versionOf(r.tag) }

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("the offset is negative")
	}
	n = int(min(int64(len(p)), max(r.size-offset, 0)))
	switch {
	case n > mostWindow/8:
		err = r.fetchAll(p[:n], offset)
	case n > 0:
		err = r.readThroughWindow(p[:n], offset)
	}
	if err != nil {
		return 0, r.explain(r.url, err)
	}
	if n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (r *reader) readThroughWindow(p []byte, offset int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if end := r.windowAt + int64(len(r.window)); offset < r.windowAt || offset+int64(len(p)) > end {
		size := leastWindow
		if r.windowAt <= offset && offset <= end {
			size = min(max(2*len(r.window), size), mostWindow)
		}
		window := make([]byte, min(int64(max(size, len(p))), r.size-offset))
		if err := r.fetch(r.ctx, window, offset); err != nil {
			return err
		}
		r.window, r.windowAt = window, offset
	}
	copy(p, r.window[offset-r.windowAt:])
	return nil
}

func (r *reader) fetchAll(p []byte, offset int64) error {
	group, ctx := errgroup.WithContext(r.ctx)
	group.SetLimit(rangesAtOnce)
	for at := 0; at < len(p); at += rangeBytes {
		group.Go(func() error { return r.fetch(ctx, p[at:min(at+rangeBytes, len(p))], offset+int64(at)) })
	}
	return group.Wait()
}

// fetch takes up a body where it broke off. The SDK retries only until a response has begun.
func (r *reader) fetch(ctx context.Context, p []byte, offset int64) error {
	for attempt := 1; ; attempt++ {
		response, err := r.client.GetObject(ctx, &s3.GetObjectInput{
			Bucket: r.name, Key: &r.key, IfMatch: r.tag, Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1)),
		})
		if status(err) == http.StatusPreconditionFailed {
			// Some servers give this answer for an object that was deleted, too.
			if _, _, err := r.head(ctx); isMissing(err) {
				return err
			}
			return errReplaced
		} else if err != nil {
			return err
		}
		n, err := io.ReadFull(response.Body, p)
		_ = response.Body.Close() // it was only read
		if offset > 0 && response.ContentRange == nil {
			return errors.New("the server does not serve ranges of an object")
		}
		p, offset = p[n:], offset+int64(n)
		if err == nil {
			return nil
		}
		if attempt == attempts {
			// Its cause is not wrapped, since a caller would take io.EOF for the end of the file.
			return errors.New("the response broke off again and again: " + err.Error())
		}
		if err := pause(ctx, attempt); err != nil {
			return err
		}
	}
}

package s3store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/keel/keel/io/storage"
)

// The limits are S3's.
const (
	leastPart, mostParts = 5 << 20, 10_000
	mostCopied           = 5 << 30

	partsAtOnce = 3
	largeUpload = 1 << 20
	contentType = "application/octet-stream"
	// writerKey is metadata by which a writer knows its own object.
	writerKey = "keel-writer"
)

// Create implements [storage.Store]. The content waits in the system's temporary folder until it is closed, so that
// thousands of files can be under way in little memory.
func (s *Store) Create(ctx context.Context, name string) (storage.Writer, error) {
	o, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "keel-upload-")
	if err != nil {
		return nil, err
	}
	return &writer{ctx: ctx, store: s, object: o, name: name, draft: file.Name(), file: file}, nil
}

type writer struct {
	object
	ctx         context.Context
	store       *Store
	name, draft string
	file        *os.File // nil while paused
	size        int64
	uploaded    bool
}

func (w *writer) Write(p []byte) (n int, err error) {
	if w.file == nil {
		if w.file, err = os.OpenFile(w.draft, os.O_WRONLY|os.O_APPEND, 0); err != nil {
			return 0, err
		}
	}
	w.size += int64(len(p))
	return w.file.Write(p)
}

// Pause implements [storage.Pauser].
func (w *writer) Pause() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

func (w *writer) Close() error {
	defer os.Remove(w.draft)
	if err := w.Pause(); err != nil {
		return err
	}
	if w.size >= largeUpload {
		w.store.uploads <- struct{}{}
		defer func() { <-w.store.uploads }()
	}
	content, err := os.Open(w.draft)
	if err != nil {
		return err
	}
	defer content.Close()
	w.uploaded = true
	own := map[string]string{writerKey: rand.Text()}
	err = w.bucket.Upload(w.ctx, w.key, content, &blob.WriterOptions{
		ContentType: contentType, BufferSize: int(max(leastPart, w.size/mostParts+1)), MaxConcurrency: partsAtOnce, Metadata: own,
	})
	if err != nil {
		// If the response to the last step was lost, its second try found no upload to complete.
		if found, lookErr := w.bucket.Attributes(w.ctx, w.key); lookErr == nil && found.Metadata[writerKey] == own[writerKey] {
			return nil
		}
	}
	return explain(w.name, err)
}

func (w *writer) Abort() {
	_, _ = w.Pause(), os.Remove(w.draft)
	if w.uploaded {
		_ = w.bucket.Delete(context.WithoutCancel(w.ctx), w.key)
	}
}

// CreateIfAbsent implements [storage.Store], with a conditional put.
func (s *Store) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	o, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A put that was cancelled on its way might still succeed, after the caller has cleaned up.
	ctx, own := context.WithoutCancel(ctx), rand.Text()
	for attempt := 1; ; attempt++ {
		err := o.bucket.WriteAll(ctx, o.key, content, &blob.WriterOptions{
			ContentType: contentType, IfNotExist: true, Metadata: map[string]string{writerKey: own},
		})
		if err == nil {
			return nil
		}
		// If a response was lost, the SDK's second try was refused for the object that its first had made.
		found, lookErr := o.bucket.Attributes(ctx, o.key)
		switch {
		case lookErr == nil && found.Metadata[writerKey] == own:
			return nil
		case lookErr == nil:
			return explain(name, fs.ErrExist)
		case gcerrors.Code(lookErr) != gcerrors.NotFound:
			return explain(name, lookErr)
		case gcerrors.Code(err) != gcerrors.FailedPrecondition || attempt == attempts:
			return explain(name, err)
		}
		_ = pause(ctx, attempt) // a rival's put was under way, and may have failed too
	}
}

// Copy implements [storage.Copier].
func (s *Store) Copy(ctx context.Context, from storage.Entry, to string) error {
	source, err := s.find(ctx, from.Name)
	if err != nil {
		return err
	}
	target, err := s.find(ctx, to)
	if err != nil {
		return err
	}
	if from.Size > mostCopied || source.bucketName != target.bucketName {
		return errors.ErrUnsupported
	}
	err = target.bucket.Copy(ctx, target.key, source.key, &blob.CopyOptions{BeforeCopy: func(as func(any) bool) error {
		// Not every server takes a plus for a space.
		if request := (*s3.CopyObjectInput)(nil); as(&request) {
			request.CopySource = new(strings.ReplaceAll(*request.CopySource, "+", "%20"))
		}
		return nil
	}})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() == "NotImplemented" {
		return errors.ErrUnsupported
	}
	return explain(from.Name, err)
}

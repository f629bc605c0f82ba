package s3store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/keel/keel/io/storage"
)

const (
	leastPart   = 5 << 20 // S3's limit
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
	return &writer{ctx: ctx, store: s, object: o, url: name, draft: file.Name(), file: file}, nil
}

type writer struct {
	object
	ctx        context.Context
	store      *Store
	url, draft string
	file       *os.File // nil while paused
	size       int64
	mark       string // the value of writerKey, once the upload has begun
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
	w.file = nil
	if file == nil {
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
	w.mark = rand.Text()
	uploader := transfermanager.New(w.client, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.Concurrency = leastPart, partsAtOnce
		o.RequestChecksumCalculation = w.client.Options().RequestChecksumCalculation
		o.FailTimeout = longestSilence // so that a cancelled upload still removes its parts
	})
	_, err = uploader.UploadObject(w.ctx, &transfermanager.UploadObjectInput{
		Bucket: w.name, Key: &w.key, Body: content, ContentType: new(contentType),
		Metadata: map[string]string{writerKey: w.mark},
	})
	// If the response to the last step was lost, its second try found no upload to complete.
	if err != nil && w.hasMark(w.ctx, w.mark) {
		return nil
	}
	return w.explain(w.url, err)
}

// hasMark reports whether the object under the key is that of the writer with the mark.
func (o object) hasMark(ctx context.Context, mark string) bool {
	found, _, err := o.head(ctx)
	return err == nil && found.Metadata[writerKey] == mark
}

func (w *writer) Abort() {
	_ = w.Pause()
	_ = os.Remove(w.draft)
	if ctx := context.WithoutCancel(w.ctx); w.mark != "" && w.hasMark(ctx, w.mark) {
		_ = w.deleteKeys(ctx, w.key)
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
	// The condition below covers only the key that is written.
	if len(spellings(o.key)) > 1 {
		if _, _, err := o.head(ctx); !isMissing(err) {
			return o.explain(name, cmp.Or(err, fs.ErrExist))
		}
	}
	// A put that was cancelled on its way might still succeed, after the caller has cleaned up.
	ctx, own := context.WithoutCancel(ctx), rand.Text()
	for attempt := 1; ; attempt++ {
		_, err := o.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: o.name, Key: &o.key, Body: bytes.NewReader(content), IfNoneMatch: new("*"),
			ContentType: new(contentType), Metadata: map[string]string{writerKey: own},
		})
		if err == nil {
			return nil
		}
		// If a response was lost, the SDK's second try was refused for the object that its first had made.
		found, _, lookErr := o.head(ctx)
		isRace := status(err) == http.StatusPreconditionFailed || status(err) == http.StatusConflict
		switch {
		case lookErr == nil && found.Metadata[writerKey] == own:
			return nil
		case lookErr == nil:
			return o.explain(name, fs.ErrExist)
		case !isMissing(lookErr):
			return o.explain(name, lookErr)
		case !isRace || attempt == attempts:
			return o.explain(name, err)
		}
		_ = pause(ctx, attempt) // a rival's put was under way, and may have failed too
	}
}

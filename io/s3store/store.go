// Package s3store lets an engine read and write Amazon S3, and the stores that share its protocol. It is a package of
// its own so that only the programs that want it link the AWS SDK:
//
//	store := s3store.New()
//	engine, err := frame.NewEngine(frame.WithStore("s3", store), frame.WithStore("s3a", store))
package s3store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/keel/keel/io/storage"
)

const (
	// attempts is how often a request is tried, unless the SDK's configuration says.
	attempts     = 8
	firstPause   = 25 * time.Millisecond
	longestPause = 5 * time.Second
	// longestSilence ends a request that gets no byte for so long.
	longestSilence = time.Minute
)

// Store is a [storage.Store] whose names are s3://bucket/key, with any scheme. A folder is what keys start with.
type Store struct {
	client  func() (*s3.Client, error)
	buckets sync.Map
	// uploads has a place for each large upload under way, since each holds some parts in memory.
	uploads chan struct{}
}

// New returns a store with the SDK's usual credentials, region and endpoint, which it loads when it is first used.
// With an endpoint, such as AWS_ENDPOINT_URL gives, the bucket is named in the path. The options may change any of that.
func New(options ...func(*s3.Options)) *Store {
	return &Store{uploads: make(chan struct{}, 2), client: sync.OnceValues(func() (*s3.Client, error) {
		transport := awshttp.NewBuildableClient().WithReadTimeout(longestSilence)
		loaded, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}))
		if err != nil {
			return nil, err
		}
		return s3.NewFromConfig(loaded, slices.Insert(slices.Clone(options), 0, setDefaults)...), nil
	})}
}

func setDefaults(o *s3.Options) {
	o.Region, o.UsePathStyle = cmp.Or(o.Region, "us-east-1"), o.BaseEndpoint != nil
	// The SDK's own limit on retries is shared by all requests, so one burst of 503s would fail a job.
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.MaxAttempts, r.RateLimiter = attempts, ratelimit.None
		r.Retryables = append(r.Retryables, retry.IsErrorRetryableFunc(brokeOff))
		r.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return pauseAfter(attempt), nil })
	})
}

// brokeOff finds a response that ended early, which the SDK takes for one that it cannot decode.
func brokeOff(err error) aws.Ternary {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

func pauseAfter(attempt int) time.Duration {
	longest := min(firstPause<<min(attempt, 16), longestPause)
	return longest/2 + rand.N(longest/2)
}

func pause(ctx context.Context, attempt int) error {
	select {
	case <-time.After(pauseAfter(attempt)):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// object is what a name stands for.
type object struct {
	bucket          *blob.Bucket
	bucketName, key string
}

func (s *Store) find(ctx context.Context, name string) (o object, err error) {
	_, rest, _ := strings.Cut(name, "://")
	if o.bucketName, o.key, _ = strings.Cut(strings.TrimRight(rest, "/"), "/"); o.bucketName == "" || strings.ContainsAny(o.bucketName, ":@") {
		return o, errors.New("S3's names are s3://bucket/key, and credentials come from the environment")
	}
	if known, ok := s.buckets.Load(o.bucketName); ok {
		o.bucket = known.(*blob.Bucket)
		return o, nil
	}
	client, err := s.client()
	if err != nil {
		return o, err
	}
	o.bucket, err = s3blob.OpenBucket(ctx, client, o.bucketName, &s3blob.Options{RequestChecksumCalculation: client.Options().RequestChecksumCalculation})
	if err == nil {
		s.buckets.Store(o.bucketName, o.bucket)
	}
	return o, err
}

// prefix returns what the keys in a folder start with.
func (o object) prefix() string { return strings.TrimPrefix(o.key+"/", "/") }

func explain(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case gcerrors.Code(err) == gcerrors.NotFound:
		return fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Stat implements [storage.Store].
func (s *Store) Stat(ctx context.Context, name string) (storage.Entry, error) {
	o, err := s.find(ctx, name)
	if err != nil {
		return storage.Entry{}, err
	}
	if o.key != "" && !strings.HasSuffix(name, "/") {
		found, err := o.bucket.Attributes(ctx, o.key)
		if err == nil {
			return storage.Entry{Name: name, Size: found.Size, Modified: found.ModTime}, nil
		} else if gcerrors.Code(err) != gcerrors.NotFound {
			return storage.Entry{}, explain(name, err)
		}
	}
	below, _, err := o.bucket.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: o.prefix()})
	if err == nil && len(below) == 0 && o.key != "" {
		err = fs.ErrNotExist
	}
	if err != nil {
		return storage.Entry{}, explain(name, err)
	}
	return storage.Entry{Name: name, IsFolder: true}, nil
}

// List implements [storage.Store]. A missing folder is empty, since some servers still list one whose last key is gone.
func (s *Store) List(ctx context.Context, folder string) (entries []storage.Entry, _ error) {
	o, err := s.find(ctx, folder)
	if err != nil {
		return nil, err
	}
	for pages := o.bucket.List(&blob.ListOptions{Prefix: o.prefix(), Delimiter: "/"}); ; {
		found, err := pages.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explain(folder, err)
		}
		// Consoles mark a folder with an empty object of its name.
		if name := strings.TrimSuffix(strings.TrimPrefix(found.Key, o.prefix()), "/"); name != "" {
			entries = append(entries, storage.Entry{Name: storage.Join(folder, name), IsFolder: found.IsDir, Size: found.Size, Modified: found.ModTime})
		}
	}
	slices.SortStableFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Delete implements [storage.Store]. Of a folder, it removes only the object that marks it.
func (s *Store) Delete(ctx context.Context, name string) error {
	o, err := s.find(ctx, name)
	if err != nil || o.key == "" {
		return err
	}
	if err = o.bucket.Delete(ctx, o.key); gcerrors.Code(err) == gcerrors.NotFound {
		err = o.deleteMark(ctx)
	}
	return explain(name, err)
}

func (o object) deleteMark(ctx context.Context) error {
	below, _, err := o.bucket.ListPage(ctx, blob.FirstPageToken, 2, &blob.ListOptions{Prefix: o.prefix()})
	if err == nil && len(below) == 0 {
		return fs.ErrNotExist
	}
	if err != nil || len(below) > 1 || below[0].Key != o.prefix() {
		return err
	}
	return o.bucket.Delete(ctx, o.prefix())
}

package s3store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const (
	// attempts is how often a request is tried, unless the SDK's configuration says.
	attempts     = 8
	firstPause   = 25 * time.Millisecond
	longestPause = 5 * time.Second
	// longestSilence ends a request that gets no byte for so long.
	longestSilence = time.Minute
)

func loadConfig() (aws.Config, error) {
	transport := awshttp.NewBuildableClient().WithReadTimeout(longestSilence)
	return config.LoadDefaultConfig(context.Background(),
		config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}))
}

// newClient starts from the configuration each time. A client that is made from another's options changes what they
// share.
func (s *Store) newClient(loaded aws.Config, changes ...func(*s3.Options)) *s3.Client {
	return s3.NewFromConfig(loaded, slices.Concat([]func(*s3.Options){setDefaults}, s.options, changes)...)
}

func setDefaults(o *s3.Options) {
	o.Region = cmp.Or(o.Region, "us-east-1")
	o.UsePathStyle = o.BaseEndpoint != nil
	// The SDK's own limit on retries is shared by all requests, so one burst of 503s would fail a job.
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.MaxAttempts, r.RateLimiter = attempts, ratelimit.None
		r.Retryables = append(r.Retryables, retry.IsErrorRetryableFunc(brokeOff))
		r.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return pauseAfter(attempt), nil
		})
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

// bucket has a client for the bucket's own region.
type bucket struct {
	client *s3.Client
	name   *string
	// isUnsigned says that there were no credentials, so that only what is public can be reached.
	isUnsigned bool
	// forget has the store look for the region and the credentials again.
	forget func()
}

func (s *Store) bucket(ctx context.Context, name string) (*bucket, error) {
	if known, ok := s.buckets.Load(name); ok {
		return known.(*bucket), nil
	}
	loaded, err := s.config()
	if err != nil {
		return nil, err
	}
	b := &bucket{name: &name, forget: func() { s.buckets.Delete(name) }}
	b.isUnsigned = lacksCredentials(ctx, s.newClient(loaded).Options().Credentials)
	setCredentials := func(o *s3.Options) {
		if b.isUnsigned {
			o.Credentials = aws.AnonymousCredentials{}
		}
	}
	region, err := findRegion(ctx, s.newClient(loaded, setCredentials), name)
	if err != nil {
		return nil, err
	}
	b.client = s.newClient(loaded, setCredentials, func(o *s3.Options) { o.Region = cmp.Or(region, o.Region) })
	s.buckets.Store(name, b)
	return b, nil
}

// lacksCredentials reports that none are set up, and that the SDK's last resort, the machine's role, has none either.
// Credentials that are set up and fail, such as an expired login, stay an error.
func lacksCredentials(ctx context.Context, provider aws.CredentialsProvider) bool {
	chain, ok := provider.(aws.CredentialProviderSource)
	if !ok || !slices.Equal(chain.ProviderSources(), []aws.CredentialSource{aws.CredentialSourceIMDS}) {
		return false
	}
	_, err := provider.Retrieve(ctx)
	return err != nil
}

// findRegion asks S3, which names a bucket's region even when it redirects or refuses. Other servers may name none.
func findRegion(ctx context.Context, client *s3.Client, bucket string) (string, error) {
	found, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	if err == nil {
		return aws.ToString(found.BucketRegion), nil
	}
	refusal, ok := errors.AsType[*awshttp.ResponseError](err)
	code := status(err)
	if !ok || code == 0 || code >= http.StatusInternalServerError && code != http.StatusNotImplemented {
		return "", err
	}
	return refusal.Response.Header.Get("X-Amz-Bucket-Region"), nil
}

// status returns the HTTP status of a failed request, or 0 if there was no response.
func status(err error) int {
	if refusal, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return refusal.HTTPStatusCode()
	}
	return 0
}

func isMissing(err error) bool {
	return status(err) == http.StatusNotFound || errors.Is(err, fs.ErrNotExist)
}

func (b *bucket) explain(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case isMissing(err):
		err = fs.ErrNotExist
	case status(err) == http.StatusMovedPermanently:
		b.forget()
	case status(err) == http.StatusForbidden && b.isUnsigned:
		b.forget()
		err = fmt.Errorf("it is not public, and no credentials were found, "+
			"such as AWS_PROFILE or AWS_ACCESS_KEY_ID give: %w", err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

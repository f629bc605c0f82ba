package s3store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/keel/keel/io/storage"
)

// mostCopied is the largest object that S3 copies in one request, and copiedPart the usual size of the parts of a
// larger one. Tests lower them.
var mostCopied, copiedPart int64 = 5 << 30, 512 << 20

const (
	mostParts         = 10_000 // S3's limit
	copiedPartsAtOnce = 8
)

// Copy implements [storage.Copier], for an object of any size.
func (s *Store) Copy(ctx context.Context, from storage.Entry, to string) error {
	source, err := s.find(ctx, from.Name)
	if err != nil {
		return err
	}
	target, err := s.find(ctx, to)
	if err != nil {
		return err
	}
	switch {
	case *source.name != *target.name:
		return errors.ErrUnsupported
	case from.Size > mostCopied:
		err = source.copyInParts(ctx, target)
	default:
		err = source.copyWhole(ctx, target)
	}
	if status(err) == http.StatusNotImplemented {
		return errors.ErrUnsupported
	}
	return source.explain(from.Name, err)
}

// copySource spells a key of the bucket as the source of a copy. Not every server takes a plus for a space.
func (b *bucket) copySource(key string) *string {
	return new(strings.ReplaceAll(url.QueryEscape(*b.name+"/"+key), "+", "%20"))
}

func (o object) copyWhole(ctx context.Context, target object) (err error) {
	for _, key := range spellings(o.key) {
		request := &s3.CopyObjectInput{Bucket: target.name, Key: &target.key, CopySource: o.copySource(key)}
		if _, err = target.client.CopyObject(ctx, request); !isMissing(err) {
			break
		}
	}
	return err
}

// copyInParts makes an upload whose parts are ranges of the object.
func (o object) copyInParts(ctx context.Context, target object) error {
	found, key, err := o.head(ctx)
	if err != nil {
		return err
	}
	mark := rand.Text()
	upload, err := target.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: target.name, Key: &target.key, ContentType: found.ContentType, Metadata: map[string]string{writerKey: mark},
	})
	if err != nil {
		return err
	}
	// The condition keeps the parts from being those of two objects that had the key in turn.
	parts, err := target.copyParts(ctx, aws.ToInt64(found.ContentLength), s3.UploadPartCopyInput{
		Bucket: target.name, Key: &target.key, UploadId: upload.UploadId,
		CopySource: o.copySource(key), CopySourceIfMatch: found.ETag,
	})
	if err == nil {
		_, err = target.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: target.name, Key: &target.key, UploadId: upload.UploadId,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
	}
	// If the response to the last step was lost, its second try found no upload to complete.
	if err == nil || target.hasMark(ctx, mark) {
		return nil
	}
	// Parts that are left cost money, and harm nothing else.
	_, _ = target.client.AbortMultipartUpload(context.WithoutCancel(ctx),
		&s3.AbortMultipartUploadInput{Bucket: target.name, Key: &target.key, UploadId: upload.UploadId})
	return err
}

// copyParts sends the request once for each range of the source.
func (b *bucket) copyParts(
	ctx context.Context, size int64, each s3.UploadPartCopyInput,
) ([]types.CompletedPart, error) {
	partSize := max(copiedPart, (size+mostParts-1)/mostParts)
	parts := make([]types.CompletedPart, (size+partSize-1)/partSize)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(copiedPartsAtOnce)
	for i := range parts {
		request, first := each, int64(i)*partSize
		request.PartNumber = new(int32(i + 1))
		request.CopySourceRange = new(fmt.Sprintf("bytes=%d-%d", first, min(first+partSize, size)-1))
		group.Go(func() error {
			copied, err := b.client.UploadPartCopy(ctx, &request)
			if err != nil {
				return err
			} else if copied.CopyPartResult == nil {
				return fmt.Errorf("the server did not confirm the copy of part %d", i+1)
			}
			parts[i] = types.CompletedPart{PartNumber: request.PartNumber, ETag: copied.CopyPartResult.ETag}
			return nil
		})
	}
	return parts, group.Wait()
}

// Package s3store lets an engine read and write Amazon S3, and the stores that share its protocol. It is a package of
// its own so that only the programs that want it link the AWS SDK:
//
//	store := s3store.New()
//	engine, err := frame.NewEngine(frame.WithStore("s3", store), frame.WithStore("s3a", store))
package s3store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/keel/keel/io/storage"
)

// Store is a [storage.Store] whose names are s3://bucket/key, with any scheme. A folder is what keys start with.
type Store struct {
	config  func() (aws.Config, error)
	options []func(*s3.Options)
	buckets sync.Map
	// uploads has a place for each large upload under way, since each holds some parts in memory.
	uploads chan struct{}
}

// New returns a store with the SDK's usual credentials, region and endpoint, which it loads when it is first used.
// It follows a bucket to its own region, and reads a public one when there are no credentials.
// With an endpoint, such as AWS_ENDPOINT_URL gives, the bucket is named in the path. The options may change any of
// that.
func New(options ...func(*s3.Options)) *Store {
	return &Store{config: sync.OnceValues(loadConfig), options: options, uploads: make(chan struct{}, 2)}
}

// object is what a name stands for.
type object struct {
	*bucket
	key string
}

func (s *Store) find(ctx context.Context, name string) (object, error) {
	_, rest, _ := strings.Cut(name, "://")
	bucketName, key, _ := strings.Cut(strings.TrimRight(rest, "/"), "/")
	if bucketName == "" || strings.ContainsAny(bucketName, ":@") {
		return object{}, errors.New("S3's names are s3://bucket/key, and credentials come from the environment")
	}
	b, err := s.bucket(ctx, bucketName)
	if err != nil {
		return object{}, fmt.Errorf("%s: %w", name, err)
	}
	return object{b, key}, nil
}

// prefix returns what the keys in a folder start with.
func (o object) prefix() string {
	if o.key == "" {
		return ""
	}
	return o.key + "/"
}

// head describes an object, and returns the key under which it is stored.
func (o object) head(ctx context.Context) (found *s3.HeadObjectOutput, key string, err error) {
	for _, key = range spellings(o.key) {
		found, err = o.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: o.name, Key: &key})
		if !isMissing(err) {
			break
		}
	}
	return found, key, err
}

// peek reports whether any key lies in a folder. If the only one is the empty object that marks it, it returns that.
func (o object) peek(ctx context.Context) (exists bool, mark string, _ error) {
	for _, prefix := range spellings(o.prefix()) {
		page, err := o.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
			Bucket: o.name, Prefix: &prefix, MaxKeys: new(int32(2)), EncodingType: types.EncodingTypeUrl,
		})
		if err != nil {
			return false, "", err
		}
		if len(page.Contents) == 1 && decodeKey(page, page.Contents[0].Key) == prefix {
			return true, prefix, nil
		}
		if len(page.Contents) > 0 || aws.ToBool(page.IsTruncated) {
			return true, "", nil
		}
	}
	return false, "", nil
}

// decodeKey undoes the encoding that lets XML hold any key. Some servers ignore the request for it.
func decodeKey(page *s3.ListObjectsV2Output, key *string) string {
	if decoded, err := url.QueryUnescape(aws.ToString(key)); err == nil && page.EncodingType == types.EncodingTypeUrl {
		return decoded
	}
	return aws.ToString(key)
}

// Stat implements [storage.Store]. An empty object that has a folder's name only marks the folder.
func (s *Store) Stat(ctx context.Context, name string) (storage.Entry, error) {
	o, err := s.find(ctx, name)
	if err != nil {
		return storage.Entry{}, err
	}
	var file storage.Entry
	if o.key != "" && !strings.HasSuffix(name, "/") {
		found, _, err := o.head(ctx)
		if err == nil {
			file = storage.Entry{Name: name, Size: aws.ToInt64(found.ContentLength), Modified: aws.ToTime(found.LastModified),
				Version: versionOf(found.ETag)}
		} else if !isMissing(err) {
			return storage.Entry{}, o.explain(name, err)
		}
	}
	if file.Size > 0 {
		return file, nil
	}
	isFolder, _, err := o.peek(ctx)
	switch {
	case err != nil:
		return storage.Entry{}, o.explain(name, err)
	case isFolder || o.key == "":
		return storage.Entry{Name: name, IsFolder: true}, nil
	case file.Name == "":
		return storage.Entry{}, o.explain(name, fs.ErrNotExist)
	}
	return file, nil
}

// List implements [storage.Store]. A missing folder is empty, since some servers still list one whose last key is gone.
func (s *Store) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	o, err := s.find(ctx, folder)
	if err != nil {
		return nil, err
	}
	var entries []storage.Entry
	for _, prefix := range spellings(o.prefix()) {
		pages := s3.NewListObjectsV2Paginator(o.client, &s3.ListObjectsV2Input{
			Bucket: o.name, Prefix: &prefix, Delimiter: new("/"), EncodingType: types.EncodingTypeUrl,
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, o.explain(folder, err)
			}
			entries = append(entries, entriesOf(page, prefix, folder)...)
		}
	}
	return withoutRepeats(entries), nil
}

func entriesOf(page *s3.ListObjectsV2Output, prefix, folder string) (entries []storage.Entry) {
	found := page.Contents
	for _, below := range page.CommonPrefixes {
		found = append(found, types.Object{Key: below.Prefix})
	}
	for _, item := range found {
		name, isFolder := firstPart(strings.TrimPrefix(decodeKey(page, item.Key), prefix))
		if name == "" {
			continue // consoles mark a folder with an empty object whose key is its prefix
		}
		entry := storage.Entry{Name: storage.Join(folder, name), IsFolder: isFolder}
		if !isFolder {
			entry.Size = aws.ToInt64(item.Size)
			entry.Modified = aws.ToTime(item.LastModified)
			entry.Version = versionOf(item.ETag)
		}
		entries = append(entries, entry)
	}
	return entries
}

// versionOf drops a tag's quotes, which some servers leave out of a listing.
func versionOf(tag *string) string { return strings.Trim(aws.ToString(tag), `"`) }

// withoutRepeats orders the entries, and keeps the first spelling of each. It drops the empty objects that mark
// folders.
func withoutRepeats(entries []storage.Entry) []storage.Entry {
	files, folders := map[string]bool{}, map[string]bool{}
	entries = slices.DeleteFunc(entries, func(e storage.Entry) bool {
		seen := files
		if e.IsFolder {
			seen = folders
		}
		isRepeat := seen[e.Name]
		seen[e.Name] = true
		return isRepeat
	})
	isMark := func(e storage.Entry) bool { return !e.IsFolder && e.Size == 0 && folders[e.Name] }
	entries = slices.DeleteFunc(entries, isMark)
	slices.SortStableFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// Delete implements [storage.Store]. Of a folder, it removes only the objects that mark it.
func (s *Store) Delete(ctx context.Context, name string) error {
	o, err := s.find(ctx, name)
	if err != nil || o.key == "" {
		return err
	}
	// S3 would not say that the key was missing.
	found, _, err := o.head(ctx)
	if err != nil && !isMissing(err) {
		return o.explain(name, err)
	}
	var keys []string
	if err == nil {
		keys = spellings(o.key)
	}
	if err != nil || aws.ToInt64(found.ContentLength) == 0 {
		isFolder, mark, err := o.peek(ctx)
		switch {
		case err != nil:
			return o.explain(name, err)
		case mark != "":
			keys = append(keys, mark)
		case !isFolder && keys == nil:
			return o.explain(name, fs.ErrNotExist)
		}
	}
	return o.explain(name, o.deleteKeys(ctx, keys...))
}

func (b *bucket) deleteKeys(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
		if err != nil && !isMissing(err) {
			return err
		}
	}
	return nil
}

package s3store_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// mockBucket is a bucket named b, which takes any key literally, as S3 does and servers built on a file system do not.
type mockBucket struct {
	sync.Mutex
	objects  map[string]string
	region   string
	isPublic bool
	// transferred counts the bytes of objects that came or went over the network.
	transferred int

	uploads map[string]mockUpload
	started int
	// writers has the mark of each object that an upload in parts made.
	writers map[string]string
	// beforePart, if set, is called before each part is copied.
	beforePart func()
	// losesCompletions answers with an error when it has completed an upload.
	losesCompletions bool
}

const writerHeader = "X-Amz-Meta-Keel-Writer"

func etag(content string) string { return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))) }

// counting adds the bytes of a response to a sum.
type counting struct {
	http.ResponseWriter
	sum *int
}

func (c counting) Write(p []byte) (int, error) {
	*c.sum += len(p)
	return c.ResponseWriter.Write(p)
}

// newBucket points the SDK at a new bucket, and keeps it from looking anywhere else.
func newBucket(t *testing.T, objects map[string]string) *mockBucket {
	t.Helper()
	b := &mockBucket{objects: objects, region: "us-east-1", uploads: map[string]mockUpload{}, writers: map[string]string{}}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	nowhere := filepath.Join(t.TempDir(), "none")
	for key, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "keel", "AWS_SECRET_ACCESS_KEY": "unused", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": nowhere, "AWS_SHARED_CREDENTIALS_FILE": nowhere, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "",
	} {
		t.Setenv(key, value)
	}
	return b
}

func (b *mockBucket) keys() []string { return slices.Sorted(maps.Keys(b.objects)) }

func (b *mockBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.Lock()
	defer b.Unlock()
	key := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/b"), "/")
	content, exists := b.objects[key]
	signature, isRead := r.Header.Get("Authorization"), r.Method == http.MethodGet || r.Method == http.MethodHead
	if key == "" {
		w.Header().Set("X-Amz-Bucket-Region", b.region)
	}
	switch {
	case signature == "" && (!b.isPublic || !isRead):
		w.WriteHeader(http.StatusForbidden)
	case signature != "" && !strings.Contains(signature, "/"+b.region+"/"):
		w.WriteHeader(http.StatusMovedPermanently)
	case key == "":
		b.list(w, r.URL.Query())
	case r.URL.Query().Has("uploads"):
		b.startUpload(w, r)
	case r.URL.Query().Has("uploadId"):
		b.continueUpload(w, r, key)
	case isRead && !exists && r.Header.Get("If-Match") != "": // as SeaweedFS answers, where S3 says that it is missing
		w.WriteHeader(http.StatusPreconditionFailed)
	case isRead && !exists:
		w.WriteHeader(http.StatusNotFound)
	case isRead:
		w.Header().Set("ETag", etag(content))
		w.Header().Set(writerHeader, b.writers[key])
		http.ServeContent(counting{w, &b.transferred}, r, "", time.Unix(1, 0), strings.NewReader(content))
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
	case exists && r.Header.Get("If-None-Match") == "*":
		w.WriteHeader(http.StatusPreconditionFailed)
	default:
		b.put(w, r, key)
	}
}

func (b *mockBucket) put(w http.ResponseWriter, r *http.Request, key string) {
	source, _ := url.PathUnescape(r.Header.Get("X-Amz-Copy-Source"))
	if source == "" {
		body, _ := io.ReadAll(r.Body)
		b.objects[key] = string(body)
		b.transferred += len(body)
	} else if content, ok := b.objects[strings.TrimPrefix(source, "b/")]; ok {
		b.objects[key] = content
		fmt.Fprint(w, "<CopyObjectResult></CopyObjectResult>")
	} else {
		w.WriteHeader(http.StatusNotFound)
	}
}

func (b *mockBucket) list(w io.Writer, query url.Values) {
	var items []string
	for _, key := range b.keys() {
		rest, ok := strings.CutPrefix(key, query.Get("prefix"))
		if first, _, isDeeper := strings.Cut(rest, "/"); ok && isDeeper && query.Has("delimiter") {
			prefix := url.QueryEscape(query.Get("prefix") + first + "/")
			items = append(items, "<CommonPrefixes><Prefix>"+prefix+"</Prefix></CommonPrefixes>")
		} else if ok {
			const item = "<Contents><Key>%s</Key><Size>%d</Size></Contents>"
			items = append(items, fmt.Sprintf(item, url.QueryEscape(key), len(b.objects[key])))
		}
	}
	fmt.Fprintf(w, "<ListBucketResult><EncodingType>url</EncodingType>%s</ListBucketResult>",
		strings.Join(slices.Compact(items), ""))
}

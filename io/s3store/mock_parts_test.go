package s3store_test

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// mockUpload is a multipart upload whose parts are copies.
type mockUpload struct {
	parts  map[string]string // by number
	writer string
}

func (b *mockBucket) startUpload(w http.ResponseWriter, r *http.Request) {
	b.started++
	id := strconv.Itoa(b.started)
	b.uploads[id] = mockUpload{map[string]string{}, r.Header.Get(writerHeader)}
	fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%s</UploadId></InitiateMultipartUploadResult>", id)
}

func (b *mockBucket) continueUpload(w http.ResponseWriter, r *http.Request, key string) {
	id := r.URL.Query().Get("uploadId")
	upload, exists := b.uploads[id]
	switch {
	case !exists:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodPut:
		b.copyPart(w, r, upload)
	case r.Method == http.MethodPost:
		b.completeUpload(w, r, upload, key)
		delete(b.uploads, id)
	default:
		delete(b.uploads, id)
	}
}

func (b *mockBucket) copyPart(w http.ResponseWriter, r *http.Request, upload mockUpload) {
	if b.beforePart != nil {
		b.beforePart()
	}
	source, _ := url.PathUnescape(r.Header.Get("X-Amz-Copy-Source"))
	content, exists := b.objects[strings.TrimPrefix(source, "b/")]
	var first, last int
	_, err := fmt.Sscanf(r.Header.Get("X-Amz-Copy-Source-Range"), "bytes=%d-%d", &first, &last)
	switch wanted := r.Header.Get("X-Amz-Copy-Source-If-Match"); {
	case !exists:
		w.WriteHeader(http.StatusNotFound)
	case wanted != "" && wanted != etag(content):
		w.WriteHeader(http.StatusPreconditionFailed)
	case err != nil || first > last || last >= len(content):
		w.WriteHeader(http.StatusBadRequest)
	default:
		upload.parts[r.URL.Query().Get("partNumber")] = content[first : last+1]
		fmt.Fprintf(w, "<CopyPartResult><ETag>%s</ETag></CopyPartResult>", etag(content[first:last+1]))
	}
}

func (b *mockBucket) completeUpload(w http.ResponseWriter, r *http.Request, upload mockUpload, key string) {
	var listed struct {
		Part []struct{ PartNumber, ETag string }
	}
	_ = xml.NewDecoder(r.Body).Decode(&listed) // no parts give an empty object, which the tests notice
	var content strings.Builder
	for _, part := range listed.Part {
		if etag(upload.parts[part.PartNumber]) != part.ETag {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		content.WriteString(upload.parts[part.PartNumber])
	}
	b.objects[key], b.writers[key] = content.String(), upload.writer
	if b.losesCompletions {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
}

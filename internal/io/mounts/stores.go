// Package mounts finds the store that holds a path, and serves pipes as one.
package mounts

import (
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/storage"
)

// Stores maps a URL scheme, such as "s3", to its store. The scheme "" serves plain paths, and defaults to [Local].
type Stores map[string]storage.Store

// Find returns the store that holds a path or URL, and the name by which that store knows it.
func (s Stores) Find(path string) (store storage.Store, name string, err error) {
	path = Plain(path)
	scheme := Scheme(path)
	if s[Standard] != nil && pipeName.MatchString(path) {
		scheme = Standard
	}
	if store, ok := s[scheme]; ok {
		if scheme != "" && scheme != Standard && !strings.Contains(path, "://") {
			return nil, "", fault.New("PATH_NOT_FOUND", "%s names no bucket or host: a URL starts with %s://", path, scheme)
		}
		return store, path, nil
	}
	if scheme == "" {
		return storage.Local{}, path, nil
	}
	if scheme == "file" {
		return nil, "", fault.Unsupported("a file: URL that names a host. A local path starts with file:/ or file:///")
	}
	// The rest of a URL may hold a password.
	if scheme == "s3" || scheme == "s3a" {
		return nil, "", fault.Unsupported(
			"the store %s:// in this program: give the engine one from the package io/s3store", scheme)
	}
	return nil, "", fault.Unsupported("the store %s://", scheme)
}

// Package mounts finds the store that holds a path, and serves pipes as one.
package mounts

import (
	"strings"

	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/io/storage"
)

// Stores maps a URL scheme, such as "s3", to its store. The scheme "" serves plain paths, and defaults to [Local].
type Stores map[string]storage.Store

// Find returns the store that holds a path or URL, and the name by which that store knows it.
func (s Stores) Find(path string) (store storage.Store, name string, err error) {
	scheme, rest, isURL := strings.Cut(path, "://")
	switch {
	case s[Standard] != nil && pipeName.MatchString(path):
		scheme = Standard
	case !isURL || strings.Contains(scheme, "/"):
		scheme = ""
	case strings.EqualFold(scheme, "file"):
		scheme, path = "", rest
	}
	if store, ok := s[strings.ToLower(scheme)]; ok {
		return store, path, nil
	}
	if scheme == "" {
		return storage.Local{}, path, nil
	}
	// The rest of a URL may hold a password.
	if scheme = strings.ToLower(scheme); scheme == "s3" || scheme == "s3a" {
		return nil, "", fault.Unsupported("the store %s:// in this program: give the engine one from the package io/s3store", scheme)
	}
	return nil, "", fault.Unsupported("the store %s://", scheme)
}

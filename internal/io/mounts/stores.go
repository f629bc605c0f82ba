// Package mounts finds the store that holds a path, and serves pipes as one.
package mounts

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/io/storage"
)

// Stores maps a URL scheme, such as "s3", to its store. The scheme "" serves plain paths, and defaults to [Local].
type Stores map[string]storage.Store

// settingsKey is no URL's scheme. Its entry is a [configured], which holds no files.
const settingsKey = ":settings"

type configured struct {
	storage.Store
	settings *settings.Settings
}

// Under returns the stores as a job with these settings sees them.
func (s Stores) Under(config settings.Settings) Stores {
	seen := Stores{settingsKey: configured{settings: &config}}
	maps.Copy(seen, s)
	return seen
}

func (s Stores) settings() *settings.Settings {
	if c, ok := s[settingsKey].(configured); ok {
		return c.settings
	}
	return &settings.Settings{}
}

// Find returns the store that holds a path or URL, and the name by which that store knows it. Given that name, or one
// below it, Find returns the same place again.
func (s Stores) Find(location string) (store storage.Store, name string, err error) {
	store, name, err = s.find(location)
	if over, ok := s[scratchKey].(scratch); ok && err == nil && !pipeName.MatchString(name) {
		store = scratch{store, over.changes}
	}
	return store, name, err
}

func (s Stores) find(location string) (store storage.Store, name string, err error) {
	name = Plain(location)
	root := s.settings().DefaultFS
	beforeColon, _, hasColon := strings.Cut(strings.ToLower(name), ":")
	switch {
	case s[Standard] != nil && pipeName.MatchString(name):
		return s[Standard], name, nil
	case Scheme(name) != "":
		return s.findURL(name)
	case hasColon && len(beforeColon) > 1 && s[beforeColon] != nil:
		return nil, "", fault.New("PATH_NOT_FOUND",
			"a path after %[1]s: must start with a slash. For a plain name like that, write ./%[1]s:…", beforeColon)
	case root == "" || Scheme(root) == "file" || name == "":
		if store, ok := s[""]; ok {
			return store, name, nil
		}
		return storage.Local{}, name, nil
	case name != location:
		name, err = filepath.Abs(name)
		return fileURLs{}, filePrefix + filepath.ToSlash(name), err
	}
	return s.findBelow(root, name)
}

// findBelow places a bare path on the default file system.
func (s Stores) findBelow(root, bare string) (storage.Store, string, error) {
	store, folder, err := s.findURL(root)
	if err != nil {
		return nil, "", err
	}
	if !path.IsAbs(bare) {
		namer, ok := store.(storage.Namer)
		if !ok {
			return nil, "", fault.Unsupported("the relative path %s on %s, which %s names", bare, root, settings.DefaultFSKey)
		}
		if folder, err = namer.Home(s.settings().Within(context.Background()), folder); err != nil {
			return nil, "", err
		}
	}
	return s.findURL(storage.Join(folder, strings.TrimLeft(bare, "/")))
}

func (s Stores) findURL(url string) (_ storage.Store, name string, err error) {
	scheme := Scheme(url)
	store, ok := s[scheme]
	if !ok {
		return nil, "", missingStore(scheme) // the rest of a URL may hold a password
	}
	if namer, ok := store.(storage.Namer); ok {
		name, err = namer.Canonical(s.settings().Within(context.Background()), url)
		return store, name, err
	}
	if !strings.Contains(url, "://") {
		return nil, "", fault.New("PATH_NOT_FOUND", "%s names no bucket or host: a URL starts with %s://", url, scheme)
	}
	return store, url, nil
}

func missingStore(scheme string) error {
	switch scheme {
	case "file":
		return fault.Unsupported("a file: URL that names a host. A local path starts with file:/ or file:///")
	case "s3", "s3a", "hdfs":
		return fault.Unsupported("the store %s:// in this program: give the engine one from the package io/%sstore",
			scheme, strings.TrimSuffix(scheme, "a"))
	}
	return fault.Unsupported("the store %s://", scheme)
}

// Absolute returns the one spelling of a location, which means the same from any working directory: a URL, or else a
// local path. Two locations are the same place if these are equal. Pass a stored one through [Stored] before its use.
func (s Stores) Absolute(location string) (string, error) {
	_, name, err := s.Find(location)
	if err != nil {
		return "", err
	}
	if name = Plain(name); Scheme(name) != "" {
		return strings.TrimSuffix(name, "/"), nil
	}
	name, err = filepath.Abs(name)
	return filepath.ToSlash(name), err
}

// Stored keeps a local path that [Stores.Absolute] returned local, whatever the default file system is by now.
func Stored(absolute string) string {
	if path.IsAbs(absolute) {
		return filePrefix + absolute
	}
	return absolute
}

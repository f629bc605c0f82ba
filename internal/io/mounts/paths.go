package mounts

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/storage"
)

// Hadoop writes a URL with no host with one slash, as in hdfs:/data. A scheme of one letter is a drive of Windows.
var urlStart = regexp.MustCompile(`^([A-Za-z][-+.\w]*://|[A-Za-z][-+.\w]+:/|(?i:jdbc):[-+.\w:]+://)`)

// Scheme returns the scheme of a URL in lower case, and "" for a plain path.
func Scheme(path string) string {
	return strings.ToLower(strings.TrimRight(urlStart.FindString(path), ":/"))
}

// Plain returns the path of a file: URL that names no other machine, and any other path or URL as it is.
func Plain(location string) string {
	if Scheme(location) != "file" {
		return location
	}
	rest := location[len("file:"):]
	for _, host := range []string{"//localhost/", "///"} {
		if below, ok := strings.CutPrefix(rest, host); ok {
			return "/" + below
		}
	}
	if strings.HasPrefix(rest, "//") {
		return location
	}
	return rest
}

// Above returns the folders that hold a file or folder, nearest first. On a local disk it follows links.
func Above(store storage.Store, name string) (folders []string) {
	store = beneath(store)
	if urls, ok := store.(fileURLs); ok {
		return list.Map(Above(urls.disk, Plain(name)), Stored)
	}
	if scheme, rest, isURL := strings.Cut(name, "://"); isURL {
		for rest = strings.TrimRight(rest, "/"); strings.Contains(rest, "/"); {
			rest = strings.TrimRight(rest[:strings.LastIndex(rest, "/")], "/")
			folders = append(folders, scheme+"://"+rest)
		}
		return folders
	}
	if _, isLocal := store.(storage.Local); isLocal {
		name = Resolved(name)
	}
	for name = filepath.Clean(name); filepath.Dir(name) != name; {
		name = filepath.Dir(name)
		folders = append(folders, filepath.ToSlash(name))
	}
	return folders
}

// Resolved returns a local path as an absolute one without links. Its last parts need not exist.
func Resolved(name string) string {
	if linked, err := filepath.EvalSymlinks(name); err == nil {
		name = linked
	}
	name, _ = filepath.Abs(name) // it fails only if the working directory is gone, and then so does any use of the name
	if linked, err := filepath.EvalSymlinks(name); err == nil {
		return linked
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(Resolved(parent), filepath.Base(name))
	}
	return name
}

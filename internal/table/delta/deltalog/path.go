package deltalog

import (
	"fmt"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

// EncodePath spells the name of a file, relative to the table, as the log has it.
func EncodePath(name string) string {
	var encoded strings.Builder
	for _, b := range []byte(name) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte("/-_.~=", b) >= 0 {
			encoded.WriteByte(b)
		} else {
			fmt.Fprintf(&encoded, "%%%02X", b)
		}
	}
	return encoded.String()
}

// DecodePath undoes [EncodePath], and the encodings of other writers.
func DecodePath(logged string) string { return hive.Unescape(logged) }

// schemeOf is quick for the relative paths that nearly all files have.
func schemeOf(path string) string {
	if !strings.Contains(path, ":/") {
		return ""
	}
	return mounts.Scheme(path)
}

// canonicalPath makes one of /a, file:/a and file:///a.
func canonicalPath(logged string) string {
	if schemeOf(logged) != "" {
		logged = mounts.Plain(logged)
	}
	return DecodePath(logged)
}

// IsRelative reports whether a path in the log starts at the table's folder.
func IsRelative(logged string) bool { return !strings.HasPrefix(logged, "/") && schemeOf(logged) == "" }

// Locate returns the name by which the table's store knows a file of the log. It refuses a file in another kind of
// store, so that a log on a server cannot have this machine's files read.
func (l Log) Locate(logged string) (string, error) {
	root, name := l.Dir.Root, canonicalPath(logged)
	if IsRelative(logged) {
		return storage.Join(root, name), nil
	}
	own, scheme := mounts.Scheme(root), schemeOf(logged)
	switch {
	case storeKind(own) == "" && strings.HasPrefix(name, "/"):
		if own != "" {
			name = "file://" + name
		}
		return name, nil
	case scheme == "":
		authority, _, _ := strings.Cut(strings.TrimPrefix(root[len(own)+1:], "//"), "/")
		return own + "://" + authority + name, nil
	case storeKind(own) != "" && storeKind(scheme) == storeKind(own):
		return own + name[len(scheme):], nil
	}
	return "", fault.Unsupported("the Delta table %s has the file %s, which is in another kind of store", root, logged)
}

// storeKind is the same for the schemes of one store, and empty for the local disk.
func storeKind(scheme string) string {
	switch scheme {
	case "s3a", "s3n":
		return "s3"
	case "file":
		return ""
	}
	return scheme
}

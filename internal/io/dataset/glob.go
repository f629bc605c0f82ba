package dataset

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/io/storage"
)

const (
	wildcards       = "*?[{"
	maxAlternatives = 10_000
)

var (
	// ErrNoMatch is the cause of the error for a glob that matches nothing in a folder that exists.
	ErrNoMatch = errors.New("nothing matches")
	// ErrNoRows is the cause of the error for files of text that hold nothing to infer columns from.
	ErrNoRows = errors.New("is empty")
)

func isGlob(name string) bool { return strings.ContainsAny(name, wildcards) }

// glob returns what a pattern matches, and the folder that it names before its first wildcard.
func (l lister) glob(pattern string) (matches []storage.Entry, base string, err error) {
	fixed := strings.LastIndex(pattern[:strings.IndexAny(pattern, wildcards)], "/") + 1
	base = cmp.Or(pattern[:fixed], ".")
	patterns, err := alternatives(pattern[fixed:])
	if err != nil {
		return nil, "", err
	}
	root, exists, err := l.stat(base)
	if err == nil && exists {
		err = l.lookAbove(base)
	}
	if err != nil || !exists {
		return nil, "", err
	}
	for _, one := range patterns {
		found := []storage.Entry{root}
		for part := range strings.SplitSeq(one, "/") {
			if found, err = l.step(found, part); err != nil {
				return nil, "", err
			}
		}
		matches = append(matches, found...)
	}
	return matches, base, nil
}

// step returns what one part of a pattern matches in the folders.
func (l lister) step(folders []storage.Entry, part string) ([]storage.Entry, error) {
	isFolder := func(entry storage.Entry) bool { return entry.IsFolder }
	switch part {
	case "", ".":
		return list.Filter(folders, isFolder), nil
	case "**":
		return l.walk(folders, isFolder)
	}
	// As in a shell, a hidden name is matched only by a pattern that spells its start.
	return l.children(folders, func(name string) bool {
		return (marks.IsData(name) || !marks.IsData(part)) && matches(part, name)
	})
}

// matches takes a pattern that alternatives has checked.
func matches(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matched
}

// alternatives multiplies out the {a,b} in a pattern.
func alternatives(pattern string) (patterns []string, err error) {
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		before, after, isClosed := strings.Cut(next, "}")
		if open := strings.LastIndex(before, "{"); isClosed && open >= 0 {
			for choice := range strings.SplitSeq(before[open+1:], ",") {
				pending = append(pending, before[:open]+choice+after)
			}
		} else if _, err := path.Match(next, ""); err != nil {
			return nil, fault.New("PATH_NOT_FOUND", "%s is neither a name that exists nor a valid glob", pattern)
		} else {
			patterns = append(patterns, next)
		}
		if len(patterns)+len(pending) > maxAlternatives {
			return nil, fault.New("INVALID_OPTIONS", "the glob %s has more than %d alternatives", pattern, maxAlternatives)
		}
	}
	return patterns, nil
}

// keepMatches returns the files whose own names match a pattern.
func keepMatches(files []*file, pattern string) ([]*file, error) {
	patterns, err := alternatives(pattern)
	return list.Filter(files, func(f *file) bool {
		return slices.ContainsFunc(patterns, func(one string) bool { return matches(one, path.Base(f.Name)) })
	}), err
}

package dataset

import (
	"path"
	"regexp"

	"github.com/keel/keel/internal/base/list"
)

// writeInName finds the ID that all files of one of Keel's writes have in their names.
var writeInName = regexp.MustCompile(`^part-\d+-([a-z2-7]{16})(-|_\d+\.)c\d+`)

func writeOf(f *file) string {
	if match := writeInName.FindStringSubmatch(path.Base(f.Name)); match != nil {
		return match[1]
	}
	return ""
}

// wholeWrites makes one consistent listing out of two that each ran during commits, provided that those only added
// files. A write that the first listing saw in part had ended before the second began, so the second has all of it.
// Later writes are left out.
func wholeWrites(first, second []*file) (_ []*file, ok bool) {
	present, begun := map[string]bool{}, map[string]bool{"": true}
	for _, f := range second {
		present[f.Name] = true
	}
	for _, f := range first {
		begun[writeOf(f)] = true
		if !present[f.Name] {
			return nil, false
		}
	}
	return list.Filter(second, func(f *file) bool { return begun[writeOf(f)] }), true
}

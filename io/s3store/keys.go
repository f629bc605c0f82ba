package s3store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/internal/io/marks"
)

// A name is written under the key that it spells. Two other kinds of key are read, listed and removed as well:
//
//	Key                        Name
//	t//a.csv                   t/(no name)/a.csv    No path can hold a folder named "", "." or ".."
//	t/k=so..__0x2f__a.csv      t/k=so../a.csv       Keel's first release escaped "../" and control characters

// standIns has names for the folders that a path would lose when it is cleaned.
var standIns = map[string]string{"": marks.Nameless, ".": ".(dot)", "..": ".(dots)"}

var escaper, unescaper = func() (*strings.Replacer, *strings.Replacer) {
	pairs := []string{"../", "..__0x2f__"}
	for c := range ' ' {
		pairs = append(pairs, string(c), fmt.Sprintf("__%#x__", c))
	}
	reversed := slices.Clone(pairs)
	slices.Reverse(reversed)
	return strings.NewReplacer(pairs...), strings.NewReplacer(reversed...)
}()

// spellings returns the keys under which a name may be stored. For nearly all names, that is the name alone.
func spellings(name string) []string {
	parts := strings.Split(name, "/")
	for i, part := range parts[:len(parts)-1] {
		for folder, standIn := range standIns {
			if part == standIn {
				parts[i] = folder
			}
		}
	}
	key := strings.Join(parts, "/")
	return slices.Compact([]string{name, key, escaper.Replace(key)})
}

// firstPart names the file or folder that the rest of a key, after a folder's prefix, starts with.
func firstPart(rest string) (name string, isFolder bool) {
	name, _, isFolder = strings.Cut(unescaper.Replace(rest), "/")
	if standIn, ok := standIns[name]; ok && isFolder {
		return standIn, true
	}
	return name, isFolder
}

package spelling

import (
	"slices"
	"strings"

	"github.com/keel/keel/types"
)

// IndexOf returns the position of the first name that equals one in whatever case, or -1.
func IndexOf(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// IndexOfField is [IndexOf] for the names of fields.
func IndexOfField(fields []types.Field, name string) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}

// IndexOfBest is [IndexOf], but takes the name in its own case if that is there too.
func IndexOfBest(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return IndexOf(names, name)
}

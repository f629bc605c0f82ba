package spelling

import (
	"slices"
	"strings"

	"github.com/keel/keel/types"
)

// IndexOf returns the position of a name, or else of the first that equals it in another case, or -1.
func IndexOf(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// IndexOfField is [IndexOf] for the names of fields.
func IndexOfField(fields []types.Field, name string) int {
	if i := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}

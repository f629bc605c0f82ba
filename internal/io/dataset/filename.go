package dataset

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/types"
)

// WithFileNames returns the dataset with one more column, the URL of each row's file.
func (d *Dataset) WithFileNames() exec.Dataset {
	named := *d
	named.schema = append(slices.Clip(d.schema), types.Field{Name: "input_file_name()", Type: types.String})
	named.partitionFields = append(slices.Clip(d.partitionFields), len(d.schema))
	named.files = list.Map(d.files, func(f *file) *file {
		values := append(slices.Clip(f.values), types.TextValue(urlOf(f.Name)))
		return &file{Entry: f.Entry, store: f.store, base: f.base, values: values, elsewhere: f.elsewhere, room: f.room}
	})
	return &named
}

func urlOf(name string) string {
	if strings.Contains(name, "://") {
		return name
	}
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(name)}).String()
}

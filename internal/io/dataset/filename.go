package dataset

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/types"
)

// FileNameField is the column that [Dataset.WithFileNames] adds.
var FileNameField = types.Field{Name: "input_file_name()", Type: types.String}

// WithFileNames returns the dataset with one more column, the URL of each row's file.
func (d *Dataset) WithFileNames() exec.Dataset {
	return d.WithConstant(FileNameField, func(i int) types.Value { return types.TextValue(URLOf(d.files[i].Name)) })
}

// WithConstant returns the dataset with one more column, which has one value in each file.
func (d *Dataset) WithConstant(field types.Field, valueOf func(file int) types.Value) *Dataset {
	wider := *d
	wider.schema = append(slices.Clip(d.schema), field)
	wider.partitionFields = append(slices.Clip(d.partitionFields), len(d.schema))
	wider.files = make([]*file, len(d.files))
	for i, f := range d.files {
		values := append(slices.Clip(f.values), valueOf(i))
		wider.files[i] = &file{
			Entry: f.Entry, store: f.store, base: f.base, values: values, places: f.places, room: f.room,
		}
	}
	return &wider
}

// WithRowNumbers returns the dataset with one more column, a bigint that counts the rows of each file from 0. The
// format's pieces must be ranges of rows, or whole files.
func (d *Dataset) WithRowNumbers(name string) *Dataset {
	wider := d.WithConstant(types.Field{Name: name, Type: types.Long}, func(int) types.Value { return types.Value{} })
	wider.counting = []int{len(d.schema)}
	return wider
}

// URLOf spells the name of a file as input_file_name does.
func URLOf(name string) string {
	if strings.Contains(name, "://") {
		return name
	}
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(name)}).String()
}

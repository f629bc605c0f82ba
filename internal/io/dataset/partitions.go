package dataset

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/types"
)

// takePartitions makes the last columns those of the partitions, whose values are known.
func (d *Dataset) takePartitions(spec Spec) error {
	columns := len(spec.Partitions[0].Values)
	if len(spec.Paths)+len(spec.Files) > 0 || columns > len(d.schema) ||
		slices.ContainsFunc(spec.Partitions, func(p Partition) bool { return len(p.Values) != columns }) {
		return fault.New("INVALID_OPTIONS",
			"partitions need values for the same last columns of a schema, and no paths beside them")
	}
	for field := len(d.schema) - columns; field < len(d.schema); field++ {
		d.partitionFields = append(d.partitionFields, field)
	}
	return nil
}

// findPartitions gives each file the values that its folders name, and the schema their columns. A column that the
// schema already has keeps its place and type. A declared schema gains none.
func (d *Dataset) findPartitions(job *exec.Job, declared bool, hints, recorded types.Schema) error {
	names, err := d.readFolders()
	if err != nil {
		return err
	}
	for _, name := range names {
		column := len(d.partitionFields)
		field := spelling.IndexOfField(d.schema, name)
		if field >= 0 && !job.Settings.SameName(d.schema[field].Name, name) {
			return errOtherCase(d.schema[field].Name, name, "the folders of "+d.name)
		}
		if field < 0 && declared {
			for _, f := range d.files {
				f.values = slices.Delete(f.values, column, column+1)
			}
			continue
		}
		if field < 0 {
			field = len(d.schema)
			d.schema = append(d.schema, types.Field{Name: name})
		}
		if hinted := marks.TypesOf(name, hints); len(hinted) > 0 && !declared {
			d.schema[field].Type = hinted[0]
		} else if d.schema[field].Type.Kind == types.KindVoid && !declared {
			d.schema[field].Type = marks.PartitionType(d.distinctTexts(column), marks.TypesOf(name, recorded), job.Settings.Zone)
		}
		d.partitionFields = append(d.partitionFields, field)
		if err := d.parseValues(job, column, d.schema[field]); err != nil {
			return err
		}
	}
	return nil
}

// readFolders sets each file's values to text, and returns the names of their columns.
func (d *Dataset) readFolders() (first []string, err error) {
	for i, f := range d.files {
		var names []string
		if rest, ok := f.below(f.base); ok && f.base != "" {
			for folder := range strings.SplitSeq(path.Dir(rest), "/") {
				name, value, ok := hive.ParseFolder(folder)
				if !ok {
					continue
				}
				if slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }) {
					return nil, fault.New("COLUMN_ALREADY_EXISTS", "two folders above %s name the column `%s`", f.Name, name)
				}
				names = append(names, name)
				f.values = append(f.values, value)
			}
		}
		if i == 0 {
			first = names
		} else if !slices.EqualFunc(first, names, strings.EqualFold) {
			return nil, fault.New("CONFLICTING_PARTITION_COLUMN_NAMES",
				"%s is partitioned by [%s], but %s by [%s]. Read them apart, or pick some with a glob",
				d.files[0].Name, list.Join(first), f.Name, list.Join(names))
		}
	}
	return first, nil
}

func (d *Dataset) distinctTexts(column int) []string {
	texts := map[string]bool{}
	for _, f := range d.files {
		if value := f.values[column]; value.Valid {
			texts[value.Text] = true
		}
	}
	return slices.Collect(maps.Keys(texts))
}

func (d *Dataset) parseValues(job *exec.Job, column int, field types.Field) error {
	for _, f := range d.files {
		text, ok := f.values[column], true
		if text.Valid {
			f.values[column], ok = hive.ParseValue(text.Text, field.Type, job.Settings.Zone)
		}
		if !ok {
			return fault.New("INVALID_PARTITION_VALUE", "a folder above %s gives the %s column `%s` the value %q",
				f.Name, field.Type, field.Name, text.Text)
		}
	}
	return nil
}

package dataset

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Profiler is a [Format] whose metadata tells of the values.
type Profiler interface {
	// Profile describes each of the columns in some parts of a file, such as its row groups. It is nil if it cannot.
	Profile(file File, columns types.Schema) [][]plan.Profile
}

// profiledFiles is how many files stand for all.
const profiledFiles = 8

// Profile implements [exec.Profiler].
func (d *Dataset) Profile(job *exec.Job, fields []int) []plan.Profile {
	var parts [][][]plan.Profile // by file, by field
	if format, ok := d.format.(Profiler); ok {
		// A file that cannot be read fails the scan, which says why.
		parts, _ = eachFile(job, list.Spread(d.files, profiledFiles), func(f File) ([][]plan.Profile, error) {
			return format.Profile(f, list.Pick(d.schema, fields)), nil
		})
	}
	profiles := make([]plan.Profile, len(fields))
	for i, field := range fields {
		if position := slices.Index(d.partitionFields, field); position >= 0 {
			values := list.Map(d.files, func(f *file) types.Value { return f.values[position] })
			profiles[i] = ProfileOf(values, d.schema[field].Type)
			continue
		}
		var all []plan.Profile
		for _, file := range parts {
			if file != nil {
				all = append(all, file[i]...)
			}
		}
		profiles[i] = mergeProfiles(all)
	}
	return profiles
}

// ProfileOf describes the values that partitions give a column.
func ProfileOf(values []types.Value, t types.Type) plan.Profile {
	type key struct {
		number int64
		text   string
	}
	seen := map[key]bool{}
	var parts []plan.Profile
	for _, value := range values {
		if k := (key{value.Low, value.Text}); value.Valid && !seen[k] {
			seen[k] = true
			number := float64(value.Low)
			parts = append(parts, plan.Profile{Least: number, Most: number, HasRange: t.IsIntegral() || t.IsDatetime()})
		}
	}
	profile := mergeProfiles(parts)
	profile.Distinct = float64(len(seen))
	return profile
}

// mergeProfiles takes the parts for samples of the same values, but one that spans a share of the range for that share.
func mergeProfiles(parts []plan.Profile) (all plan.Profile) {
	for _, part := range parts {
		switch {
		case part.HasRange && all.HasRange:
			all.Least, all.Most = min(all.Least, part.Least), max(all.Most, part.Most)
		case part.HasRange:
			all.Least, all.Most, all.HasRange = part.Least, part.Most, true
		}
	}
	for _, part := range parts {
		if part.HasRange {
			part.Distinct *= (all.Most - all.Least + 1) / (part.Most - part.Least + 1)
		}
		all.Distinct = max(all.Distinct, part.Distinct)
	}
	return all
}

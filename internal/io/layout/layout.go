// Package layout records by which rule a write divided its rows among files, such as 8 buckets by the hash of id, or
// a folder for each id % 4. A join of two datasets that follow one rule needs no exchange.
package layout

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

const (
	// FilePrefix starts the name of a side file, of which each write adds its own at the top of its target. It has no
	// extension, so that no glob takes it for data.
	FilePrefix = "_keel-layout-"

	version = 1
)

// Record is the content of a side file.
type Record struct {
	Version int    `json:"version"`
	Rules   []Rule `json:"rules"`
	Files   []File `json:"files"`
	// Replaces is set if the write removed what the folders of its files held.
	Replaces bool `json:"replaces,omitempty"`
}

// File is a data file that a record covers.
type File struct {
	// Name is relative to the side file.
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	// Groups holds, for each rule, the value that it gives all rows of the file.
	Groups []string `json:"groups"`
}

// Encode returns the record as a side file.
func (r Record) Encode() ([]byte, error) {
	r.Version = version
	return json.Marshal(r)
}

// Decode reads a side file.
func Decode(content []byte) (r Record, err error) {
	switch err := json.Unmarshal(content, &r); {
	case r.Version > version:
		return r, fmt.Errorf("it is of version %d, and this release knows version %d", r.Version, version)
	case err != nil:
		return r, fmt.Errorf("it is damaged: %w", err)
	case r.Version < 1 || slices.ContainsFunc(r.Files, func(f File) bool { return len(f.Groups) != len(r.Rules) }):
		return r, fmt.Errorf("it is damaged")
	}
	return r, nil
}

// Grouping is the group of each file of a folder, under one rule.
type Grouping struct {
	Rule
	Groups []string
}

// Match returns the groupings of a folder's files by the rules that all of its records have. The error says how the
// folder differs from the records.
func Match(records []Record, files []File) (groupings []Grouping, _ error) {
	type entry struct{ record, file int }
	listed, replaced := map[string]entry{}, map[string]int{}
	for r, record := range records {
		for f, file := range record.Files {
			listed[file.Name] = entry{r, f}
		}
	}
	entries := make([]entry, len(files))
	for i, file := range files {
		name := strings.ToValidUTF8(file.Name, "\uFFFD")
		e, ok := listed[name]
		if !ok {
			return nil, fmt.Errorf("%s was added", file.Name)
		} else if records[e.record].Files[e.file].Bytes != file.Bytes {
			return nil, fmt.Errorf("%s has changed", file.Name)
		}
		delete(listed, name)
		entries[i] = e
		if records[e.record].Replaces {
			replaced[path.Dir(name)] = e.record
		}
	}
	for r, record := range records {
		for _, file := range record.Files {
			_, missing := listed[file.Name]
			if by, ok := replaced[path.Dir(file.Name)]; missing && (!ok || by == r) {
				return nil, fmt.Errorf("%s is gone", file.Name)
			}
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	for _, rule := range records[entries[0].record].Rules {
		columns := list.Map(records, func(r Record) int { return slices.IndexFunc(r.Rules, rule.equal) })
		if !slices.ContainsFunc(entries, func(e entry) bool { return columns[e.record] < 0 }) {
			groupings = append(groupings, Grouping{rule, list.Map(entries, func(e entry) string {
				return records[e.record].Files[e.file].Groups[columns[e.record]]
			})})
		}
	}
	if len(groupings) == 0 {
		return nil, fmt.Errorf("its files were written by different rules")
	}
	return groupings, nil
}

// Dataset is a dataset that may have layouts.
type Dataset interface {
	// Layouts returns those that hold for its files as they are. It warns of any that no longer do.
	Layouts(job *exec.Job) []Layout
}

// Layout is a rule that the files of a dataset follow.
type Layout struct {
	Rule
	// Fields gives the position of each of the rule's columns in the dataset's schema.
	Fields []int
	// Groups are the rule's values, each once and in order.
	Groups []string
	// Regroup returns the dataset with a partition for each of the groups, which are in order and include its own.
	Regroup func(groups []string) exec.Dataset
}

// Ranged is a dataset whose files hold disjoint ranges of some columns.
type Ranged interface {
	// Align returns the dataset and another with partitions that match one for one, and says by what. It reports false
	// unless the other's ranges are of columns that isKey pairs with its own, and are cut at much the same places.
	Align(job *exec.Job, other plan.Dataset, isKey func(own, other int) bool) (both [2]plan.Dataset, by string, ok bool)
	// SortedBy returns the fields by which all rows of a scan ascend, with nulls first.
	SortedBy() []int
}

package dataset

import (
	"slices"
	"strconv"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/types"
)

// Describer is a [Format] whose files each state their columns.
type Describer interface {
	// Schema returns the columns of a file.
	Schema(file File, options map[string]string) (types.Schema, error)
}

// Surveyor is a [Format] that finds the columns of all files together, from their values.
type Surveyor interface {
	// Survey returns the columns, and findings that come back in each [Request].
	Survey(survey Survey) (columns types.Schema, findings []byte, err error)
}

// Survey is what a [Surveyor] is given.
type Survey struct {
	Job     *exec.Job
	Options map[string]string
	// Declared is nil, or the columns that the user says the files have. Hints are the types of only some.
	Declared, Hints types.Schema
	// Files and Bytes measure the dataset.
	Files int
	Bytes int64

	files []*file
}

// filesAtOnce bounds how many files' results are held before they are merged. Each may list thousands of columns.
func filesAtOnce(job *exec.Job) int {
	const fewest, most, budgetEach = 16, 256, 8 << 20
	return int(min(max(job.Budget()/budgetEach, fewest), most))
}

// Examine calls look on many files at once, and then merge on each result, in the order of the files.
func Examine[T any](s Survey, look func(File) (T, error), merge func(name string, result T) error) error {
	for some := range slices.Chunk(s.files, filesAtOnce(s.Job)) {
		results, err := eachFile(s.Job, some, look)
		if err != nil {
			return err
		}
		for i, result := range results {
			if err := merge(some[i].Name, result); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey returns the columns of the files.
func (d *Dataset) survey(job *exec.Job, declared, hints types.Schema) (columns types.Schema, err error) {
	s := Survey{Job: job, Options: d.options, Declared: declared, Hints: hints, files: d.files}
	if text, ok := d.options["mergeschema"]; ok {
		all, err := strconv.ParseBool(text)
		if err != nil {
			return nil, fault.New("INVALID_OPTIONS", "the option mergeSchema is true or false, and not %q", text)
		}
		if !all {
			s.files = s.files[:min(len(s.files), 1)]
		}
	}
	for _, f := range s.files {
		s.Files++
		s.Bytes += f.Size
	}
	if checker, ok := d.format.(OptionChecker); ok {
		if err := checker.CheckOptions(d.options); err != nil {
			return nil, err
		}
	}
	switch format := d.format.(type) {
	case Surveyor:
		columns, d.findings, err = format.Survey(s)
		return columns, err
	case Describer:
		if declared != nil {
			return declared, nil
		}
		var merger evolve.Merger
		err = Examine(s, func(f File) (types.Schema, error) { return format.Schema(f, d.options) }, merger.Add)
		return merger.Schema(), err
	}
	if declared == nil {
		return nil, fault.New("UNABLE_TO_INFER_SCHEMA", "the format %s needs a schema", d.formatName)
	}
	return declared, nil
}

// stored returns the columns that do not come from the names of folders.
func (d *Dataset) stored() types.Schema {
	columns := types.Schema{}
	for i, field := range d.schema {
		if !slices.Contains(d.partitionFields, i) {
			columns = append(columns, field)
		}
	}
	return columns
}

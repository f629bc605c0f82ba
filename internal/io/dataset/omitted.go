package dataset

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// OmittedColumn tells a value that is null from one that was left out. It has the names of the columns that a row's
// file or record lacks, in whole or in part, each followed by OmittedEnd. It is null where there are none.
const OmittedColumn = "omitted columns()"

// OmittedEnd is a character that no name has.
const OmittedEnd = "\x00"

// RecordOmitter is a [Format] in which each record names its own columns. Its readers fill [OmittedColumn].
type RecordOmitter interface {
	// WithOmitted returns a survey's findings with that column added.
	WithOmitted(findings []byte) ([]byte, error)
}

// FileOmitter is a [Surveyor] in which each file names its own columns.
type FileOmitter interface {
	// Held returns those of the surveyed columns that a file has.
	Held(job *exec.Job, file File, request *Request) (types.Schema, error)
}

// WithOmitted implements [lineage.Omitting].
func (d *Dataset) WithOmitted(job *exec.Job) (_ exec.Dataset, end string, err error) {
	field := types.Field{Name: OmittedColumn, Type: types.String}
	if format, ok := d.format.(RecordOmitter); ok {
		wider := *d
		wider.schema = append(slices.Clip(d.schema), field)
		if wider.findings, err = format.WithOmitted(d.findings); err != nil {
			return nil, "", err
		}
		return &wider, OmittedEnd, nil
	}
	stored := d.stored()
	omitted, err := eachFile(job, d.files, func(f File) (_ types.Value, err error) {
		held := stored
		switch format := d.format.(type) {
		case FileOmitter:
			held, err = format.Held(job, f, &Request{Options: d.options, Findings: d.findings})
		case Describer:
			held, err = format.Schema(f, d.options)
		}
		var names strings.Builder
		for _, name := range lacking(stored, held) {
			names.WriteString(name + OmittedEnd)
		}
		return types.Value{Valid: names.Len() > 0, Text: names.String()}, err
	})
	if err != nil || !slices.ContainsFunc(omitted, func(names types.Value) bool { return names.Valid }) {
		return nil, "", err
	}
	return d.WithConstant(field, func(i int) types.Value { return omitted[i] }), OmittedEnd, nil
}

// Lacks returns the first of some columns that a file does not have, or "". Where files do not state their columns,
// any may be lacking.
func (d *Dataset) Lacks(job *exec.Job, names []string) (string, error) {
	if len(names) == 0 || len(d.files) == 0 {
		return "", nil
	}
	format, ok := d.format.(Describer)
	if !ok {
		return names[0], nil
	}
	schemas, err := eachFile(job, d.files, func(f File) (types.Schema, error) { return format.Schema(f, d.options) })
	for _, name := range names {
		if slices.ContainsFunc(schemas, func(held types.Schema) bool { return spelling.IndexOfField(held, name) < 0 }) {
			return name, err
		}
	}
	return "", err
}

// lacking returns the names of the wanted fields that are not held, or are structs that are held in part.
func lacking(wanted, held []types.Field) (names []string) {
	for i, at := range spelling.MatchFields(wanted, held) {
		isStruct := at >= 0 && wanted[i].Type.Kind == types.KindStruct && held[at].Type.Kind == types.KindStruct
		if at < 0 || isStruct && lacking(wanted[i].Type.Fields, held[at].Type.Fields) != nil {
			names = append(names, wanted[i].Name)
		}
	}
	return names
}

// Respeller is a [Surveyor] whose inferred types may not give back the text that a value was read from.
type Respeller interface {
	Respelled(findings []byte) (columns []string)
}

// IsRespelled implements [lineage.Inferred].
func (d *Dataset) IsRespelled(field int) bool {
	format, ok := d.format.(Respeller)
	return ok && slices.Contains(format.Respelled(d.findings), d.schema[field].Name)
}

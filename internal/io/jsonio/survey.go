package jsonio

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/types"
)

// Survey implements [dataset.Surveyor].
func (Reader) Survey(survey dataset.Survey) (types.Schema, []byte, error) {
	set := option.NewSet(survey.Options)
	options, err := newReadOptions(set, survey.Job.Settings.Semantics)
	if err != nil {
		return nil, nil, err
	}
	set.Fail(options.rules.CheckDeclared(survey.Declared))
	if err := set.Finish(option.ReadingJSON); err != nil {
		return nil, nil, err
	}
	if survey.Declared != nil {
		const usualMember = 20
		return cells.Declared(survey.Declared, usualMember).Encode(survey)
	}
	var all sample
	lastName := ""
	err = dataset.Examine(survey, func(file dataset.File) (*sample, error) { return options.look(survey, file) },
		func(name string, found *sample) error {
			all.guess.Merge(&found.guess)
			all.rows += found.rows
			all.bytes += found.bytes
			lastName = name
			return nil
		})
	if err != nil {
		return nil, nil, err
	}
	f := cells.Findings{Columns: all.guess.Fields(options.choices), LineBytes: all.bytes / max(all.rows, 1)}
	if len(f.Columns) == 0 {
		return nil, nil, fault.New("UNABLE_TO_INFER_SCHEMA", "%s %w: it has no JSON object with a field",
			lastName, dataset.ErrNoRows)
	}
	for range f.Columns {
		f.Styles = append(f.Styles, cells.Style{Inferred: true})
	}
	f.Hint(survey.Hints)
	return f.Encode(survey)
}

// sample is the [visitor] that infers types.
type sample struct {
	guess       cells.JSONGuess
	rows, bytes int64
}

func (o *readOptions) look(survey dataset.Survey, file dataset.File) (*sample, error) {
	text, err := textfile.Open(survey.Job, file, o.encoding)
	if err != nil {
		return nil, err
	}
	found := &sample{}
	rows := records{visitor: found, mode: o.rules.Mode}
	if rows.isDocument, err = o.isDocument(text); err != nil {
		return nil, err
	}
	find := textfile.AfterLine
	if rows.isDocument {
		find = nil
	}
	_, err = text.Sample(0, textfile.SampleBudget(survey, o.inferAll), find, rows.parse)
	return found, err
}

func (s *sample) row(j *cells.JSON) error {
	// A row that is cut short or broken must leave no trace in the types.
	ahead := *j
	if err := ahead.Skip(); err != nil {
		return err
	}
	s.rows++
	s.bytes += int64(ahead.At - j.At)
	return s.guess.Add(j)
}

func (*sample) drop()           {}
func (*sample) blank(int) error { return nil }

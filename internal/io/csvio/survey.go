package csvio

import (
	"fmt"
	"slices"
	"sync"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/spelling"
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
	if err := set.Finish(option.ReadingCSV); err != nil {
		return nil, nil, err
	}
	if survey.Declared != nil {
		const usualCell = 10
		return cells.Declared(survey.Declared, usualCell).Encode(survey)
	}
	settled, err := options.settle(survey)
	if err != nil {
		return nil, nil, err
	}
	if options, err = newReadOptions(withSettled(survey.Options, settled), survey.Job.Settings.Semantics); err != nil {
		return nil, nil, err
	}
	s := &surveyor{Survey: survey, options: options, remarked: map[string]bool{}}
	if err := dataset.Examine(survey, s.look, s.merge); err != nil {
		return nil, nil, err
	}
	if len(s.all.columns) == 0 {
		return nil, nil, fault.New("UNABLE_TO_INFER_SCHEMA", "%s %w", s.firstName, dataset.ErrNoRows)
	}
	findings := s.decide()
	findings.Settled = settled
	return findings.Encode(survey)
}

type surveyor struct {
	dataset.Survey
	options   *readOptions
	all       sample
	firstName string
	// remarked holds the remarks that have been made of some file, and need not be of the next.
	remarked map[string]bool
}

// sample is what was seen of some files.
type sample struct {
	columns     types.Schema
	guesses     []cells.Guess
	rows, bytes int64
	separator   string
	remarks     []string
}

func (s *surveyor) look(file dataset.File) (*sample, error) {
	text, err := textfile.Open(s.Job, file, s.options.encoding)
	if err != nil {
		return nil, err
	}
	l, err := s.options.layoutOf(text, nil)
	if err != nil {
		return nil, err
	}
	found := &sample{columns: l.columns(), guesses: make([]cells.Guess, l.width), separator: l.separator}
	budget := textfile.SampleBudget(s.Survey, s.options.rules.InfersFromAll(s.options.inferred))
	if s.options.inferred == "false" {
		budget = 0
	}
	rows := newRecords(s.options, l)
	var arena memory.Arena
	var bounds []int32
	_, err = text.Sample(l.first, budget, s.options.finder(l), func(block textfile.Block) (_ int, err error) {
		for rows.reset(block); ; found.rows++ {
			var start int
			if bounds, start, err = rows.next(bounds[:0]); len(bounds) == 0 || err != nil {
				found.bytes += int64(rows.at)
				return rows.at, rows.unfinished(err)
			}
			arena.Reset()
			for i := range found.guesses {
				if text, isNull := rows.cell(bounds, i, &arena); !isNull {
					found.guesses[i].Add(text, block.Offset+int64(start), &s.options.rules)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for n := l.width; n > 1 && l.header != nil && l.header[n-1] == "" && found.guesses[n-1].IsEmpty(); n-- {
		found.columns, found.guesses = found.columns[:n-1], found.guesses[:n-1]
	}
	found.locate(text)
	found.remark(l, s.options)
	return found, nil
}

// locate finds the lines of values near the start of a file. Counting those of others would cost a reading of it all.
func (s *sample) locate(text textfile.Text) {
	const near = 8 << 20
	places := map[int64]func() string{}
	for i := range s.guesses {
		s.guesses[i].Locate(func(offset int64) string {
			if offset > near {
				return fmt.Sprintf("in the row at byte %d of %s", offset, text.File.Name)
			}
			if places[offset] == nil {
				places[offset] = sync.OnceValue(func() string {
					return fmt.Sprintf("line %d of %s", text.Line(offset), text.File.Name)
				})
			}
			return places[offset]()
		})
	}
}

func (s *sample) remark(l *layout, options *readOptions) {
	if l.titles > 0 {
		s.remarks = append(s.remarks, "has "+list.Count(l.titles, "row")+" above its header, which Keel leaves out. "+
			"The option skipRows says how many lines come before the header")
	}
	if l.header == nil && options.header == "" && l.width > 0 {
		s.remarks = append(s.remarks, "seems to have no header, so its columns are named _c0 and so on. "+
			"The option header says whether it has one")
	}
}

func (s *surveyor) merge(name string, found *sample) error {
	if s.firstName == "" {
		s.firstName, s.all.separator = name, found.separator
	} else if found.separator != s.all.separator && len(found.columns) > 1 {
		s.all.separator = "," // which suggests no decimal mark
	}
	for _, remark := range found.remarks {
		if !s.remarked[remark] {
			s.remarked[remark] = true
			s.Job.Warn(name + " " + remark)
		}
	}
	s.all.rows += found.rows
	s.all.bytes += found.bytes
	for i, at := range spelling.MatchFields(found.columns, s.all.columns) {
		if at >= 0 {
			s.all.guesses[at].Merge(&found.guesses[i])
		} else {
			s.all.columns = append(s.all.columns, found.columns[i])
			s.all.guesses = append(s.all.guesses, found.guesses[i])
		}
	}
	if len(s.all.columns) > maxColumns {
		return fault.New("UNABLE_TO_INFER_SCHEMA",
			"the files up to %s have more than %d columns between them, which is the limit", name, maxColumns)
	}
	return nil
}

func (s *surveyor) decide() cells.Findings {
	f := cells.Findings{
		Columns:   s.all.columns,
		Styles:    make([]cells.Style, len(s.all.columns)),
		LineBytes: s.all.bytes / max(s.all.rows, 1),
	}
	custom := cells.Custom{Separator: s.all.separator}
	for i := range s.all.guesses {
		custom.Add(&s.all.guesses[i])
	}
	hinted := spelling.MatchFields(s.Hints, f.Columns)
	for i := range f.Columns {
		column, remark := &f.Columns[i], ""
		if at := slices.Index(hinted, i); at >= 0 {
			column.Type = s.Hints[at].Type
			f.Styles[i] = s.all.guesses[i].StyleFor(column.Type, &s.options.rules, custom)
		} else if s.options.inferred == "false" {
			column.Type = types.String
		} else if column.Type, f.Styles[i], remark = s.all.guesses[i].Decide(&s.options.rules, custom); remark != "" {
			s.Job.Warn(fmt.Sprintf("column `%s` is read as text, since %s", column.Name, remark))
		}
	}
	return f
}

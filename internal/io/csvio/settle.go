package csvio

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/types"
)

// This file decides what one file cannot show alone. A part that begins "ann,oslo" may have a header or not, but if
// another part of its job begins "cy,bern", neither has.

// origin is what a file's name shows of its writer.
type origin struct {
	// byProgram is set for the parts that Keel, Spark and Hadoop write, which have no titles, totals or stray rows.
	byProgram bool
	// bySpark and byHadoop are set for parts that have no header by default. Spark's also escape with backslashes.
	bySpark, byHadoop bool
	// job is shared by the parts that were written together, or is empty.
	job string
}

var (
	partOfJob = lazy.Regexp(`^part-\d+-(.{12,}?)(?:_\d+)?[-.]c\d{3,}(\.|$)`)
	sparksJob = lazy.Regexp(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	anyPart   = lazy.Regexp(`^part-([mr]-)?\d{5,}[-.]`)
	// Hive numbers its files from 000000_0, and no date starts with two zeros.
	hadoopPart = lazy.Regexp(`^(part-([mr]-)?\d{5}|00\d{4}_\d{1,2}(_copy_\d+)?)(\.|$)`)
)

func originOf(name string) origin {
	name = path.Base(name)
	o := origin{byHadoop: hadoopPart().MatchString(name)}
	if o.byProgram = o.byHadoop || anyPart().MatchString(name); !o.byProgram {
		return o
	}
	o.job = sparksJob().FindString(name)
	o.bySpark = o.job != ""
	if match := partOfJob().FindStringSubmatch(name); match != nil && !o.bySpark {
		o.job = match[1]
	}
	return o
}

// start is the layout of a file that has cells.
type start struct {
	*layout
	name string
}

func (s start) key() string { return strings.ToLower(strings.Join(s.top, "\x00")) }

// names returns the different cells of the first row that are not blank, in their order and in lower case.
func (s start) names() (names []string) {
	seen := map[string]bool{"": true}
	for _, name := range list.Map(s.top, strings.ToLower) {
		if !seen[name] {
			names = append(names, name)
			seen[name] = true
		}
	}
	if names == nil {
		return []string{""}
	}
	return names
}

// settle returns the options that the files decide between them, and refuses files that leave them in doubt.
func (o *readOptions) settle(survey dataset.Survey) (map[string]string, error) {
	settled := map[string]string{}
	starts, err := o.startsOf(survey)
	if err != nil {
		return nil, err
	}
	if odd := differInSeparator(starts); odd != nil {
		with := *o
		if with.separator, err = sharedSeparator(starts, odd); err != nil {
			return nil, err
		}
		if starts, err = with.startsOf(survey); err != nil {
			return nil, err
		}
		settled["sep"] = with.separator
	}
	if o.escape == 0 && allUseBackslashes(starts) {
		settled["escape"] = `\`
	}
	if o.header != "" {
		return settled, nil
	}
	header, err := settleHeader(starts, survey)
	if header != "" {
		settled["header"] = header
	}
	return settled, err
}

func (o *readOptions) startsOf(survey dataset.Survey) (starts []start, _ error) {
	look := func(file dataset.File) (*layout, error) {
		text, err := textfile.Open(survey.Job, file, o.encoding)
		if err != nil {
			return nil, err
		}
		return o.layoutOf(text, nil)
	}
	err := dataset.Examine(survey, look, func(name string, l *layout) error {
		if l.top != nil {
			starts = append(starts, start{l, name})
		}
		return nil
	})
	return starts, err
}

// differInSeparator returns two parts of one job that seem to have different separators, or nil.
func differInSeparator(starts []start) []start {
	ofJob := map[string]start{}
	for _, s := range starts {
		if other, ok := ofJob[s.job]; ok && s.job != "" && other.separator != s.separator {
			return []start{other, s}
		}
		ofJob[s.job] = s
	}
	return nil
}

// sharedSeparator returns the one separator that gives the rows of all the files the same width.
func sharedSeparator(starts, odd []start) (string, error) {
	var shared []string
	for separator, width := range odd[0].widths {
		isPossible := width > 1 || separator == ","
		if isPossible && !slices.ContainsFunc(starts, func(s start) bool { return s.widths[separator] != width }) {
			shared = append(shared, separator)
		}
	}
	if len(shared) != 1 {
		return "", fault.New("AMBIGUOUS_VALUE",
			"%s seems to have the separator %q, and %s, of the same job, %q. Say which with the option sep",
			odd[0].name, odd[0].separator, odd[1].name, odd[1].separator)
	}
	return shared[0], nil
}

// allUseBackslashes reports whether the files are Spark's, and those that show how they escape a quote agree on its
// default.
func allUseBackslashes(starts []start) (shown bool) {
	for _, s := range starts {
		if !s.bySpark || s.showsEscape && s.escape != '\\' {
			return false
		}
		shown = shown || s.showsEscape
	}
	return shown
}

// verdict is what all the files show of one's first row.
type verdict uint8

const (
	isRow verdict = iota
	isUnsure
	// isAssumed is a header that the user is told of.
	isAssumed
	isHeader
)

// tops holds what the first rows of the files have in common.
type tops struct {
	hints types.Schema
	// repeats counts the files that begin with each row, having those whose first row has each name, and leading those
	// in which it comes first.
	repeats, having, leading map[string]int
	// headless has the jobs whose parts begin differently.
	headless map[string]bool
	files    int
}

func newTops(starts []start, hints types.Schema) *tops {
	t := &tops{hints, map[string]int{}, map[string]int{}, map[string]int{}, map[string]bool{}, len(starts)}
	ofJob := map[string]string{}
	for _, s := range starts {
		key := s.key()
		if other, ok := ofJob[s.job]; ok && s.job != "" && other != key {
			t.headless[s.job] = true
		}
		ofJob[s.job] = key
		t.repeats[key]++
		t.leading[s.names()[0]]++
		for _, name := range s.names() {
			t.having[name]++
		}
	}
	return t
}

func (t *tops) judge(s start) verdict {
	isRepeated := t.repeats[s.key()] > 1
	switch {
	case t.headless[s.job]:
		return isRow
	case s.evidence == certain || namesMost(s.names(), t.hints):
		return isHeader
	case s.evidence == data:
		return isRow
	case s.bySpark || s.byHadoop:
		// They have no header by default, and may begin with the same row by chance.
		if isRepeated && !s.recurs {
			return isAssumed
		}
	case isRepeated || s.job != "":
		return isHeader
	case s.evidence == mixed:
	case t.files == 1 || t.isRelated(s):
		if s.evidence == likely {
			return isAssumed
		}
		return isHeader
	}
	return isUnsure
}

// isRelated reports whether a file shares a first name with another, as headers do after columns were added or changed.
func (t *tops) isRelated(s start) bool {
	names := s.names()
	leads := func(name string) bool { return t.leading[name] > 0 }
	return !s.recurs && (t.having[names[0]] > 1 || slices.ContainsFunc(names[1:], leads))
}

// settleHeader returns the option header, or "" if each file alone is read right.
func settleHeader(starts []start, survey dataset.Survey) (string, error) {
	t := newTops(starts, survey.Hints)
	found := map[verdict]start{}
	overruled := ""
	for _, s := range slices.Backward(starts) {
		v := t.judge(s)
		found[v] = s
		if v == isHeader && s.header == nil {
			overruled = "true"
		}
	}
	with, without := cmp.Or(found[isHeader], found[isAssumed]), found[isRow]
	unsure, assumed := found[isUnsure], found[isAssumed]
	switch {
	case with.layout != nil && without.layout != nil:
		return "", fault.New("AMBIGUOUS_VALUE", "%s seems to have a header, and %s begins with %s, which seems to be a row. "+
			"Say whether all the files have one with the option header", with.name, without.name, quoteRow(without.top))
	case len(t.headless) > 0:
		return "false", nil
	case unsure.layout != nil:
		return "", fault.New("AMBIGUOUS_VALUE", "%s begins with %s, which may be its header or its first row. "+
			"Say which with the option header, true or false", unsure.name, quoteRow(unsure.top))
	case assumed.layout != nil:
		survey.Job.Warn(fmt.Sprintf(
			"%s begins with %s, which Keel takes for its header. If it is a row, set the option header to false",
			assumed.name, quoteRow(assumed.top)))
	}
	return overruled, nil
}

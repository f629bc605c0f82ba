package csvio

import (
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/lazy"
	"github.com/keel/keel/internal/list"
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
	partOfJob  = lazy.Regexp(`^part-\d+-(.{12,})[-.]c\d{3,}(\.|$)`)
	sparksJob  = lazy.Regexp(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	hadoopPart = lazy.Regexp(`^(part-([mr]-)?\d{5}|\d{6}_\d+)(\.|$)`)
)

func originOf(name string) origin {
	name = path.Base(name)
	o := origin{byHadoop: hadoopPart().MatchString(name)}
	if o.byProgram = o.byHadoop || strings.HasPrefix(name, "part-"); !o.byProgram {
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

// settle returns the options that the files decide between them, and refuses files that leave the header in doubt.
func (o *readOptions) settle(survey dataset.Survey) (map[string]string, error) {
	var starts []start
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
	settled := map[string]string{}
	if o.escape == 0 && allUseBackslashes(starts) {
		settled["escape"] = `\`
	}
	if o.header != "" || err != nil {
		return settled, err
	}
	none, err := haveNoHeader(starts)
	if none {
		settled["header"] = "false"
	}
	return settled, err
}

// allUseBackslashes reports whether the files are Spark's, and those that show how they escape a quote agree on its default.
func allUseBackslashes(starts []start) (shown bool) {
	for _, s := range starts {
		if !s.bySpark || s.showsEscape && s.escape != '\\' {
			return false
		}
		shown = shown || s.showsEscape
	}
	return shown
}

// haveNoHeader reports whether the files show that they have none, though each alone might seem to.
func haveNoHeader(starts []start) (bool, error) {
	repeats, ofJob, headless := map[string]int{}, map[string]string{}, map[string]bool{}
	for _, s := range starts {
		key := s.key()
		if other, ok := ofJob[s.job]; ok && s.job != "" && other != key {
			headless[s.job] = true
		}
		repeats[key], ofJob[s.job] = repeats[key]+1, key
	}
	var with, without, unsure []start
	for i, s := range starts {
		switch neighbour := starts[(i+1)%len(starts)]; {
		case s.header == nil || headless[s.job]:
			without = append(without, s)
		case s.evidence == certain || repeats[s.key()] > 1 || s.job != "" && !s.bySpark:
			with = append(with, s)
		case s.evidence == words && !s.bySpark && !s.byHadoop && (holds(s.top, neighbour.top) || holds(neighbour.top, s.top)):
			with = append(with, s)
		default:
			unsure = append(unsure, s)
		}
	}
	switch {
	case with != nil && without != nil:
		return false, fault.New("AMBIGUOUS_VALUE", "%s seems to have a header, and %s begins with %s, which seems to be a row. "+
			"Say whether all the files have one with the option header", with[0].name, without[0].name, quoteRow(without[0].top))
	case len(headless) > 0:
		return true, nil
	case unsure != nil:
		return false, fault.New("AMBIGUOUS_VALUE", "%s begins with %s, which may be its header or its first row. "+
			"Say which with the option header, true or false", unsure[0].name, quoteRow(unsure[0].top))
	}
	return false, nil
}

// holds reports whether a header has all the names of another, as it has after columns were added.
func holds(header, other []string) bool {
	names := map[string]bool{}
	for _, name := range list.Map(header, strings.ToLower) {
		names[name] = true
	}
	return !slices.ContainsFunc(other, func(name string) bool { return !names[strings.ToLower(name)] })
}

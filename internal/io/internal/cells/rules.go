// Package cells turns the texts that CSV, JSON and Hive's text files hold into typed columns, and infers those types.
package cells

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/types"
)

// Mode says what becomes of a row that cannot be read.
type Mode string

// The modes have Spark's names.
const (
	FailFast      Mode = "FAILFAST"
	Permissive    Mode = "PERMISSIVE"
	DropMalformed Mode = "DROPMALFORMED"
)

// Rules are what the options say of all columns.
type Rules struct {
	Mode  Mode
	Marks Marks
	Order Order
	Zone  *time.Location
	// The patterns are nil unless they are given.
	Date, Timestamp, Local *calendar.Pattern
	// Base64 is how binary values are spelled. Otherwise they are in hexadecimal.
	Base64 bool
	// Exact refuses a value that its column would round or cut.
	Exact bool
	// LooseKeys lets a map have keys that differ only in their spelling, where the format makes null of a bad value.
	LooseKeys bool
	// Punctuated is set if the format lets a point part thousands, as CSV does.
	Punctuated bool
	// NotFinite maps the user's words for NaN and the infinities to the usual ones.
	NotFinite map[string]string
}

// InfersFromAll reports whether a sample will not do. Outside FailFast, a sound value that it missed would be lost.
func (r *Rules) InfersFromAll(inferSchema string) bool {
	return inferSchema == "all" || r.Mode != FailFast
}

// CheckDeclared refuses the column in which Spark would keep the text of a bad row.
func (r *Rules) CheckDeclared(columns types.Schema) error {
	isCorruptRecord := func(f types.Field) bool { return f.Name == "_corrupt_record" }
	if r.Mode == Permissive && slices.ContainsFunc(columns, isCorruptRecord) {
		return fault.Unsupported("the column _corrupt_record of a file. Read the format text, and use from_csv or from_json")
	}
	return nil
}

// ReadRules reads the options, under the session's settings.
func ReadRules(options *option.Set, session settings.Semantics) Rules {
	isExact := options.Bool("exactValues", false)
	if isExact { // a legacy pattern drops whatever follows its last field
		session.TimeParser = settings.Corrected
	}
	r := Patterns(options, session, calendar.Dialect.NewParser)
	if r.Mode = Mode(options.Choice("mode", string(FailFast), string(Permissive), string(DropMalformed))); r.Mode == "" {
		r.Mode = FailFast
	}
	r.Marks = map[string]Marks{".": DecimalPoint, ",": DecimalComma}[options.Choice("decimal", ".", ",")]
	r.Order = map[string]Order{"dmy": DayFirst, "mdy": MonthFirst}[options.Choice("dateOrder", "dmy", "mdy")]
	r.Exact = isExact
	return r
}

// Patterns reads the options for dates and times that readers and writers share.
func Patterns(
	options *option.Set, session settings.Semantics, compile func(calendar.Dialect, string) (*calendar.Pattern, error),
) Rules {
	pattern := func(name string, dialect calendar.Dialect) *calendar.Pattern {
		text, ok := options.Lookup(name)
		if !ok {
			return nil
		}
		compiled, err := compile(dialect, text)
		options.Fail(err)
		return compiled
	}
	dialect := session.Patterns().OfRecords()
	r := Rules{
		Zone: session.Zone, Date: pattern("dateFormat", dialect), Timestamp: pattern("timestampFormat", dialect),
		Local: pattern("timestampNTZFormat", calendar.Current),
	}
	if name, ok := options.Lookup("timeZone"); ok {
		var err error
		r.Zone, err = calendar.ParseZone(name)
		options.Fail(err)
	}
	return r
}

// WithoutPatterns returns the options for cutting a file into pieces, which needs no settings to read them by.
func WithoutPatterns(options map[string]string) *option.Set {
	rest := maps.Clone(options)
	for _, name := range []string{"dateformat", "timestampformat"} {
		delete(rest, name)
	}
	return option.NewSet(rest)
}

// Style is how one column's values are spelled.
type Style struct {
	// Inferred refuses the values for which inference would have chosen another type.
	Inferred bool  `json:",omitempty"`
	Marks    Marks `json:",omitempty"`
	Order    Order `json:",omitempty"`
	// Doubt is why the column cannot be read until an option settles it.
	Doubt string `json:",omitempty"`
}

// Findings is what a survey passes on to the readers.
type Findings struct {
	Columns types.Schema
	// Styles has one for each column, unless they were Declared.
	Styles   []Style
	Declared bool
	// LineBytes is the usual length of a record.
	LineBytes int64
	// PieceBytes is 0 unless a test sets the size of the pieces.
	PieceBytes int64 `json:",omitempty"`
	// Settled has the options that the user left open, and that the files decide between them.
	Settled map[string]string `json:",omitempty"`
}

// Declared returns the findings for columns that the user gave, whose values are usually of some length.
func Declared(columns types.Schema, cellBytes int64) Findings {
	return Findings{Columns: columns, Declared: true, LineBytes: cellBytes * int64(len(columns))}
}

// Encode returns what [dataset.Surveyor] does.
func (f Findings) Encode(survey dataset.Survey) (types.Schema, []byte, error) {
	f.PieceBytes = survey.Job.Settings.TextBytes
	data, err := json.Marshal(f)
	return f.Columns, data, err
}

// DecodeFindings undoes [Findings.Encode].
func DecodeFindings(data []byte) (f Findings, err error) {
	err = json.Unmarshal(data, &f)
	return f, err
}

package csvio

import (
	"maps"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
)

// sharedOption says that Spark reads the files too, with the same options, and that both must find the same rows.
const sharedOption = "sharedWithSpark"

// readOptions are empty, or -1, where each file is to be looked at.
type readOptions struct {
	dialect
	rules                                      cells.Rules
	encoding                                   encoding.Encoding
	header, spaces, inferred, totals, enforced string
	empty, nullValue, emptyValue               string
	skipRows                                   int
	// emptyIsNull says that a quoted cell with nothing in it is null too.
	emptyIsNull         bool
	multiLine, hasQuote bool
}

// withSettled returns the options together with those that a survey settled.
func withSettled(options, settled map[string]string) *option.Set {
	all := map[string]string{}
	maps.Copy(all, options)
	maps.Copy(all, settled)
	return option.NewSet(all)
}

func newReadOptions(set *option.Set, session settings.Semantics) (*readOptions, error) {
	o := &readOptions{
		dialect:    dialectOf(set),
		rules:      cells.ReadRules(set, session),
		encoding:   textfile.Encoding(set),
		header:     set.Choice("header", "true", "false"),
		spaces:     set.Choice("ignoreLeadingWhiteSpace", "true", "false"),
		totals:     set.Choice("totals", "keep", "skip"),
		enforced:   set.Choice("enforceSchema", "true", "false"),
		empty:      set.Choice("keepEmptyRows", "true", "false"),
		emptyValue: set.Text("emptyValue", ""),
		inferred:   set.Choice("inferSchema", "true", "false", "all"),
		nullValue:  set.Text("nullValue", ""),
		skipRows:   -1,
		multiLine:  set.Bool("multiLine", false),
	}
	o.emptyIsNull = set.Bool(sharedOption, false) && o.nullValue == "" && o.emptyValue == ""
	o.comment = set.Char("comment", 0)
	o.trimLeft, o.trimRight = o.spaces == "true", set.Bool("ignoreTrailingWhiteSpace", false)
	_, o.hasQuote = set.Lookup("quote")
	o.rules.Punctuated = true
	o.rules.NotFinite = notFinite(set)
	if _, ok := set.Lookup("skipRows"); ok {
		o.skipRows = set.Count("skipRows", 0)
	}
	if o.skipRows > textfile.MaxSkippedLines {
		set.Refuse("skipRows", "at most "+strconv.Itoa(textfile.MaxSkippedLines), strconv.Itoa(o.skipRows))
	}
	if end := set.Text("lineSep", "\n"); end != "\n" && end != "\r\n" && end != "\r" {
		set.Refuse("lineSep", "LF, CRLF or CR", end)
	}
	return o, set.Err()
}

// notFinite returns [cells.Rules.NotFinite].
func notFinite(set *option.Set) (words map[string]string) {
	for _, word := range [...]struct{ option, usual string }{
		{"nanValue", "NaN"}, {"positiveInf", "Inf"}, {"negativeInf", "-Inf"},
	} {
		if given := set.Text(word.option, word.usual); given != word.usual {
			if words == nil {
				words = map[string]string{}
			}
			words[given] = word.usual
		}
	}
	return words
}

// dialectOf reads the options that readers and writers share.
func dialectOf(set *option.Set) dialect {
	d := dialect{quote: set.Char("quote", '"'), escape: set.Char("escape", 0)}
	separator, ok := set.Lookup("sep", "delimiter")
	d.separator = strings.ReplaceAll(separator, `\t`, "\t")
	if ok && (separator == "" || strings.ContainsAny(separator, "\r\n")) {
		set.Refuse("sep", "some characters other than line ends", separator)
	}
	if d.quote != 0 && strings.IndexByte(d.separator, d.quote) >= 0 {
		set.Fail(fault.New("INVALID_OPTIONS", "the option sep cannot hold the quote %c", d.quote))
	}
	return d
}

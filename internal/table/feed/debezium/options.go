package debezium

import (
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/option"
)

const (
	typesOption       = "semanticTypes"
	tombstonesOption  = "ignoreTombstones"
	placeholderOption = "unavailableValuePlaceholder"
)

// OptionNames are those of the options that [Options] takes.
var OptionNames = []string{typesOption, placeholderOption, evolve.TruncateOption, tombstonesOption}

// Options are what a user says of events, as plain data.
type Options struct {
	// Types has the semantic types of some columns, by their names in lower case, for events that have no schema.
	Types               map[string]string
	Placeholder         string
	TruncateNanoseconds bool
	// Renamed has the name that a column has now, under an earlier one in lower case.
	Renamed map[string]string
	// IgnoreTombstones lets a stream have tombstones that follow no delete.
	IgnoreTombstones bool
	// Batch is positive if the events have offsets, and no earlier batch had any of them. It rises from batch to batch.
	Batch int64
}

var typedColumn = lazy.Regexp("^\\s*`?(.*?)`?\\s+(\\S+)\\s*$")

// ReadOptions takes options whose names are in lower case.
func ReadOptions(given map[string]string) (Options, error) {
	set := option.NewSet(given)
	o := Options{
		Types:               map[string]string{},
		Placeholder:         set.Text(placeholderOption, "__debezium_unavailable_value"),
		TruncateNanoseconds: set.Bool(evolve.TruncateOption, false),
		IgnoreTombstones:    set.Bool(tombstonesOption, false),
	}
	if o.Placeholder == "" {
		set.Refuse(placeholderOption, "the connector's unavailable.value.placeholder", "")
	}
	for part := range strings.FieldsFuncSeq(set.Text(typesOption, ""), func(r rune) bool { return r == ',' }) {
		match := typedColumn().FindStringSubmatch(part)
		if match == nil || namedForm(match[2]) == nil {
			return o, fault.New("INVALID_OPTIONS", "the option %s takes columns with Debezium's names for their types, "+
				"as in `seen MicroTimestamp, price Decimal(2), rate string`, and not %q", typesOption, part)
		}
		o.Types[strings.ToLower(match[1])] = match[2]
	}
	return o, set.Err()
}

// namedForm returns nil unless a text is the name of a type, or Decimal with a scale in parentheses.
func namedForm(text string) *form {
	if rest, ok := strings.CutPrefix(text, "Decimal("); ok {
		if scale, err := strconv.Atoi(strings.TrimSuffix(rest, ")")); err == nil {
			return decimalForm(0, scale)
		}
	}
	return plainForm(text)
}

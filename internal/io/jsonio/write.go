package jsonio

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/render"
	"github.com/keel/keel/types"
)

// NewWriter returns the format of JSON Lines files with the schema. The options have keys in lower case.
func NewWriter(job *exec.Job, schema types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	rules := cells.Patterns(set, job.Settings.Semantics, calendar.Dialect.NewFormat)
	omitsNulls := job.Settings.JSONNulls == settings.NullsLeftOut
	lines := render.JSON{Zone: rules.Zone, OmitsNulls: set.Bool("ignoreNullFields", omitsNulls)}
	set.Fail(cells.CheckJSON(schema))
	format, err := textfile.NewWriter(set, ".json", nil, func(text []byte, batch *vector.Batch) ([]byte, error) {
		return lines.Append(text, schema, rules.Formatted(batch)), nil
	})
	set.Fail(err)
	return format, set.Finish(option.WritingJSON)
}

package dataset

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// checkCase is for a job whose names are case-sensitive. Readers match a name in any case, so it refuses the files in
// which they would take one column for another.
func (d *Dataset) checkCase(job *exec.Job) error {
	format, ok := d.format.(Describer)
	if !ok || !job.Settings.CaseSensitive {
		return nil
	}
	describe := func(f File) (types.Schema, error) { return format.Schema(f, d.options) }
	return Examine(Survey{Job: job, files: d.files}, describe, func(file string, held types.Schema) error {
		return requireSameCase(file, d.stored(), held)
	})
}

func requireSameCase(file string, wanted, held []types.Field) error {
	for i, at := range spelling.MatchFields(wanted, held) {
		if at < 0 {
			continue
		}
		if wanted[i].Name != held[at].Name {
			return errOtherCase(wanted[i].Name, held[at].Name, file)
		}
		if err := requireSameCase(file, wanted[i].Type.Fields, held[at].Type.Fields); err != nil {
			return err
		}
	}
	return nil
}

func errOtherCase(column, held, place string) error {
	return fault.Unsupported("telling the column `%s` from `%s` of %s, as spark.sql.caseSensitive asks",
		column, held, place)
}

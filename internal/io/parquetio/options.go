package parquetio

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/types"
)

const datetimeRebase, int96Rebase = "datetimeRebaseMode", "int96RebaseMode"

// readOptions are those of a reading.
type readOptions struct {
	verify, fallback, truncate bool
	// rebase has the mode that each of the two options gives.
	rebase map[string]string
}

func readOptionsOf(set *option.Set) readOptions {
	o := readOptions{
		verify: set.Bool("verifyChecksums", true), fallback: set.Bool(evolve.FallbackOption, false),
		truncate: set.Bool(evolve.TruncateOption, false), rebase: map[string]string{},
	}
	for _, name := range []string{datetimeRebase, int96Rebase} {
		o.rebase[name] = set.Choice(name, "CORRECTED", "LEGACY", "EXCEPTION")
	}
	return o
}

// CheckOptions implements [dataset.OptionChecker].
func (Reader) CheckOptions(options map[string]string) error {
	set := option.NewSet(options)
	readOptionsOf(set)
	return set.Finish(option.ReadingParquet)
}

// setCalendar applies a rebase mode to a leaf of a file that does not state its calendar.
func (o readOptions) setCalendar(leaf *meta.Node) {
	name := datetimeRebase
	if leaf.Physical == format.Int96 {
		name = int96Rebase
	}
	switch mode := o.rebase[name]; {
	case !leaf.HasCalendar():
	case mode == "LEGACY":
		leaf.Julian = true
	case mode == "EXCEPTION":
		leaf.Julian = true
		leaf.Ambiguous = fmt.Errorf("it has a date before 1582-10-15 or a timestamp before 1900, "+
			"and the file does not say in which calendar. Set the option %s to LEGACY or CORRECTED", name)
	}
}

// checkSupported refuses the first wanted part of a column whose logical type Keel lacks.
func checkSupported(node *meta.Node, wanted types.Type) error {
	if node.Unsupported != "" {
		return evolve.Unsupported(node.Path, node.Unsupported, node.Type)
	}
	for i, at := range spelling.MatchFields(wanted.Fields, node.Type.Fields) {
		if at < 0 {
			continue
		}
		if err := checkSupported(node.Children[at], wanted.Fields[i].Type); err != nil {
			return err
		}
	}
	return nil
}

// CompleteOptions implements [dataset.OptionCompleter].
func (Reader) CompleteOptions(job *exec.Job, options map[string]string) error {
	standIn := func(name, value, usual string) {
		if _, isGiven := options[strings.ToLower(name)]; !isGiven && value != usual {
			options[strings.ToLower(name)] = value
		}
	}
	standIn("mergeSchema", strconv.FormatBool(job.Settings.ParquetMergeSchema), "true")
	standIn(datetimeRebase, job.Settings.ParquetRebaseMode, "corrected")
	standIn(int96Rebase, job.Settings.Int96RebaseMode, "corrected")
	return nil
}

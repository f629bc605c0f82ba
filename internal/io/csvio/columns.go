package csvio

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/types"
)

// match returns a file's layout, and the cell of each of the surveyed columns, or -1.
func (o *readOptions) match(text textfile.Text, findings cells.Findings) (l layout, positions []int, _ error) {
	var declared types.Schema
	if findings.Declared {
		declared = findings.Columns
	}
	kept, err := o.layoutOf(text, declared)
	if err != nil {
		return l, nil, err
	}
	l = *kept
	held := l.columns()
	positions = spelling.MatchFields(findings.Columns, held)
	mustMatch := declared != nil && l.header != nil && o.enforced == "false"
	if mustMatch && (!inPlace(positions) || slices.Contains(positions, -1)) {
		return l, nil, fault.New("MALFORMED_RECORD_IN_PARSING",
			"its header %s does not name the schema's columns in their order, and the option enforceSchema is false",
			quoteRow(l.header))
	}
	// Declared columns go by position, as in Spark, unless the header names them.
	if declared != nil && (l.header == nil || o.enforced == "true" ||
		!namesMost(l.header, declared) || l.width == len(declared) && inPlace(positions)) {
		if l.header != nil && l.width != len(declared) && o.rules.Mode == cells.FailFast {
			return l, nil, fault.New("MALFORMED_RECORD_IN_PARSING", "its header has %s, and the schema has %d with other names",
				list.Count(l.width, "column"), len(declared))
		}
		l.width, l.header = len(declared), nil
		for i := range positions {
			positions[i] = i
		}
	}
	return l, positions, nil
}

// inPlace reports whether each name that was found is at its own position.
func inPlace(positions []int) bool {
	for i, at := range positions {
		if at >= 0 && at != i {
			return false
		}
	}
	return true
}

// Held implements [dataset.FileOmitter].
func (Reader) Held(job *exec.Job, file dataset.File, request *dataset.Request) (held types.Schema, _ error) {
	findings, err := cells.DecodeFindings(request.Findings)
	if err != nil {
		return nil, err
	}
	options, err := newReadOptions(withSettled(request.Options, findings.Settled), job.Settings.Semantics)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Open(job, file, options.encoding)
	if err != nil {
		return nil, err
	}
	_, positions, err := options.match(text, findings)
	for i, at := range positions {
		if at >= 0 {
			held = append(held, findings.Columns[i])
		}
	}
	return held, err
}

// FirstRow returns the cells of a file's first row, be it a header or not, without the spaces around them.
func FirstRow(job *exec.Job, file dataset.File, given map[string]string) ([]string, error) {
	options, err := newReadOptions(withSettled(given, map[string]string{"header": "false"}), job.Settings.Semantics)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Open(job, file, options.encoding)
	if err != nil {
		return nil, err
	}
	l, err := options.layoutOf(text, nil)
	if err != nil || l == nil {
		return nil, err
	}
	return l.top, nil
}

// Respelled implements [dataset.Respeller].
func (Reader) Respelled(findings []byte) []string { return cells.Respelled(findings) }

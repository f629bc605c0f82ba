package jsonio

import (
	"errors"
	"strings"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
)

// isDocument reports whether a file is an array, or has objects of several lines, and so cannot be cut at any line.
func (o *readOptions) isDocument(text textfile.Text) (bool, error) {
	if o.multiLine != "" {
		return o.multiLine == "true", nil
	}
	if kept, ok := text.File.Kept().(bool); ok {
		return kept, nil
	}
	window, ended, err := text.Window(0, 64<<10)
	if err != nil {
		return false, err
	}
	j := cells.JSON{Text: strings.TrimPrefix(string(window), textfile.ByteOrderMark)}
	found := j.Peek() == '['
	if !found {
		start := j.At
		err := j.Skip()
		found = (err == nil || errors.Is(err, cells.ErrShort) && !ended) && strings.ContainsAny(j.Text[start:j.At], "\r\n")
	}
	text.File.Keep(found, 1)
	return found, nil
}

// visitor is told of the rows of a file.
type visitor interface {
	// row reads the object that comes next.
	row(j *cells.JSON) error
	// drop forgets a row that was not finished, and blank stands in for one that starts at an offset.
	drop()
	blank(start int) error
}

// records finds the objects that are a file's rows.
type records struct {
	visitor
	mode       cells.Mode
	isDocument bool
	place      place
}

// place is where in a document's array the reading is.
type place uint8

const (
	outside place = iota
	afterBracket
	afterRow
	afterComma
)

// parse is a [textfile.Parser].
func (r *records) parse(block textfile.Block) (int, error) {
	if r.isDocument {
		return r.parseDocument(block)
	}
	text := memory.View(block.Text)
	for start, line := range textfile.Lines(block.Text) {
		if err := r.parseLine(cells.JSON{Text: text[:start+len(line)], At: start}); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}

func (r *records) parseLine(j cells.JSON) error {
	for j.Peek() != 0 {
		start := j.At
		err := r.object(&j)
		if errors.Is(err, cells.ErrShort) {
			err = textfile.Malformed(start,
				"the JSON value does not end on its line. If it goes on, set the option multiLine to true")
		}
		mistake, isMistake := errors.AsType[*textfile.Mistake](err)
		switch {
		case err == nil:
			continue
		case !isMistake:
			return err
		case r.mode == cells.FailFast:
			return mistake
		}
		r.drop()
		if r.mode == cells.Permissive {
			return r.blank(start)
		}
		break
	}
	return nil
}

func (r *records) object(j *cells.JSON) error {
	if j.Peek() != '{' {
		return j.Unexpected("an object for each row")
	}
	return r.row(j)
}

// parseDocument fails at a mistake in any mode, since nothing shows where the next row starts.
func (r *records) parseDocument(block textfile.Block) (used int, err error) {
	j := cells.JSON{Text: memory.View(block.Text)}
	for lead := j.Peek(); lead != 0 && err == nil; lead = j.Peek() {
		used = j.At
		switch {
		case lead == '[' && r.place == outside:
			r.place, j.At = afterBracket, j.At+1
		case lead == ']' && (r.place == afterBracket || r.place == afterRow):
			r.place, j.At = outside, j.At+1
		case lead == ',' && r.place == afterRow:
			r.place, j.At = afterComma, j.At+1
		case r.place == afterRow:
			err = j.Unexpected("a comma or ]")
		default:
			if err = r.object(&j); err == nil && r.place != outside {
				r.place = afterRow
			}
		}
	}
	switch isShort := errors.Is(err, cells.ErrShort); {
	case block.Last && (isShort || err == nil && r.place != outside):
		return 0, textfile.Malformed(used, "the file ends within a JSON value")
	case isShort:
		r.drop()
		return used, nil
	}
	return len(j.Text), err
}

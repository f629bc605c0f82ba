package csvio

import (
	"cmp"
	"errors"
	"math/bits"
	"strings"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/textfile"
)

// maxColumns is Spark's limit.
const maxColumns = 20480

// dialect is how a file's cells are told apart. A character that it does not have is 0.
type dialect struct {
	separator              string
	quote, escape, comment byte
	// trimLeft and trimRight leave out the spaces around a cell that is not quoted.
	trimLeft, trimRight bool
}

// scanner finds the records of a text, by visiting only the bytes that may end or quote a cell.
type scanner struct {
	dialect
	text  string
	marks []uint64
	// at is where the next record starts.
	at int
	// last is set if the end of the text ends a record.
	last bool
}

// errOpenQuote is for a text that ends within a quoted cell.
var errOpenQuote = errors.New("a quote is never closed")

func (s *scanner) reset(text []byte, last bool) {
	s.text, s.at, s.last = memory.View(text), 0, last
	s.marks = mark(s.marks, text, &[4]byte{s.separator[0], cmp.Or(s.quote, '\n'), '\n', '\r'})
}

// record appends the bounds of the next record: where a separator before it would start, and where each cell ends.
// After an error, the scanner has not moved.
func (s *scanner) record(bounds []int32) ([]int32, error) {
	text, marks, separator, first := s.text, s.marks, s.separator[0], len(bounds)
	isShort := len(s.separator) == 1
	bounds = append(bounds, int32(s.at-len(s.separator)))
	index := s.at >> 6
	for word := marks[index] &^ (1<<(s.at&63) - 1); ; {
		for word == 0 {
			index++
			if len(bounds)-first > maxColumns {
				return bounds[:first], textfile.Malformed(s.at, "the row has more than %d cells, which is the limit", maxColumns)
			}
			word = marks[index]
		}
		at := index<<6 + bits.TrailingZeros64(word)
		word &= word - 1
		if at >= len(text) {
			s.at = len(text)
			return append(bounds, int32(at)), nil
		}
		c := text[at]
		if c == separator && isShort {
			bounds = append(bounds, int32(at))
			continue
		}
		if c == '\n' || c == '\r' {
			if s.at = at + 1; c == '\r' && s.at < len(text) && text[s.at] == '\n' {
				s.at++
			}
			return append(bounds, int32(at)), nil
		}
		cell := int(bounds[len(bounds)-1]) + len(s.separator)
		switch {
		case c == separator && strings.HasPrefix(text[at:], s.separator):
			bounds = append(bounds, int32(at))
			at += len(s.separator)
		case c == s.quote && (at == cell || s.trimLeft && isSpaces(text[cell:at])):
			var err error
			if at, err = s.closeQuote(at + 1); err != nil {
				return bounds[:first], err
			}
		default:
			continue
		}
		index = at >> 6
		word = marks[index] &^ (1<<(at&63) - 1)
	}
}

func isSpaces(text string) bool {
	for i := len(text) - 1; i >= 0; i-- {
		if text[i] != ' ' && text[i] != '\t' {
			return false
		}
	}
	return true
}

// closeQuote returns the end of the quoted cell whose content goes on at an offset. At 0, it was opened before the
// text.
func (s *scanner) closeQuote(start int) (end int, err error) {
	text := s.text
	for end = start; ; {
		found := strings.IndexByte(text[end:], s.quote)
		if found < 0 {
			return 0, errOpenQuote
		}
		quote := end + found
		end = quote + 1
		if s.escape != s.quote && s.isEscaped(text[start:quote]) {
			continue
		}
		if end == len(text) || text[end] != s.quote {
			break
		}
		end++
	}
	if end < len(text) && text[end] == s.separator[0] && len(s.separator) == 1 {
		return end, nil
	}
	for ; end < len(text) && text[end] != '\n' && text[end] != '\r' && !strings.HasPrefix(text[end:], s.separator); end++ {
		if text[end] != ' ' && text[end] != '\t' {
			return 0, textfile.Malformed(end,
				"text follows the quote that closes %s. If a backslash escapes quotes in this file, "+
					`set the option escape to \; if quotes are plain characters, set quote to nothing`,
				textfile.Quote(text[max(start-1, 0):end]))
		}
	}
	return end, nil
}

// isEscaped reports whether a text ends in an odd number of escapes.
func (s *scanner) isEscaped(text string) (odd bool) {
	for i := len(text) - 1; i >= 0 && text[i] == s.escape; i-- {
		odd = !odd
	}
	return odd
}

// skipLine moves past a line, whatever quotes it has.
func (s *scanner) skipLine() {
	end := strings.IndexAny(s.text[s.at:], "\r\n")
	if end < 0 {
		s.at = len(s.text)
	} else if s.at += end + 1; strings.HasPrefix(s.text[s.at-1:], "\r\n") {
		s.at++
	}
}

// skipComments moves past comments, and reports whether a record follows.
func (s *scanner) skipComments() bool {
	for s.at < len(s.text) && s.comment != 0 && s.text[s.at] == s.comment {
		s.skipLine()
	}
	return s.at < len(s.text)
}

// raw returns a cell of a record as the file has it. One that pads a short record is empty.
func (s *scanner) raw(bounds []int32, cell int) string {
	end := int(bounds[cell+1])
	return s.text[min(int(bounds[cell])+len(s.separator), end):end]
}

// content returns what a raw cell stands for. The arena holds a text that had to be changed.
func (d *dialect) content(raw string, arena *memory.Arena) (text string, quoted bool) {
	if d.trimLeft {
		raw = strings.TrimLeft(raw, " \t")
	}
	if raw == "" || raw[0] != d.quote || d.quote == 0 {
		if d.trimRight {
			raw = strings.TrimRight(raw, " \t")
		}
		return raw, false
	}
	text = raw[1:max(strings.LastIndexByte(raw, d.quote), 1)]
	if strings.IndexByte(text, d.quote) < 0 && (d.escape == d.quote || strings.IndexByte(text, d.escape) < 0) {
		return text, true
	}
	changed, _ := arena.Take(len(text)) // Go's heap does not refuse
	changed = changed[:0]
	for i := 0; i < len(text); i++ {
		if c := text[i]; i+1 < len(text) && (c == d.quote || c == d.escape) && (text[i+1] == d.quote || text[i+1] == c) {
			i++
		}
		changed = append(changed, text[i])
	}
	return memory.View(changed), true
}

// findRecord is a [textfile.Finder]. A window may start inside or outside quotes. If one of the two readings meets a
// mistake, or both end a record at the same byte, a start is certain. A window without quotes is taken to be outside
// them if its rows are as wide as the file's. That is a guess, which the reader of the piece before checks.
func (d dialect) findRecord(window []byte, width int) int {
	skipped := textfile.AfterLine(window)
	if skipped < 0 {
		return -1
	}
	s := scanner{dialect: d}
	s.reset(textfile.WholeLines(window[skipped:]), false)
	if d.quote == 0 || strings.IndexByte(s.text, d.quote) < 0 {
		if d.quote == 0 || s.fits(width) {
			return skipped
		}
		return -1
	}
	outside, inside := s, s
	var bounds []int32
	var insideErr, outsideErr error
	if inside.at, insideErr = inside.closeQuote(0); insideErr == nil {
		bounds, insideErr = inside.record(bounds)
	}
	firstInside := inside.at
	for insideErr == nil && outsideErr == nil && inside.at != outside.at {
		if inside.at < outside.at {
			bounds, insideErr = inside.step(bounds)
		} else {
			bounds, outsideErr = outside.step(bounds)
		}
	}
	switch {
	case insideErr == nil && outsideErr == nil:
		return skipped + inside.at
	case errors.Is(insideErr, errOpenQuote) || errors.Is(outsideErr, errOpenQuote):
		// Only empty strings were quoted, or the window is too short to tell.
		if firstInside == 0 && s.fits(width) {
			return skipped
		}
		return -1
	case insideErr != nil:
		return skipped
	}
	return skipped + firstInside
}

// step moves past the next record.
func (s *scanner) step(scratch []int32) ([]int32, error) {
	if !s.skipComments() {
		return scratch, nil
	}
	return s.record(scratch[:0])
}

// fits reports whether the text starts with rows of the width. The scanner does not move.
func (s scanner) fits(width int) bool {
	const enough = 32
	var bounds []int32
	var err error
	rows := 0
	for rows < enough && s.skipComments() {
		if bounds, err = s.record(bounds[:0]); err != nil || len(bounds)-1 != width && len(bounds) > 2 {
			return false
		}
		if len(bounds)-1 == width {
			rows++
		} else if !isSpaces(s.raw(bounds, 0)) {
			return false
		}
	}
	return rows > 0
}

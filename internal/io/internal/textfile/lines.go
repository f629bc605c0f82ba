package textfile

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
)

// Mistake is something wrong at a byte of a block.
type Mistake struct {
	At      int
	Message string
}

// Malformed returns a [Mistake].
func Malformed(at int, format string, args ...any) error {
	return &Mistake{At: at, Message: fmt.Sprintf(format, args...)}
}

func (m *Mistake) Error() string { return m.Message }

// Place makes the error for a mistake in the block at an offset.
func (t Text) Place(offset int64, mistake *Mistake) error {
	return fault.New("MALFORMED_RECORD_IN_PARSING", "line %d: %s", t.Line(offset+int64(mistake.At)), mistake.Message)
}

// Line returns the number of the line that holds a byte, or 0 if that cannot be read. It reads all that comes before,
// so that a reading that meets no mistake need not count.
func (t Text) Line(offset int64) int64 {
	text, done, err := t.open(0, offset)
	if err != nil {
		return 0
	}
	defer done()
	line, buffer, afterCR := int64(1), make([]byte, localBlock), false
	for ended := false; !ended; {
		var n int
		if n, ended, err = fill(text, buffer); err != nil || t.Stopped() != nil {
			return 0
		}
		block := buffer[:n]
		count := func(end string) int64 { return int64(bytes.Count(block, []byte(end))) }
		line += count("\n") + count("\r") - count("\r\n")
		if afterCR && bytes.HasPrefix(block, []byte("\n")) {
			line--
		}
		afterCR = bytes.HasSuffix(block, []byte("\r"))
	}
	return line
}

// Quote spells a user's text for a message, shortened if it is long.
func Quote(text string) string {
	const most = 60
	for at := range text {
		if at >= most {
			return strconv.Quote(text[:at]) + "..."
		}
	}
	return strconv.Quote(text)
}

// Lines yields the offset and the text of each line. One ends at LF, CRLF or CR.
func Lines(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at, lf := 0, -1; at < len(text); {
			if lf < at {
				if lf = at + bytes.IndexByte(text[at:], '\n'); lf < at {
					lf = len(text)
				}
			}
			end := lf
			if cr := bytes.IndexByte(text[at:lf], '\r'); cr >= 0 {
				end = at + cr
			}
			if !yield(at, text[at:end]) {
				return
			}
			if at = end + 1; at == lf {
				at++
			}
		}
	}
}

// Pieces cuts a text at steps of about pieceBytes, which [Text.Bounds] moves to the starts of records. The rows are
// about lineBytes long, and take rowBytes in memory.
func (t Text) Pieces(pieceBytes int64, whole bool, lineBytes, rowBytes int64) (pieces []dataset.Piece, err error) {
	const mostStep = 16 << 20
	piece := func(first, end, size int64) dataset.Piece {
		rows := size/max(lineBytes, 1) + 1
		return dataset.Piece{Offset: first, First: first, End: end, Rows: rows, Bytes: rows * rowBytes}
	}
	step := min(max(pieceBytes, 1), mostStep)
	if whole = whole || t.File.Size <= step; !whole {
		t, err = t.Marked()
	}
	if whole || !t.Seekable() {
		return []dataset.Piece{piece(0, End, t.Size())}, err
	}
	for first := int64(0); first < t.File.Size; first += step {
		pieces = append(pieces, piece(first, first+step, min(step, t.File.Size-first)))
	}
	return pieces, err
}

// Finder returns where a record starts in a window that starts anywhere, or -1 if it cannot tell.
type Finder func(window []byte) int

// AfterLine is the [Finder] of records that are lines.
func AfterLine(window []byte) int {
	end := bytes.IndexAny(window, "\r\n")
	switch {
	case end < 0 || window[end] == '\r' && end+1 == len(window):
		return -1
	case window[end] == '\r' && window[end+1] == '\n':
		return end + 2
	}
	return end + 1
}

// windowBytes is the most that is searched for the start of a record.
const windowBytes = 64 << 10

// RecordAfter returns the start of a record less than reach bytes past an offset, or -1.
func (t Text) RecordAfter(offset, reach int64, find Finder) (int64, error) {
	window, _, err := t.Window(offset, windowBytes)
	if at := int64(find(window)); at >= 0 && at < reach {
		return offset + at, err
	}
	return -1, err
}

// Bounds returns the part of the text that a piece reads, given where the first record starts. Neighbours find the
// same bound between them. A piece in which no start is found is left to the one before.
func (t Text) Bounds(piece dataset.Piece, first int64, find Finder) (from, to int64, err error) {
	step := piece.End - piece.First
	bound := func(offset int64) (int64, error) {
		if offset <= first {
			return -1, nil
		}
		return t.RecordAfter(offset, step, find)
	}
	from = first
	if piece.First > 0 {
		if from, err = bound(piece.First); from < 0 || err != nil {
			return 0, 0, err
		}
	}
	for next := piece.End; next < t.File.Size; next += step {
		if to, err = bound(next); to >= 0 || err != nil {
			return from, to, err
		}
	}
	return from, End, nil
}

// Sample parses about budget bytes: half from the first record on, and half from places up to the end, if the file
// can be read there and find is not nil. It reports whether that was the whole text.
func (t Text) Sample(first, budget int64, find Finder, parse Parser) (whole bool, err error) {
	const mostPlaces, leastBytes = 8, 16 << 10
	places := min(budget/2/leastBytes, mostPlaces)
	if !t.Seekable() || find == nil || t.File.Size <= budget {
		places = 0
	}
	read := func(from, size int64) (ended bool, err error) {
		err = t.Read(from, End, func(block Block) (int, error) {
			used, err := parse(block)
			ended = block.Last
			if err == nil && block.Offset+int64(used)-from > size {
				err = ErrEnough
			}
			return used, err
		})
		return ended, err
	}
	if places == 0 {
		return read(first, budget)
	}
	if whole, err = read(first, budget/2); whole || err != nil {
		return whole, err
	}
	size := budget / 2 / places
	for place := range places {
		from, err := t.RecordAfter(max(first, (place+1)*t.File.Size/places-size), size, find)
		if from >= 0 && err == nil {
			_, err = read(from, size)
		}
		// The place may be a wrong guess. If it is not, the reading of the rows meets the mistake again.
		if err != nil && !fault.HasClass(err, "MALFORMED_RECORD_IN_PARSING") {
			return false, err
		}
	}
	return false, nil
}

// SampleBudget returns how many bytes of each file are read to infer types. A small dataset is read whole.
func SampleBudget(survey dataset.Survey, all bool) int64 {
	const small, sample = 8 << 20, 1 << 20
	if all || survey.Bytes <= small {
		return End / 2
	}
	return sample / int64(survey.Files)
}

// MaxSkippedLines is the most lines that an option may leave out at the start of a file.
const MaxSkippedLines = 10_000

// AfterLines returns where the text goes on after its first lines.
func (t Text) AfterLines(n int) (offset int64, err error) {
	if n == 0 {
		return 0, nil
	}
	err = t.Read(0, End, func(block Block) (int, error) {
		for start := range Lines(block.Text) {
			n--
			if n < 0 {
				offset = block.Offset + int64(start)
				return 0, ErrEnough
			}
		}
		offset = block.Offset + int64(len(block.Text))
		return len(block.Text), nil
	})
	return offset, err
}

// ReadLines parses a piece of a text that can be cut after any line, given where its first record starts.
func (t Text) ReadLines(piece dataset.Piece, first int64, parse Parser) error {
	from, to, err := t.Bounds(piece, first, AfterLine)
	if err != nil || from == to {
		return err
	}
	return t.Read(from, to, parse)
}

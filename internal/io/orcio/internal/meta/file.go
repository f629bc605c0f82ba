// Package meta reads and writes what an ORC file says of itself. The numbers of fields are those of orc_proto.proto.
package meta

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/orcio/internal/codec"
)

// Mark starts a file, and ends its postscript.
const Mark = "ORC"

const (
	// mostSectionBytes bounds a part of the metadata, which is held in Go's heap.
	mostSectionBytes = 128 << 20
	mostBlockBytes   = 1 << 23
	// tailBytes is what is read in the hope that it holds all of the tail.
	tailBytes = 64 << 10
)

// The programs that write files. Keel has no registered number, and readers take its own for that of a future writer.
const (
	WriterJava = 0
	WriterCPP  = 1
	WriterCUDF = 5
	writerKeel = math.MaxInt32
)

// The calendars that a footer may name.
const (
	CalendarUnknown = iota
	CalendarJulian
	CalendarGregorian
)

var (
	errPostscript = errors.New("it is not an ORC file, or is cut short: it does not end in a postscript")
	errFooter     = errors.New("its footer is damaged, or it is cut short")
)

// File is the tail of a file.
type File struct {
	Codec codec.Kind
	// BlockBytes is the most that a chunk decompresses to.
	BlockBytes int
	Stripes    []Stripe
	// Nodes are all types, by their IDs. The first is the struct of a row.
	Nodes []*Node
	// GroupRows is the rows that each entry of a row index stands for, or 0.
	GroupRows int64
	// WriterVersion counts the bugs that were fixed in the Writer. All but Java's start at 6.
	Writer, WriterVersion, Calendar uint64
	// Footprint is about the bytes that all this takes.
	Footprint int
}

// Stripe is a run of rows: its indexes, its data and then its footer.
type Stripe struct {
	Offset, IndexBytes, DataBytes, FooterBytes int64
	FirstRow, Rows                             int64
	statistics                                 []byte
}

// Size returns the bytes of all three parts.
func (s *Stripe) Size() int64 { return s.IndexBytes + s.DataBytes + s.FooterBytes }

// ReadAt fills p, or fails.
func ReadAt(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errors.New("it is cut short")
	}
	return err
}

// Read reads the tail of a file, in one request or two.
func Read(r io.ReaderAt, size int64) (*File, error) {
	return ReadWithin(r, size, mostSectionBytes, new(sync.Mutex))
}

// ReadWithin is Read where many tails of about so many bytes fit in memory. A larger one is read while turn is held,
// and the statistics of its stripes are left out if they are far larger.
func ReadWithin(r io.ReaderAt, size, usual int64, turn sync.Locker) (*File, error) {
	const usualRatio, largeRatio = 8, 32
	mostStatistics := int(min(usual*largeRatio, mostSectionBytes))
	tail := make([]byte, min(size, tailBytes))
	if err := ReadAt(r, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	if len(tail) == 0 || int(tail[len(tail)-1])+len(Mark) >= len(tail) {
		return nil, errPostscript
	}
	f, end := &File{BlockBytes: 256 << 10}, len(tail)-1-int(tail[len(tail)-1])
	footerBytes, statisticsBytes, err := f.parsePostscript(tail[end : len(tail)-1])
	if err != nil {
		return nil, err
	}
	start := size - int64(len(tail)-end) - footerBytes - statisticsBytes
	if start < 0 || footerBytes > mostSectionBytes {
		return nil, errFooter
	}
	if (footerBytes+statisticsBytes)*usualRatio > usual {
		turn.Lock()
		defer turn.Unlock()
	}
	first := start
	if statisticsBytes > int64(mostStatistics) {
		first, statisticsBytes = start+statisticsBytes, 0
	}
	tail = tail[:end]
	if footerBytes+statisticsBytes > int64(end) {
		missing := make([]byte, footerBytes+statisticsBytes-int64(end), footerBytes+statisticsBytes)
		if err := ReadAt(r, missing, first); err != nil {
			return nil, err
		}
		tail = append(missing, tail...)
	}
	tail = tail[int64(len(tail))-footerBytes-statisticsBytes:]
	footer, err := f.Decompress(tail[statisticsBytes:])
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errFooter, err)
	}
	statistics, err := f.decompress(tail[:statisticsBytes], mostStatistics)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, fmt.Errorf("%w: %w", errFooter, err)
	}
	if err := f.parseFooter(footer, start); err != nil {
		return nil, err
	}
	f.shareOut(statistics)
	f.Footprint = len(footer) + len(statistics) + 256*len(f.Nodes) + 80*len(f.Stripes)
	return f, nil
}

func (f *File) parsePostscript(postscript []byte) (footerBytes, statisticsBytes int64, _ error) {
	var p parser
	var version []int64
	mark := Mark // Hive 0.11 leaves it out
	for field := range p.fields(postscript) {
		switch field.id {
		case 1:
			footerBytes = field.size()
		case 2:
			f.Codec = codec.Kind(field.number)
		case 3:
			f.BlockBytes = int(field.size())
		case 4:
			version = p.appendNumbers(version, field)
		case 5:
			statisticsBytes = field.size()
		case 6:
			f.WriterVersion = field.number
		case 8000:
			mark = string(field.bytes)
		}
	}
	switch {
	case p.failed || mark != Mark || footerBytes == 0 || f.Codec != codec.None && f.BlockBytes > mostBlockBytes:
		return 0, 0, errPostscript
	case len(version) > 1 && (version[0] != 0 || version[1] > 12):
		return 0, 0, fault.Unsupported("version %d.%d of ORC. It reads 0.11 and 0.12", version[0], version[1])
	case f.Codec > codec.Brotli:
		return 0, 0, fault.Unsupported("the ORC codec with the number %d", f.Codec)
	}
	return footerBytes, statisticsBytes, nil
}

// Decompress returns a part of the metadata, in memory of its own.
func (f *File) Decompress(section []byte) ([]byte, error) {
	return f.decompress(section, mostSectionBytes)
}

var errTooLarge = errors.New("it is of over 128 MiB")

func (f *File) decompress(section []byte, most int) (plain []byte, _ error) {
	if f.Codec == codec.None {
		return slices.Clone(section), nil
	}
	block := blocks.Get().(*[]byte)
	defer blocks.Put(block)
	*block = slices.Grow((*block)[:0], f.BlockBytes)[:f.BlockBytes]
	for len(section) > 0 {
		if len(section) < codec.HeaderBytes {
			return nil, io.ErrUnexpectedEOF
		}
		length, isPlain := codec.Header(section)
		if section = section[codec.HeaderBytes:]; length > len(section) {
			return nil, io.ErrUnexpectedEOF
		}
		chunk := section[:length]
		if !isPlain {
			n, err := f.Codec.Decompress(*block, chunk)
			if err != nil {
				return nil, err
			}
			chunk = (*block)[:n]
		}
		if len(plain)+len(chunk) > most {
			return nil, errTooLarge
		}
		plain, section = append(plain, chunk...), section[length:]
	}
	return plain, nil
}

var blocks = sync.Pool{New: func() any { return new([]byte) }}

// parseFooter takes the offset before which all stripes must end.
func (f *File) parseFooter(footer []byte, dataEnd int64) error {
	var p parser
	var types [][]byte
	var encrypted []int64
	var last Stripe
	rows := int64(-1)
	for field := range p.fields(footer) {
		switch field.id {
		case 3:
			s := p.stripe(field.bytes)
			s.FirstRow = last.FirstRow + last.Rows
			if s.Offset < last.Offset+last.Size() || s.FooterBytes == 0 || s.Offset+s.Size() > dataEnd || s.FirstRow > 1<<56 {
				return errFooter
			}
			f.Stripes, last = append(f.Stripes, s), s
		case 4:
			if types = append(types, field.bytes); len(types) > mostColumns {
				return errTooManyColumns
			}
		case 6:
			rows = field.size()
		case 8:
			f.GroupRows = field.size()
		case 9:
			f.Writer = field.number
		case 10:
			encrypted = p.encryptedColumns(field.bytes)
		case 11:
			f.Calendar = field.number
		}
	}
	if p.failed || rows >= 0 && rows != last.FirstRow+last.Rows {
		return errFooter
	}
	var err error
	if f.Nodes, err = parseTypes(types); err != nil {
		return err
	}
	for _, id := range encrypted {
		if id >= int64(len(f.Nodes)) {
			return errFooter
		}
		f.Nodes[id].IsEncrypted = true
	}
	return nil
}

func (p *parser) stripe(message []byte) (s Stripe) {
	parts := []*int64{&s.Offset, &s.IndexBytes, &s.DataBytes, &s.FooterBytes, &s.Rows}
	for field := range p.fields(message) {
		if int(field.id) <= len(parts) {
			*parts[field.id-1] = field.size()
		}
	}
	return s
}

// encryptedColumns returns the root of each variant. What the file holds in their place is masked values.
func (p *parser) encryptedColumns(encryption []byte) (ids []int64) {
	for variant := range p.fields(encryption) {
		if variant.id != 3 {
			continue
		}
		ids = append(ids, 0)
		for field := range p.fields(variant.bytes) {
			if field.id == 1 {
				ids[len(ids)-1] = field.size()
			}
		}
	}
	return ids
}

// shareOut gives each stripe its statistics, unless it is in doubt which are whose.
func (f *File) shareOut(statistics []byte) {
	if each := repeated(statistics, len(f.Stripes)); each != nil {
		for i := range f.Stripes {
			f.Stripes[i].statistics = each[i]
		}
	}
}

// repeated returns the messages in the first field of another, or nil unless there are so many.
func repeated(message []byte, count int) (each [][]byte) {
	var p parser
	for field := range p.fields(message) {
		if field.id == 1 {
			if each = append(each, field.bytes); len(each) > count {
				break
			}
		}
	}
	if p.failed || len(each) != count {
		return nil
	}
	return each
}

// StripeStatistics returns those of each column in a stripe, or nil.
func (f *File) StripeStatistics(s *Stripe) [][]byte { return repeated(s.statistics, len(f.Nodes)) }

// AppendCompressed appends a part of the metadata as a file holds it.
func (f *File) AppendCompressed(dst, section []byte) []byte {
	for block := range slices.Chunk(section, f.BlockBytes) {
		dst = f.Codec.AppendChunk(slices.Grow(dst, codec.Bound(len(block))), block)
	}
	return dst
}

// Listing gathers what a file's footer says of its stripes.
type Listing struct {
	stripes     message
	totals      []Statistics
	bytes, rows int64
}

// List adds stripes to a listing, given the statistics of each column in each. It returns those as the file has them,
// which is after all stripes.
func (f *File) List(l *Listing, stripes []Stripe, statistics [][]Statistics) []byte {
	if l.totals == nil {
		l.totals = make([]Statistics, len(f.Nodes))
	}
	var ofStripes message
	for i, s := range stripes {
		l.stripes = l.stripes.bytes(3, message{}.number(1, int64(len(Mark))+l.bytes).
			number(2, s.IndexBytes).number(3, s.DataBytes).number(4, s.FooterBytes).number(5, s.Rows))
		l.bytes, l.rows = l.bytes+s.Size(), l.rows+s.Rows
		var columns message
		for id, node := range f.Nodes {
			columns = columns.bytes(1, statistics[i][id].encode(node))
			l.totals[id].Merge(node, statistics[i][id])
		}
		ofStripes = ofStripes.bytes(1, columns)
	}
	return f.AppendCompressed(nil, ofStripes)
}

// Tail returns the bytes that end a file, after so many of statistics.
func (f *File) Tail(l *Listing, statisticsBytes int64) []byte {
	footer := append(message{}.number(1, int64(len(Mark))).number(2, int64(len(Mark))+l.bytes), l.stripes...)
	for _, node := range f.Nodes {
		footer = footer.bytes(4, node.encode())
	}
	footer = footer.number(6, l.rows)
	for id, node := range f.Nodes {
		footer = footer.bytes(7, l.totals[id].encode(node))
	}
	footer = footer.number(8, f.GroupRows).number(9, writerKeel).number(11, CalendarGregorian).text(12, "Keel")

	const firstVersion = 6
	tail := f.AppendCompressed(nil, footer)
	postscript := message{}.number(1, int64(len(tail))).number(2, int64(f.Codec)).
		number(3, int64(f.BlockBytes)).packed(4, 0, 12).number(5, statisticsBytes).number(6, firstVersion).
		text(8000, Mark)
	return append(append(tail, postscript...), byte(len(postscript)))
}

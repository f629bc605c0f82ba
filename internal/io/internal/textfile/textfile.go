// Package textfile is what the formats made of lines share: compression, encodings, reading in blocks of whole
// lines, cutting a file into pieces, and finding the line of a mistake.
package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"io"
	"math"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/option"
)

const (
	// MaxRecordBytes is the longest line, or record of several lines.
	MaxRecordBytes = 64 << 20
	// End stands for the end of a text, whose length is unknown if it is compressed.
	End = math.MaxInt64

	// A local block stays in the processor's cache, and a remote one is worth its round trip.
	localBlock, remoteBlock = 128 << 10, 8 << 20
	// maxWindow bounds the memory that a zstd frame may ask for.
	maxWindow = 128 << 20
)

// Encoding reads the option of that name, and returns nil for UTF-8.
func Encoding(options *option.Set) encoding.Encoding {
	name, ok := options.Lookup("encoding", "charset", "serialization.encoding")
	found, err := htmlindex.Get(name)
	if ok && err != nil {
		options.Refuse("encoding", "a name such as windows-1252, utf-16 or shift_jis", name)
	}
	if found == unicode.UTF8 {
		return nil
	}
	return found
}

// Text is a file as UTF-8. Offsets count the bytes of that.
type Text struct {
	File dataset.File
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
	// BlockBytes is 0 for the size that suits the file's store.
	BlockBytes int
	// Scope lends the buffer, and Stopped returns an error once the reading should end.
	Scope   *memory.Scope
	Stopped func() error
}

// Open returns the text of a file, for a job to look at. A byte-order mark overrides the encoding.
func Open(job *exec.Job, file dataset.File, named encoding.Encoding) (Text, error) {
	t := Text{File: file, Encoding: named, BlockBytes: int(job.Settings.TextBytes), Stopped: job.Context().Err}
	return t.Marked()
}

// OpenToScan is [Open] for a worker, whose scope lends the buffer.
func OpenToScan(w *exec.Worker, scope *memory.Scope, file dataset.File, named encoding.Encoding) (Text, error) {
	t, err := Open(w.Job, file, named)
	t.Scope, t.Stopped = scope, w.Err
	return t, err
}

// Marked sends a file in UTF-16 through the decoder, as its offsets are not those of its text.
func (t Text) Marked() (Text, error) {
	if !t.Seekable() {
		return t, nil
	}
	start, _, err := t.Window(0, 2)
	if mark := string(start); mark == "\xFF\xFE" || mark == "\xFE\xFF" {
		t.Encoding = encoding.Nop
	}
	return t, err
}

func (t Text) codec() string {
	switch extension := strings.ToLower(path.Ext(t.File.Name)); extension {
	case ".gz", ".zst", ".bz2", ".snappy", ".lz4", ".deflate", ".xz", ".zip":
		return extension
	}
	return ""
}

// Seekable reports whether the text can be read from the middle.
func (t Text) Seekable() bool { return t.Encoding == nil && t.codec() == "" }

// Size estimates the length of the text.
func (t Text) Size() int64 {
	const usualRatio = 4
	if t.codec() != "" {
		return usualRatio * t.File.Size
	}
	return t.File.Size
}

// open returns the text between two offsets, and the function that ends its reading.
func (t Text) open(from, to int64) (text io.Reader, done func(), err error) {
	done = func() {}
	if t.Seekable() || t.File.Size == 0 {
		return section{io.NewSectionReader(t.File, from, max(min(to, t.File.Size)-from, 0))}, done, nil
	}
	text = bufio.NewReaderSize(section{io.NewSectionReader(t.File, 0, t.File.Size)}, localBlock)
	switch codec := t.codec(); codec {
	case "":
	case ".gz":
		text, err = gzip.NewReader(text)
	case ".bz2":
		text = bzip2.NewReader(text)
	case ".zst":
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err == nil {
			text, done = decoder, decoder.Close
		}
	default:
		err = fault.Unsupported("text compressed as %s. It reads .gz, .zst and .bz2", codec)
	}
	if err != nil {
		return nil, nil, err
	}
	text = transform.NewReader(text, unicode.BOMOverride(cmp.Or(t.Encoding, encoding.Nop).NewDecoder()))
	if _, err = io.CopyN(io.Discard, text, from); err != nil && !errors.Is(err, io.EOF) {
		done()
		return nil, nil, err
	}
	return io.LimitReader(text, to-from), done, nil
}

// section refuses a file that ends before the size that it was listed with.
type section struct{ *io.SectionReader }

func (s section) Read(p []byte) (int, error) {
	n, err := s.SectionReader.Read(p)
	if errors.Is(err, io.EOF) {
		if at, _ := s.Seek(0, io.SeekCurrent); at < s.Size() {
			return n, errors.New("it was changed while it was being read")
		}
	}
	return n, err
}

// fill differs from io.ReadFull in that it tells the end of a text from a decompressor's unexpected one.
func fill(text io.Reader, p []byte) (n int, ended bool, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = text.Read(p[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		return n, true, nil
	}
	return n, false, err
}

// Window returns up to n bytes from an offset, unchecked, and whether the text ends with them.
func (t Text) Window(from int64, n int) (window []byte, ended bool, err error) {
	text, done, err := t.open(from, End)
	if err != nil {
		return nil, false, err
	}
	defer done()
	if t.Seekable() {
		n = int(min(int64(n), max(t.File.Size-from, 0)+1))
	}
	window = make([]byte, n)
	n, ended, err = fill(text, window)
	return window[:n], ended, err
}

// Block is a part of a text. It is valid UTF-8, and ends with a line unless it is the last.
type Block struct {
	Text   []byte
	Offset int64
	Last   bool
}

// Parser reads the whole records that a block starts with, and returns their length. The rest comes again, at the
// start of the next block. It returns [ErrEnough] to see no more.
type Parser func(Block) (used int, err error)

// ErrEnough ends a reading early, and is not passed on.
var ErrEnough = errors.New("enough was read")

// ByteOrderMark may start a file, and is no part of its text.
const ByteOrderMark = "\uFEFF"

// Read parses the text between two offsets, and gives a [Mistake] its line.
func (t Text) Read(from, to int64, parse Parser) error {
	size := cmp.Or(t.BlockBytes, localBlock)
	if t.BlockBytes == 0 && !t.File.IsLocal() && t.Scope != nil {
		size = int(min(remoteBlock, max(t.Scope.Pool().Limit()/256, localBlock)))
	}
	if t.Seekable() {
		size = int(min(int64(size), max(min(to, t.File.Size)-from, 0)+1))
	}
	text, done, err := t.open(from, to)
	if err != nil {
		return err
	}
	defer done()
	b := blocks{Text: t, text: text, offset: from}
	defer func() { memory.Free(t.Scope, b.buffer) }()
	err = b.read(size, parse)
	if mistake, ok := errors.AsType[*Mistake](err); ok {
		return t.Place(b.offset, mistake)
	}
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}

type blocks struct {
	Text
	text io.Reader
	// buffer starts at offset, and its first held bytes have been read.
	buffer []byte
	offset int64
	held   int
}

func (b *blocks) read(size int, parse Parser) error {
	for {
		if err := errors.Join(b.Stopped(), b.makeRoom(size)); err != nil {
			return err
		}
		n, last, err := fill(b.text, b.buffer[b.held:])
		if err != nil {
			return err
		}
		if b.held += n; b.offset == 0 && bytes.HasPrefix(b.buffer[:b.held], []byte(ByteOrderMark)) {
			b.drop(len(ByteOrderMark))
		}
		block := Block{Text: b.buffer[:b.held], Offset: b.offset, Last: last}
		if !last {
			block.Text = WholeLines(block.Text)
		}
		if err := CheckUTF8(block.Text); err != nil {
			return err
		}
		used, err := parse(block)
		if err != nil || last {
			return err
		}
		b.drop(used)
	}
}

func (b *blocks) drop(n int) {
	b.held = copy(b.buffer, b.buffer[n:b.held])
	b.offset += int64(n)
}

// makeRoom grows a buffer that is more than half full of one record, so that no byte is parsed many times.
func (b *blocks) makeRoom(size int) error {
	const most = MaxRecordBytes + 2
	if b.held >= most {
		return Malformed(0, "the record is longer than the limit of %s. A quote or a bracket may never be closed",
			memory.FormatBytes(MaxRecordBytes))
	}
	if b.buffer != nil {
		if size = min(2*len(b.buffer), most); b.held <= len(b.buffer)/2 || size == len(b.buffer) {
			return nil
		}
	}
	larger, err := memory.Alloc[byte](b.Scope, size)
	if err != nil {
		return err
	}
	copy(larger, b.buffer[:b.held])
	memory.Free(b.Scope, b.buffer)
	b.buffer = larger
	return nil
}

// WholeLines cuts a text after its last line end. A final CR is none, since an LF may follow it.
func WholeLines(text []byte) []byte {
	for i := len(text) - 1; i >= 0; i-- {
		if text[i] == '\n' || text[i] == '\r' && i < len(text)-1 {
			return text[:i+1]
		}
	}
	return nil
}

// CheckUTF8 returns a [Mistake] at the first byte that is not UTF-8.
func CheckUTF8(text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	for at := 0; ; {
		r, width := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && width == 1 {
			return Malformed(at, "the byte 0x%02X is not UTF-8. Name the file's encoding with the option encoding, "+
				"such as windows-1252 or utf-16", text[at])
		}
		at += width
	}
}

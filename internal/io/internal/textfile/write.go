package textfile

import (
	"bytes"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
)

// Speller appends the lines of a batch of flat columns.
type Speller func(text []byte, batch *vector.Batch) ([]byte, error)

// writer is the [output.Format] of a text. Each block is compressed by itself, since gzip members and zstd frames that
// follow each other are one valid file.
type writer struct {
	extension string
	header    []byte
	spell     Speller
	encoding  encoding.Encoding
	compress  func(text []byte) []byte
}

// NewWriter reads the options compression and encoding, and returns the first mistake in any option.
func NewWriter(options *option.Set, extension string, header []byte, spell Speller) (_ output.Format, err error) {
	w := &writer{extension: extension, spell: spell, encoding: Encoding(options)}
	w.compress = func(text []byte) []byte { return text }
	switch codec := options.Text("compression", options.Text("codec", "none")); strings.ToLower(codec) {
	case "none", "uncompressed":
	case "gzip":
		w.extension, w.compress = extension+".gz", gzipMember
	case "zstd":
		w.extension, w.compress = extension+".zst", func(text []byte) []byte { return zstdEncoder().EncodeAll(text, nil) }
	default:
		options.Fail(fault.New("CODEC_NOT_AVAILABLE", "text is written with gzip, zstd or none, and not with %q", codec))
	}
	header, err = w.encode(header)
	options.Fail(err)
	w.header = w.compress(header)
	return w, options.Err()
}

var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true)) // the options are valid
	return encoder
})

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func gzipMember(text []byte) []byte {
	var member bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&member)
	_, _ = w.Write(text) // a buffer cannot fail
	_ = w.Close()
	w.Reset(nil)
	return member.Bytes()
}

func (w *writer) encode(text []byte) ([]byte, error) {
	if w.encoding == nil {
		return text, nil
	}
	encoded, err := w.encoding.NewEncoder().Bytes(text)
	if err != nil {
		return nil, fault.New("MALFORMED_CHARACTER_CODING",
			"a value has a character that %v lacks. Leave out the option encoding to write UTF-8", w.encoding)
	}
	return encoded, nil
}

func (w *writer) Extension() string   { return w.extension }
func (w *writer) Header() []byte      { return w.header }
func (w *writer) Footer([]any) []byte { return nil }

func (w *writer) NewEncoder(scope *memory.Scope) output.Encoder {
	return &encoder{writer: w, scope: scope}
}

type encoder struct {
	*writer
	scope       *memory.Scope
	flat        vector.Batch
	lines, text []byte
	rows        int64
}

func (e *encoder) Append(batch *vector.Batch) (err error) {
	e.flat.Columns, e.flat.Len = e.flat.Columns[:0], batch.Len
	for _, column := range batch.Columns {
		e.flat.Columns = append(e.flat.Columns, column.Flat())
	}
	if e.lines, err = e.spell(e.lines[:0], &e.flat); err != nil {
		return err
	}
	lines, err := e.encode(e.lines)
	if err != nil {
		return err
	}
	held := len(e.text)
	if e.text, err = memory.Resize(e.scope, e.text, held+len(lines)); err != nil {
		return err
	}
	copy(e.text[held:], lines)
	e.rows += int64(batch.Len)
	return nil
}

func (e *encoder) Size() int { return len(e.text) }

func (e *encoder) Finish(scope *memory.Scope) (block output.Block, err error) {
	data := e.compress(e.text)
	block.Rows = e.rows
	e.rows, e.text = 0, e.text[:0]
	block.Data, err = memory.Alloc[byte](scope, len(data))
	copy(block.Data, data)
	return block, err
}

package formattest

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/storage"
)

// oneFile is a store that has only the file at oneFileName.
type oneFile struct {
	storage.Store
	content []byte
	// requests and bytes count what was read.
	requests, bytes atomic.Int64
}

const oneFileName = "test://sample"

func (f *oneFile) Stat(_ context.Context, name string) (storage.Entry, error) {
	if name != oneFileName {
		return storage.Entry{}, fs.ErrNotExist
	}
	return storage.Entry{Name: name, Size: int64(len(f.content))}, nil
}

func (f *oneFile) Open(_ context.Context, name string) (storage.Reader, error) {
	if name != oneFileName {
		return nil, fs.ErrNotExist
	}
	return f, nil
}

func (*oneFile) List(context.Context, string) ([]storage.Entry, error) { return nil, fs.ErrNotExist }
func (*oneFile) Close() error                                          { return nil }

func (f *oneFile) ReadAt(p []byte, offset int64) (int, error) {
	f.requests.Add(1)
	f.bytes.Add(int64(len(p)))
	return bytes.NewReader(f.content).ReadAt(p, offset)
}

// newReader returns a function that reads any content, and fails the test at a crash.
func newReader(t testing.TB, format string, more ...frame.Option) func(t *testing.T, content []byte, o options) error {
	t.Helper()
	store := &oneFile{}
	e := newEngine(t, append(more, frame.WithStore("test", store))...)
	return func(t *testing.T, content []byte, o options) error {
		t.Helper()
		store.content = content
		err := e.Read(format, o, oneFileName).Limit(10_000).Print(t.Context(), &bytes.Buffer{}, frame.PrintJSONL)
		isCrash := err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR")
		if isCrash && !bytes.Contains(content, []byte("INTERNAL_ERROR")) {
			t.Fatalf("%v, for %q", err, content)
		}
		return err
	}
}

func fuzzText(f *testing.F, format string, choices []options, seeds ...string) {
	f.Helper()
	read, readInPieces := newReader(f, format), newReader(f, format, frame.WithSetting("keel.test.textBytes", "5"))
	for i := range choices {
		for _, seed := range seeds {
			f.Add([]byte(seed), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, content []byte, choice uint8) {
		_ = read(t, content, choices[int(choice)%len(choices)])
		_ = readInPieces(t, content, choices[int(choice)%len(choices)])
	})
}

const fuzzSchema = "a int, b array<struct<x:date,y:binary>>, c map<int,timestamp>, d decimal(5,2)"

func FuzzCSV(f *testing.F) {
	choices := []options{
		{}, {"mode": "permissive", "schema": fuzzSchema},
		{"mode": "dropMalformed", "sep": "::", "comment": "#", "escape": `\`, "skipRows": "1"},
		{"mode": "permissive", "sep": "\t", "totals": "skip"},
	}
	fuzzText(f, "csv", choices, "Title\n\na;b\r\n\"1,5\";3/14/2024 1:02 PM\n",
		"a,b,c,d\n1,\"[{\"\"x\"\":\"\"2024-01-02\"\"}]\",{},1e2\n", "\n#\na::\"b\\\"\"\n1::2")
}

func FuzzJSON(f *testing.F) {
	fuzzText(f, "json", []options{{}, {"mode": "permissive", "schema": fuzzSchema}, {"mode": "dropMalformed"}},
		`{"a":1,"b":[{"x":"2024-01-02","y":"AA=="}],"c":{"1":null},"d":1e2}`+"\n{}", "[{\"a\":\n[NaN]},{\"A\":\"\\u00e9\"}]")
}

func FuzzHiveText(f *testing.F) {
	choices := []options{
		{"schema": fuzzSchema}, {"schema": fuzzSchema, "escape.delim": `\`, "skip.header.line.count": "1"},
	}
	fuzzText(f, "hivetext", choices, "1\x012024-01-02\x03AA==\x02\\N\x011\x032024-01-02 03:04:05\x011.5\n\\\x01\n")
}

func arrowSample(t testing.TB, o options) []byte {
	t.Helper()
	rows := newEngine(t).SQL("SELECT id, array('a', NULL) a, map(id, struct(1.5)) m FROM range(3)")
	return []byte(must(written(t, rows, "arrow", o)))
}

func FuzzArrow(f *testing.F) {
	file, stream := arrowSample(f, nil), arrowSample(f, options{"stream": "true", "compression": "zstd"})
	fuzzText(f, "arrow", []options{{}}, string(file), string(stream))
}

func TestDamagedArrowIsAnError(t *testing.T) {
	read := newReader(t, "arrow")
	for _, o := range []options{{"compression": "lz4"}, {"stream": "true"}} {
		t.Run(fmt.Sprint(o), func(t *testing.T) {
			sound := arrowSample(t, o)
			for _, size := range []int{0, 7, 100, len(sound) - 20} {
				requireError(t, read(t, sound[:size], nil), oneFileName, "cut short")
			}
			for at := range sound {
				damaged := bytes.Clone(sound)
				damaged[at] ^= 0x7F
				_ = read(t, damaged, nil)
			}
		})
	}
}

func TestCutCompressedTextIsAnError(t *testing.T) {
	e := newEngine(t)
	for compression, name := range map[string]string{"gzip": "cut.csv.gz", "zstd": "cut.csv.zst"} {
		content := must(written(t, e.Range(0, 5000), "csv", options{"compression": compression}))
		_, err := rowsOf(t, e.Read("", nil, save(t, name, content[:len(content)-9])))
		requireError(t, err, name)
	}
}

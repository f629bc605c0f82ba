package parquetio_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func TestADamagedFileIsNamedWithItsFault(t *testing.T) {
	whole := fixture("pyarrow-indexed")
	flipped := bytes.Clone(whole)
	flipped[60] ^= 1
	footer := len(whole) - 8 - int(binary.LittleEndian.Uint32(whole[len(whole)-8:]))
	garbage := bytes.Repeat([]byte{0x19}, len(whole)-8-footer)
	for want, content := range map[string][]byte{
		"it is empty":                    nil,
		"it is not a Parquet file":       []byte("id,name\n1,a\n"),
		"truncated":                      whole[:len(whole)/2],
		"claims a footer of":             []byte("PAR1....\xff\xff\xff\x7fPAR1"),
		"encrypted":                      slices.Concat(whole[:len(whole)-4], []byte("PARE")),
		"lies outside the file":          slices.Concat(whole[:100], whole[footer:]),
		"its footer cannot be used":      slices.Concat(whole[:footer], garbage, whole[len(whole)-8:]),
		"it does not match its checksum": flipped,
	} {
		_, err := (&reading{content: content}).run(t, false)
		text := fmt.Sprint(err)
		if !fault.HasClass(err, "FAILED_READ_FILE") || !strings.Contains(text, fileName) || !strings.Contains(text, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// checkSurvives reads what may be anything. It must give rows or blame the file, and free its memory.
func checkSurvives(t *testing.T, content []byte) {
	t.Helper()
	inPieces := &reading{
		tiny: true, schema: "id bigint, text string, items array<int>", filter: "id in (44, 201) or text = 'x'",
	}
	for _, r := range []*reading{{}, inPieces} {
		r.content = content
		r.options = map[string]string{"verifychecksums": "false"}
		r.mostRows = 5000
		_, err := r.run(t, true)
		if err != nil && !errors.Is(err, errTooManyRows) && !strings.Contains(err.Error(), "cannot read "+fileName) {
			t.Fatal(err)
		}
		if used := scheduler.Memory.Used(); used != 0 {
			t.Fatalf("%d bytes are still in use", used)
		}
	}
}

func TestChangedBytesNeverPanic(t *testing.T) {
	for seed := range 700 {
		r := testkit.NewRandom(seed)
		content := fixture(writers[seed%len(writers)])
		for range 1 + r.IntN(3) {
			at := r.IntN(len(content))
			content[at] = testkit.OneOf(r, 0, 0xff, 0x7f, content[at]+1, content[at]^1<<r.IntN(8))
		}
		checkSurvives(t, content)
	}
}

// The file's pages have checksums, and its last bytes say where its footer is.
func TestDamageToAPageOrACutIsAlwaysCaught(t *testing.T) {
	for seed, codec := range []string{"snappy", "zstd", "gzip", "none"} {
		r := testkit.NewRandom(seed)
		columnTypes := []types.Type{types.Long, types.String, types.Array(types.Int)}
		sound := encodeFile(t, codec, []*vector.Batch{r.Batch(columnTypes, 40)}, []*vector.Batch{r.Batch(columnTypes, 3)})
		for _, body := range pageBodies(sound) {
			damaged := bytes.Clone(sound)
			damaged[body.Offset+r.Int64N(body.Size)] ^= 1 << r.IntN(8)
			cut := slices.Delete(bytes.Clone(sound), int(body.Offset), int(body.Offset+1+r.Int64N(body.Size)))
			for _, content := range [][]byte{damaged, cut, sound[:body.Offset]} {
				if _, err := (&reading{content: content}).run(t, false); !fault.HasClass(err, "FAILED_READ_FILE") {
					t.Fatalf("%s, the page at %d: got %v", codec, body.Offset, err)
				}
			}
		}
	}
}

func pageBodies(content []byte) (bodies []meta.Extent) {
	for _, group := range must(meta.Read(bytes.NewReader(content), int64(len(content)))).Groups {
		for _, chunk := range group.Chunks {
			for at := chunk.Offset; at < chunk.Offset+chunk.Size; {
				header, size, err := meta.ParsePageHeader(content[at:])
				body := meta.Extent{Offset: at + int64(must(size, err)), Size: int64(header.Compressed)}
				bodies = append(bodies, body)
				at = body.Offset + body.Size
			}
		}
	}
	return bodies
}

func FuzzRead(f *testing.F) {
	for _, writer := range append(writers, "spark-julian") {
		f.Add(fixture(writer))
	}
	f.Fuzz(checkSurvives)
}

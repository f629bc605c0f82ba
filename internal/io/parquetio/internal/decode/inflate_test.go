package decode

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/internal/scratch"
)

// No writer in these tests gives Hadoop's framing, so it is made here: frames of one block and of two.
func TestHadoopsLZ4IsInflatedToASpillFile(t *testing.T) {
	job := exec.NewScheduler(1, 1<<20).Start(t.Context(), "inflate", settings.Default())
	defer job.End(nil)
	want := bytes.Repeat([]byte("a line of a page, "), 20_000)
	var stored []byte
	for frame := range slices.Chunk(want, 150_000) {
		stored = binary.BigEndian.AppendUint32(stored, uint32(len(frame)))
		for block := range slices.Chunk(frame, 100_000) {
			room := make([]byte, lz4.CompressBlockBound(len(block)))
			n, err := lz4.CompressBlock(block, room, nil)
			if err != nil {
				t.Fatal(err)
			}
			stored = append(binary.BigEndian.AppendUint32(stored, uint32(n)), room[:n]...)
		}
	}
	part, err := scratch.New(job).Extend(len(want))
	if err != nil {
		t.Fatal(err)
	}
	inflate := func(stored []byte) error {
		f := inflater{stopped: t.Context().Err, to: part, last: make([]byte, 0, 2*history)}
		return f.inflate(format.Lz4, bufio.NewReader(bytes.NewReader(stored)))
	}
	if err := inflate(stored); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(part.Reader()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got other bytes, and the error %v", err)
	}
	if inflate(stored[:len(stored)-1]) == nil {
		t.Error("a page that is cut short was taken")
	}
}

package dataset

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/io/mounts"
)

var formatsByExtension = map[string]string{
	".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".txt": "text",
	".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow", ".ipc": "arrow", ".orc": "orc", ".avro": "avro",
}

// guessFormat prefers Parquet, so that a stray file among Parquet files is reported as what it is.
func guessFormat(job *exec.Job, files []*file) (string, error) {
	if len(files) == 0 || slices.ContainsFunc(files, func(f *file) bool { return path.Ext(f.Name) == ".parquet" }) {
		return "parquet", nil
	}
	name := strings.ToLower(files[0].Name)
	compressed := strings.TrimSuffix(name, path.Ext(name))
	if format := cmp.Or(formatsByExtension[path.Ext(name)], formatsByExtension[path.Ext(compressed)]); format != "" {
		return format, nil
	}
	starts, err := eachFile(job, files[:1], func(f File) ([]byte, error) { return io.ReadAll(io.NewSectionReader(f, 0, min(f.Size, 64))) })
	return formatOfContent(starts[0], files[0].isPipe()), err
}

// formatOfContent takes text only from a pipe, which has no name to go by.
func formatOfContent(start []byte, isPipe bool) string {
	for mark, format := range map[string]string{"PAR1": "parquet", "ARROW1": "arrow", "\xFF\xFF\xFF\xFF": "arrow", "Obj\x01": "avro"} {
		if bytes.HasPrefix(start, []byte(mark)) {
			return format
		}
	}
	switch text := bytes.TrimLeft(start, "\uFEFF \t\r\n"); {
	case !isPipe && bytes.HasPrefix(start, []byte("ORC")):
		return "orc"
	case !isPipe:
		return "parquet"
	case bytes.IndexAny(text, "{[") == 0:
		return "json"
	}
	return "csv"
}

func (f *file) isPipe() bool {
	_, ok := f.store.(*mounts.Pipes)
	return ok
}

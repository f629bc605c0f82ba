package dataset

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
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
	if at := slices.IndexFunc(files, func(f *file) bool { return FormatOfName(f.Name) != "" }); at >= 0 {
		return sharedFormat(files[at], files)
	}
	starts, err := eachFile(job, files[:1], func(f File) ([]byte, error) {
		return io.ReadAll(io.NewSectionReader(f, 0, min(f.Size, 64)))
	})
	return formatOfContent(starts[0], files[0].isPipe()), err
}

// FormatOfName returns "" if neither the name's extension nor the one before, as in a.csv.gz, is that of a format.
func FormatOfName(name string) string {
	name = strings.ToLower(name)
	compressed := strings.TrimSuffix(name, path.Ext(name))
	return cmp.Or(formatsByExtension[path.Ext(name)], formatsByExtension[path.Ext(compressed)])
}

// sharedFormat returns the format of one file, unless the name of another does not bear it out. Nearly any file can be
// read as text, so the lines of a stray one would pass for rows.
func sharedFormat(named *file, files []*file) (string, error) {
	format := FormatOfName(named.Name)
	for _, f := range files {
		if f.Size > 0 && !f.isPipe() && FormatOfName(f.Name) != format {
			return "", fault.New("UNABLE_TO_INFER_SCHEMA", "%s is %s by its name, and %s is not. "+
				"Choose the files with a glob or the option pathGlobFilter, or name the format that all of them have",
				named.Name, format, f.Name)
		}
	}
	return format, nil
}

// formatOfContent takes text only from a pipe, which has no name to go by.
func formatOfContent(start []byte, isPipe bool) string {
	for mark, format := range map[string]string{
		"PAR1": "parquet", "ARROW1": "arrow", "\xFF\xFF\xFF\xFF": "arrow", "Obj\x01": "avro",
	} {
		if bytes.HasPrefix(start, []byte(mark)) {
			return format
		}
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), start) // neither decoder fails
	switch text = bytes.TrimLeft(text, " \t\r\n"); {
	// Text may start with the same letters, but has no bytes below the tab.
	case bytes.HasPrefix(start, []byte("ORC")) && (!isPipe || slices.Min(start) < '\t'):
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

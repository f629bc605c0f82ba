// Package formats lists the file formats that Keel has.
//
// To add one, give it a package beside this, with a [dataset.Format] to read it and an [output.Format] to write it, and
// name both here.
package formats

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/arrowio"
	"github.com/keel/keel/internal/io/avroio"
	"github.com/keel/keel/internal/io/csvio"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/jsonio"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/io/textio"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

// Readers returns the formats that can be read, by name.
func Readers() map[string]dataset.Format {
	return map[string]dataset.Format{
		"parquet": parquetio.Reader{}, "csv": csvio.Reader{}, "json": jsonio.Reader{}, "jsonl": jsonio.Reader{},
		"text": textio.Lines{}, "hivetext": textio.Hive{}, "arrow": arrowio.Reader{}, "avro": &avroio.Reader{},
	}
}

// writers has the formats that can be written, by name. Each takes its own options, with keys in lower case.
var writers = map[string]func(*exec.Job, types.Schema, map[string]string) (output.Format, error){
	"parquet": newParquetWriter, "csv": csvio.NewWriter, "json": jsonio.NewWriter, "jsonl": jsonio.NewWriter,
	"text": textio.NewLinesWriter, "hivetext": textio.NewHiveWriter, "arrow": arrowio.NewWriter,
	"avro": avroio.NewWriter,
}

func newParquetWriter(job *exec.Job, schema types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	codec, _ := set.Lookup("compression", "parquet.compression")
	annotations, err := annotation.FromOption(set.Text(annotation.Option, ""))
	set.Fail(err)
	if err := set.Finish(option.WritingParquet); err != nil {
		return nil, err
	}
	return parquetio.NewWriter(schema, annotations, cmp.Or(codec, job.Settings.Compression))
}

// CheckWriter refuses a format that cannot be written.
func CheckWriter(name string) error {
	if writers[strings.ToLower(name)] == nil {
		return fault.Unsupported("writing the format %q. It writes %s", name, list.Join(slices.Sorted(maps.Keys(writers))))
	}
	return nil
}

// NewWriter returns the writer of a format that passed [CheckWriter], for files of a schema.
func NewWriter(job *exec.Job, name string, options map[string]string, schema types.Schema) (output.Format, error) {
	return writers[strings.ToLower(name)](job, schema, options)
}

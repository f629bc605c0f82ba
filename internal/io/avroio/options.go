package avroio

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/kernel/avro"
)

// schemaOption gives a schema in JSON. Every other way to give one is turned into it.
const schemaOption = "avroschema"

// CompleteOptions implements [dataset.OptionCompleter]. As in Spark and Hive, a schema counts for more than its URL.
func (*Reader) CompleteOptions(job *exec.Job, options map[string]string) (err error) {
	const rebaseOption = "datetimerebasemode"
	if _, isGiven := options[rebaseOption]; !isGiven {
		options[rebaseOption] = job.Settings.AvroRebaseMode
	}
	take := func(key string) string {
		defer delete(options, key)
		if options[key] == "none" { // Hive's way to take a property back
			return ""
		}
		return options[key]
	}
	text := cmp.Or(take(schemaOption), take("avro.schema.literal"))
	if location := cmp.Or(take("avroschemaurl"), take("avro.schema.url")); text == "" && location != "" {
		if scheme := mounts.Scheme(location); scheme == "http" || scheme == "https" {
			return fault.Unsupported("an avroSchemaUrl on the web. Copy the schema to a file, or give it as avroSchema")
		}
		if text, err = readSchema(job.Context(), dataset.LibraryOf(job).Stores, location); err != nil {
			return fault.New("INVALID_OPTIONS", "cannot read the avroSchemaUrl %s: %w", fault.HidePasswords(location), err)
		}
	}
	if text != "" {
		options[schemaOption] = withoutComments(text)
	}
	return nil
}

func readSchema(ctx context.Context, stores mounts.Stores, location string) (string, error) {
	store, name, err := stores.Find(location)
	if err != nil {
		return "", err
	}
	entry, err := store.Stat(ctx, name)
	if err != nil {
		return "", err
	}
	if entry.IsFolder || entry.Size > mostHeaderBytes {
		return "", errors.New("it is a folder, or a file of over 16 MiB")
	}
	file, err := store.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it was only read
	content, err := io.ReadAll(io.NewSectionReader(file, 0, entry.Size))
	if err != nil {
		return "", err
	}
	text := strings.TrimPrefix(string(content), "\uFEFF")
	_, err = avro.Parse(withoutComments(text))
	return text, err
}

var stringOrComment = lazy.Regexp(`"(?:[^"\\]|\\.)*"|//.*|(?s:/\*.*?\*/)`)

// withoutComments makes JSON of a schema with comments, which Java's parser allows and other readers of a file do not.
func withoutComments(text string) string {
	return stringOrComment().ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return " "
	})
}

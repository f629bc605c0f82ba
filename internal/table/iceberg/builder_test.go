package iceberg_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/keel/keel/internal/base/list"
)

type object = map[string]any

// builder writes a table by the specification, with other libraries than those that read it. Spec 0 has no fields, and
// spec 1 is the identity of part.
type builder struct {
	folder string
	// manifests are the entries of the next manifest list.
	manifests []object
	files     int
}

// row is one of the table, or of a file of equality deletes.
type row struct {
	Key  *int64  `parquet:"key,optional,id(1)"`
	Name *string `parquet:"name,optional,id(2)"`
	Part *string `parquet:"part,optional,id(3)"`
	// Serial tells the rows apart.
	Serial int64 `parquet:"serial,id(4)"`
}

type position struct {
	Path string `parquet:"file_path,id(2147483546)"`
	Row  int64  `parquet:"pos,id(2147483545)"`
}

func newBuilder(t *testing.T) *builder { return &builder{folder: filepath.ToSlash(t.TempDir())} }

func (b *builder) store(folder, ending string, content []byte) string {
	b.files++
	name := fmt.Sprintf("%s/%s/%d.%s", b.folder, folder, b.files, ending)
	writeFile(name, content)
	return name
}

const dataRows, positionDeletes, equalityDeletes = 0, 1, 2

// fileOf writes a Parquet file, and returns the data_file of its manifest entry.
func fileOf[T any](b *builder, content int, part *string, rows []T) object {
	var out bytes.Buffer
	must(0, parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(3), parquet.PageBufferSize(256),
		parquet.WriteBufferSize(0)))
	return object{
		"content": content, "file_path": b.store("data", "parquet", out.Bytes()), "file_format": "PARQUET",
		"partition": object{"part": part}, "record_count": len(rows), "file_size_in_bytes": out.Len(),
	}
}

// withKeyBounds gives a data file its statistics.
func withKeyBounds(file object, rows []row) object {
	keys := list.Filter(rows, func(r row) bool { return r.Key != nil })
	file["value_counts"] = []object{{"key": 1, "value": len(rows)}}
	file["null_value_counts"] = []object{{"key": 1, "value": len(rows) - len(keys)}}
	if len(keys) > 0 {
		low, high := *keys[0].Key, *keys[0].Key
		for _, r := range keys {
			low, high = min(low, *r.Key), max(high, *r.Key)
		}
		file["lower_bounds"] = []object{{"key": 1, "value": binary.LittleEndian.AppendUint64(nil, uint64(low))}}
		file["upper_bounds"] = []object{{"key": 1, "value": binary.LittleEndian.AppendUint64(nil, uint64(high))}}
	}
	return file
}

func record(name string, fields ...string) string {
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(fields, ","))
}

// avroField takes a type's name or its JSON. Every field may be null, so that a test can leave any out.
func avroField(id int, name, t string) string {
	if t[0] != '{' {
		t = `"` + t + `"`
	}
	return fmt.Sprintf(`{"name": %q, "field-id": %d, "type": ["null", %s], "default": null}`, name, id, t)
}

func byField(id, keyID int, name, t string) string {
	pair := record(name+"_pair", avroField(keyID, "key", "int"), avroField(keyID+1, "value", t))
	return avroField(id, name, `{"type": "array", "logicalType": "map", "items": `+pair+`}`)
}

func entrySchema(partition ...string) *avro.Schema {
	return avro.MustParse(record("manifest_entry",
		avroField(0, "status", "int"), avroField(3, "sequence_number", "long"), avroField(2, "data_file", record("r2",
			avroField(134, "content", "int"), avroField(100, "file_path", "string"), avroField(101, "file_format", "string"),
			avroField(102, "partition", record("r102", partition...)), avroField(103, "record_count", "long"),
			avroField(104, "file_size_in_bytes", "long"), byField(109, 119, "value_counts", "long"),
			byField(110, 121, "null_value_counts", "long"), byField(125, 126, "lower_bounds", "bytes"),
			byField(128, 129, "upper_bounds", "bytes"), avroField(131, "key_metadata", "bytes"),
			avroField(135, "equality_ids", `{"type": "array", "items": "int"}`),
			avroField(143, "referenced_data_file", "string"), avroField(144, "content_offset", "long"),
			avroField(145, "content_size_in_bytes", "long")))))
}

var (
	entrySchemas = []*avro.Schema{entrySchema(), entrySchema(avroField(1000, "part", "string"))}
	listSchema   = avro.MustParse(record("manifest_file",
		avroField(500, "manifest_path", "string"), avroField(501, "manifest_length", "long"),
		avroField(502, "partition_spec_id", "int"), avroField(517, "content", "int"),
		avroField(515, "sequence_number", "long"), avroField(504, "added_files_count", "int"),
		avroField(505, "existing_files_count", "int")))
)

// avroFile has a block for each record.
func avroFile(schema *avro.Schema, header map[string][]byte, records []object) []byte {
	var out bytes.Buffer
	w := must(ocf.NewWriter(&out, schema, ocf.WithSchema(schema.String()), ocf.WithMetadata(header),
		ocf.WithBlockCount(1), ocf.WithSyncMarker([16]byte{1, 2, 3})))
	for _, r := range records {
		must(0, w.Encode(r))
	}
	must(0, w.Close())
	return out.Bytes()
}

// added is an entry that inherits its manifest's sequence number.
func added(file object) object { return object{"status": 1, "data_file": file} }

// addManifest takes entries that are all of data, or all of deletes. It returns the manifest's entry in the list.
func (b *builder) addManifest(spec int, sequence int64, entries ...object) object {
	content := avroFile(entrySchemas[spec], map[string][]byte{"partition-spec-id": fmt.Append(nil, spec)}, entries)
	listed := object{
		"manifest_path": b.store("metadata", "avro", content), "manifest_length": len(content), "partition_spec_id": spec,
		"content": min(entries[0]["data_file"].(object)["content"].(int), 1), "sequence_number": sequence,
		"added_files_count": len(entries), "existing_files_count": 0,
	}
	b.manifests = append(b.manifests, listed)
	return listed
}

func column(id int, name string, t any) object { return object{"id": id, "name": name, "type": t} }

func schemaOf(id int, columns ...object) object {
	return object{"type": "struct", "schema-id": id, "fields": columns}
}

var columns = []object{
	column(1, "key", "long"), column(2, "name", "string"), column(3, "part", "string"), column(4, "serial", "long"),
}

func specOf(id int, transform string) object {
	field := object{"name": "part", "source-id": 3, "field-id": 1000, "transform": transform}
	return object{"spec-id": id, "fields": []object{field}}
}

var unpartitioned = object{"spec-id": 0, "fields": []object{}}

// finish writes a metadata file with one snapshot and some changes, and returns the table's folder.
func (b *builder) finish(changes object) string {
	metadata := object{
		"format-version": 2, "location": b.folder, "current-schema-id": 0, "schemas": []object{schemaOf(0, columns...)},
		"partition-specs": []object{unpartitioned, specOf(1, "identity")}, "current-snapshot-id": 7,
		"snapshots": []object{
			{"snapshot-id": 7, "manifest-list": b.store("metadata", "avro", avroFile(listSchema, nil, b.manifests))},
		},
	}
	maps.Copy(metadata, changes)
	writeFile(b.folder+"/metadata/v1.metadata.json", must(json.Marshal(metadata)))
	return b.folder
}

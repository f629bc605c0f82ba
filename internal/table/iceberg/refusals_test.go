package iceberg_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/keel/keel/internal/testing/testkit"
)

func withColumn(c object) object {
	return object{"format-version": 3, "schemas": []object{schemaOf(0, append(slices.Clone(columns), c)...)}}
}

func TestMetadataThatKeelCannotFollowIsRefused(t *testing.T) {
	b, e := newBuilder(t), newEngine(t)
	b.addManifest(1, 1, added(fileOf(b, dataRows, nil, []row{{}})))
	for message, changes := range map[string]object{
		"format version 4":           {"format-version": 4, "snapshots": "in another shape"},
		"no format-version":          {"format-version": nil},
		"encryption":                 {"properties": object{"encryption.key-id": "k"}},
		"name-mapping":               {"properties": object{"schema.name-mapping.default": "["}},
		"current schema":             {"current-schema-id": 5},
		"current snapshot, 8":        {"current-snapshot-id": 8},
		"partition spec 1":           {"partition-specs": []object{unpartitioned}},
		"no partition spec":          {"partition-specs": nil},
		"no manifest list":           {"snapshots": []object{{"snapshot-id": 7}}},
		"gone.avro":                  {"snapshots": []object{{"snapshot-id": 7, "manifest-list": b.folder + "/gone.avro"}}},
		"`again` has no ID":          withColumn(column(4, "again", "int")),
		"decimal(39,0)":              withColumn(column(5, "d", "decimal(39,0)")),
		"`l` has no valid type":      withColumn(column(5, "l", 3)),
		"INVALID_TABLE_METADATA":     {"schemas": "none"},
		"cannot be read as date":     {"schemas": []object{schemaOf(0, columns[2], column(4, "serial", "date"))}},
		"`element` has no ID of its": withColumn(column(5, "l", object{"type": "list", "element": "int"})),
	} {
		requireRefusal(t, e.IcebergTable(b.finish(changes)).Read(), message)
	}
	// These matter only to a query that reads the column.
	defaulted := column(5, "c", "int")
	defaulted["initial-default"] = 0
	for message, c := range map[string]object{
		"initial-default": defaulted, "variant": column(5, "c", "variant"), "timestamp_ns": column(5, "c", "timestamp_ns"),
		"`c.element` is of Iceberg's type geometry": column(5, "c",
			object{"type": "list", "element-id": 6, "element": "geometry(srid:4326)"}),
	} {
		table := e.IcebergTable(b.finish(withColumn(c))).Read()
		requireRefusal(t, table, message)
		requireRefusal(t, table.Filter(e.Expr("c IS NULL")).Select("serial"), message)
		requireRows(t, table.Select("serial"), "0")
	}
	requireRows(t, e.IcebergTable(b.finish(withColumn(column(5, "c", "unknown")))).Read().Select("c"), "<nil>")
}

func TestEntriesThatKeelCannotFollowAreRefused(t *testing.T) {
	e := newEngine(t)
	type keyless struct {
		Serial int64 `parquet:"serial,id(4)"`
	}
	type unnumbered struct{ Serial int64 }
	changed := func(file, changes object) object {
		maps.Copy(file, changes)
		return added(file)
	}
	data := func(changes object) func(*builder) object {
		return func(b *builder) object { return changed(fileOf(b, dataRows, nil, []row{{}}), changes) }
	}
	withStatus := func(status int) func(*builder) object {
		return func(b *builder) object { return object{"status": status, "data_file": fileOf(b, 0, nil, []row{{}})} }
	}
	negative := func(b *builder) object { return added(fileOf(b, positionDeletes, nil, []position{{"", -1}})) }
	byKey := object{"content": equalityDeletes, "equality_ids": []int{1}}
	for message, entry := range map[string]func(*builder) object{
		"encryption":          data(object{"key_metadata": []byte("k")}),
		`format "lance"`:      data(object{"file_format": "lance"}),
		"content is 3":        data(object{"content": 3}),
		"no path":             data(object{"file_path": nil}),
		"not a file":          data(object{"file_path": "/dev/stdin"}),
		"names no field":      data(object{"content": equalityDeletes}),
		"the field 9":         data(object{"content": equalityDeletes, "equality_ids": []int{9}}),
		"of the type double":  data(object{"content": equalityDeletes, "equality_ids": []int{5}}),
		"column `file_path`":  data(object{"content": positionDeletes}),
		"no data file or no":  data(object{"content": positionDeletes, "file_format": "puffin"}),
		"no field IDs":        func(b *builder) object { return added(fileOf(b, dataRows, nil, []unnumbered{{}})) },
		"by which it deletes": func(b *builder) object { return changed(fileOf(b, dataRows, nil, []keyless{{}}), byKey) },
		"negative":            negative,
		"status 3":            withStatus(3),
		"no sequence number":  withStatus(0),
	} {
		b := newBuilder(t)
		b.addManifest(0, 1, data(nil)(b))
		b.addManifest(0, 2, entry(b))
		requireRefusal(t, e.IcebergTable(b.finish(withColumn(column(5, "f", "double")))).Read(), message)
	}

	b := newBuilder(t)
	listed := b.addManifest(1, 2, data(byKey)(b))
	unknown := object{"partition-specs": []object{specOf(1, "zorder")}}
	requireRefusal(t, e.IcebergTable(b.finish(unknown)).Read(), "transform")
	listed["content"] = 0
	requireRefusal(t, e.IcebergTable(b.finish(nil)).Read(), "not of the kind")
}

func TestAManifestThatEndsAfterABlockIsFoundOut(t *testing.T) {
	b, e := newBuilder(t), newEngine(t)
	entry := added(fileOf(b, dataRows, nil, []row{{}}))
	short := b.addManifest(0, 1, entry)
	b.manifests = nil
	b.addManifest(0, 1, entry, entry)["manifest_path"] = short["manifest_path"]
	requireRefusal(t, e.IcebergTable(b.finish(nil)).Read(), "1 of its 2 files")
}

func vectorOf(bitmap []byte) []byte {
	body := append([]byte{0xd1, 0xd3, 0x39, 0x64}, bitmap...)
	blob := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	return binary.BigEndian.AppendUint32(blob, crc32.ChecksumIEEE(body))
}

func TestADeletionVectorIsChecked(t *testing.T) {
	e, bitmap := newEngine(t), must(roaring64.BitmapOf(0, 2).ToBytes())
	read := func(count int, blobs ...[]byte) ([]string, error) {
		b := newBuilder(t)
		file := fileOf(b, dataRows, nil, []row{{Serial: 0}, {Serial: 1}, {Serial: 2}})
		b.addManifest(0, 1, added(file))
		// A vector takes the place of all files of positions.
		b.addManifest(0, 1, added(fileOf(b, positionDeletes, nil, []position{{file["file_path"].(string), 1}})))
		for _, blob := range blobs {
			b.addManifest(0, 2, added(object{
				"content": positionDeletes, "file_format": "PUFFIN", "record_count": count,
				"file_path": b.store("data", "puffin", append([]byte("PFA1"), blob...)), "content_offset": 4,
				"content_size_in_bytes": len(blob), "referenced_data_file": file["file_path"],
			}))
		}
		return rowsOf(t, e.IcebergTable(b.finish(nil)).Read().Select("serial"))
	}
	sound := vectorOf(bitmap)
	if got := must(read(2, sound)); !slices.Equal(got, []string{"1"}) {
		t.Errorf("got %v, want the row 1", got)
	}
	_, err := read(3, sound)
	requireError(t, err, "FAILED_READ_FILE", "says 3")
	_, err = read(2, sound, sound)
	requireError(t, err, "2 deletion vectors")
	for _, blob := range [][]byte{
		sound[:5], bytes.Replace(sound, []byte{2, 0}, []byte{1, 0}, 1), vectorOf(nil), vectorOf(bitmap[:len(bitmap)-1]),
		vectorOf(append(bytes.Repeat([]byte{0x7f}, 8), bitmap[8:]...)),
	} {
		_, err = read(2, blob)
		requireError(t, err, "the deletion vector at byte 4")
	}
}

func TestDamagedMetadataNeverPanics(t *testing.T) {
	h := &history{builder: newBuilder(t), Random: testkit.NewRandom(1)}
	h.commit(1)
	h.commit(2)
	e, names := newEngine(t), must(filepath.Glob(h.finish(nil)+"/metadata/*"))
	failures := 0
	for range 200 {
		name := testkit.OneOf(h.Random, names...)
		sound := must(os.ReadFile(name))
		damaged, at := slices.Clone(sound), h.IntN(len(sound))
		if strings.HasSuffix(name, ".avro") && h.IntN(2) == 0 {
			at = len(sound) - 1 - h.IntN(100) // among the records
		}
		damaged[at] = testkit.OneOf(h.Random, 0, 1, '0', '9', 0xff, sound[at]^1)
		if h.IntN(10) == 0 {
			damaged = damaged[:at]
		}
		writeFile(name, damaged)
		_, err := rowsOf(t, e.IcebergTable(h.folder).Read().Filter(e.Expr("key > 1 AND part = 'a'")))
		if err != nil {
			failures++
		}
		if strings.Contains(fmt.Sprint(err), "INTERNAL_ERROR") {
			t.Fatalf("%s, at %d: %v", name, at, err)
		}
		writeFile(name, sound)
	}
	if failures < 100 {
		t.Errorf("only %d of the damaged tables were refused", failures)
	}
}

func TestAManifestListThatEndsAfterABlockIsFoundOut(t *testing.T) {
	b, e := newBuilder(t), newEngine(t)
	b.addManifest(0, 1, added(fileOf(b, dataRows, nil, []row{{}})))
	path := b.finish(nil)
	summary := object{"total-data-files": "1", "total-delete-files": "1"}
	name := only(t, b.folder+"/metadata/*.metadata.json")
	var metadata object
	check(t, json.Unmarshal(must(os.ReadFile(name)), &metadata))
	metadata["snapshots"].([]any)[0].(map[string]any)["summary"] = summary
	writeFile(name, must(json.Marshal(metadata)))
	requireRefusal(t, e.IcebergTable(path).Read(), "has 2 files, and its manifest list only 1")
}

func TestAFileThatLacksTheFieldOfItsPartitionIsRefused(t *testing.T) {
	b, e := newBuilder(t), newEngine(t)
	b.addManifest(1, 1, added(fileOf(b, dataRows, nil, []row{{}})))
	changes := withColumn(column(5, "s", object{"type": "struct", "fields": []object{column(6, "a", "string")}}))
	changes["partition-specs"] = []object{
		{"spec-id": 1, "fields": []object{{"source-id": 6, "field-id": 1000, "name": "a", "transform": "identity"}}},
	}
	requireRefusal(t, e.IcebergTable(b.finish(changes)).Read(), "by which it is partitioned")
}

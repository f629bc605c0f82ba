package iceberg

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/types"
)

// entry is a live file of a manifest.
type entry struct {
	*manifest
	// path is as the table records it, which is how deletes name a file.
	path, format   string
	content        content
	rows, sequence int64
	// partition follows the spec.
	partition []types.Value
	// statistics has only those that were asked for.
	statistics []statistics

	// equalityIDs are the fields by which a file deletes rows, in order.
	equalityIDs []int32
	// referenced is the one data file to which positions apply, or is empty.
	referenced string
	// offset and length place a deletion vector in its file.
	offset, length int64
}

type content int64

const (
	dataRows content = iota
	positionDeletes
	equalityDeletes
)

// statistics are those of a field in a file. Any may be null. The bounds are bytes.
type statistics struct {
	id                       int32
	values, nulls, low, high types.Value
}

func (e *entry) partitionKey() partitionKey { return e.spec.keyOf(e.specID, e.partition) }

func manifestSchema(s spec) *field {
	byField := func(id, keyID int32, name string, t types.Type) *field {
		return listOf(id, name, structOf(0, "", optional(keyID, "key", types.Long), optional(keyID+1, "value", t)))
	}
	partition := structOf(102, "partition")
	for i := range s {
		if s[i].hasValues() {
			partition.parts = append(partition.parts, required(optional(s[i].id, strconv.Itoa(i), s[i].storedType())))
		}
	}
	file := structOf(2, "data_file",
		optional(134, "content", types.Long), required(optional(100, "file_path", types.String)),
		required(optional(101, "file_format", types.String)), required(optional(103, "record_count", types.Long)),
		byField(109, 119, "value_counts", types.Long), byField(110, 121, "null_value_counts", types.Long),
		byField(125, 126, "lower_bounds", types.Binary), byField(128, 129, "upper_bounds", types.Binary),
		optional(131, "key_metadata", types.Binary), listOf(135, "equality_ids", optional(136, "", types.Long)),
		optional(143, "referenced_data_file", types.String),
		optional(144, "content_offset", types.Long), optional(145, "content_size_in_bytes", types.Long),
	)
	if len(partition.parts) > 0 {
		file.parts = append(file.parts, required(partition))
	}
	return structOf(0, "",
		required(optional(0, "status", types.Long)), optional(3, "sequence_number", types.Long), required(file))
}

// readManifests returns the live files of each manifest, with the statistics of some fields.
func readManifests(job *exec.Job, manifests []*manifest, ids []int32) ([][]*entry, error) {
	files, err := statAll(job, list.Map(manifests, func(m *manifest) string { return m.name }))
	if err != nil {
		return nil, err
	}
	return dataset.InspectEach(job, files, func(i int, file dataset.File) (entries []*entry, err error) {
		err = readRecords(job, file, manifestSchema(manifests[i].spec), func(r record) error {
			e, err := entryOf(manifests[i], r, ids)
			if e != nil {
				entries = append(entries, e)
			}
			return err
		})
		// An Avro file that ends after any of its blocks is valid.
		if m := manifests[i]; err == nil && file.Size < m.length && int64(len(entries)) < m.files.Low {
			err = fmt.Errorf("it is cut short: it has %d of its %d files", len(entries), m.files.Low)
		}
		return entries, err
	})
}

// entryOf returns nil for a file that the snapshot no longer has.
func entryOf(m *manifest, r record, ids []int32) (*entry, error) {
	const existing, added, deleted = 0, 1, 2
	status, sequence := r.value("status").Low, r.value("sequence_number")
	file, hasFile := r.inner("data_file")
	switch {
	case status == deleted:
		return nil, nil
	case status != existing && status != added || !hasFile:
		return nil, fmt.Errorf("an entry of the status %d is not valid", status)
	case file.value("key_metadata").Text != "":
		return nil, errEncrypted
	case !sequence.Valid && status == existing && m.sequence != 0:
		return nil, errors.New("an existing file has no sequence number")
	case !sequence.Valid:
		sequence.Low = m.sequence
	}
	e := &entry{
		manifest: m, sequence: sequence.Low, path: file.value("file_path").Text,
		format: strings.ToLower(file.value("file_format").Text), content: content(file.value("content").Low),
		rows:      file.value("record_count").Low,
		partition: make([]types.Value, len(m.spec)),
	}
	for i := range m.spec {
		if m.spec[i].hasValues() {
			partition, _ := file.inner("partition")
			e.partition[i] = partition.value(strconv.Itoa(i))
		}
	}
	e.readStatistics(file, ids)
	if e.content != dataRows {
		e.readDeletion(file)
	}
	return e, e.check()
}

func (e *entry) readStatistics(file record, ids []int32) {
	if len(ids) == 0 {
		return
	}
	e.statistics = list.Map(ids, func(id int32) statistics { return statistics{id: id} })
	read := func(name string, place func(*statistics) *types.Value) {
		file.each(name, func(pair record) {
			if key := pair.value("key"); key.Valid {
				if at := slices.Index(ids, int32(key.Low)); at >= 0 {
					*place(&e.statistics[at]) = pair.value("value")
				}
			}
		})
	}
	read("value_counts", func(s *statistics) *types.Value { return &s.values })
	read("null_value_counts", func(s *statistics) *types.Value { return &s.nulls })
	read("lower_bounds", func(s *statistics) *types.Value { return &s.low })
	read("upper_bounds", func(s *statistics) *types.Value { return &s.high })
}

func (e *entry) readDeletion(file record) {
	e.referenced = file.value("referenced_data_file").Text
	e.offset, e.length = file.value("content_offset").Low, file.value("content_size_in_bytes").Low
	for ids, row, end := file.items("equality_ids"); row < end; row++ {
		e.equalityIDs = append(e.equalityIDs, int32(ids.Value(row).Low))
	}
	slices.Sort(e.equalityIDs)
	e.equalityIDs = slices.Compact(e.equalityIDs)
}

func (e *entry) check() error {
	isVector := e.format == puffin && e.content == positionDeletes
	switch {
	case e.content < dataRows || e.content > equalityDeletes:
		return fault.Unsupported("a file whose content is %d", e.content)
	case e.holdsDeletes != (e.content != dataRows):
		return fmt.Errorf("%s is not of the kind of file that the manifest holds", e.path)
	case e.path == "":
		return errors.New("a file has no path")
	case e.content == equalityDeletes && len(e.equalityIDs) == 0:
		return fmt.Errorf("%s deletes by equality, and names no field", e.path)
	case isVector && (e.referenced == "" || e.offset < 0 || e.length <= 0):
		return fmt.Errorf("a deletion vector in %s has no data file or no place", e.path)
	case !isVector && !slices.Contains([]string{"parquet", "orc", "avro"}, e.format):
		return fault.Unsupported("Iceberg's files in the format %q", e.format)
	}
	return nil
}

package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/avroio"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// manifest is what a manifest list says of one.
type manifest struct {
	name string
	// length is not relied on, since a tool that moves a table may not keep it right.
	length       int64
	specID       int
	spec         spec
	holdsDeletes bool
	sequence     int64
	// files counts the live files, and rows their rows. Either may be null.
	files, rows types.Value
	// summaries follow the spec, if the list has them.
	summaries []partitionSummary
}

type partitionSummary struct {
	mayHaveNulls bool
	// low and high are bytes, or null.
	low, high types.Value
}

func listSchema() *field {
	return structOf(0, "",
		required(optional(500, "manifest_path", types.String)), required(optional(501, "manifest_length", types.Long)),
		required(optional(502, "partition_spec_id", types.Long)),
		optional(517, "content", types.Long), optional(515, "sequence_number", types.Long),
		optional(504, "added_files_count", types.Long), optional(505, "existing_files_count", types.Long),
		optional(512, "added_rows_count", types.Long), optional(513, "existing_rows_count", types.Long),
		listOf(507, "partitions", structOf(508, "", optional(509, "contains_null", types.Boolean),
			optional(510, "lower_bound", types.Binary), optional(511, "upper_bound", types.Binary))),
		optional(519, "key_metadata", types.Binary),
	)
}

// readManifestList returns the manifests of a snapshot.
func readManifestList(job *exec.Job, m *metadata, at places, s *snapshot) (manifests []*manifest, err error) {
	switch {
	case s.KeyID != "":
		return nil, m.explain(errEncrypted)
	case s.ManifestList != "":
		manifests, err = readListFile(job, at, s.ManifestList)
	case s.Manifests != nil:
		manifests, err = readUnlisted(job, at, s.Manifests)
	default:
		return nil, m.explain(fmt.Errorf("snapshot %d has no manifest list", s.ID))
	}
	if err != nil {
		return nil, err
	}
	if err := checkWhole(s, manifests); err != nil {
		return nil, m.explain(err)
	}
	for _, listed := range manifests {
		var ok bool
		if listed.spec, ok = m.specs[listed.specID]; !ok {
			return nil, m.explain(fmt.Errorf("it lacks the partition spec %d, of %s", listed.specID, listed.name))
		}
	}
	return manifests, nil
}

// checkWhole compares a list with its snapshot's summary, since an Avro file that ends after any block is valid.
func checkWhole(s *snapshot, manifests []*manifest) error {
	var listed, summed int64
	for _, m := range manifests {
		if !m.files.Valid {
			return nil
		}
		listed += m.files.Low
	}
	for _, total := range []string{"total-data-files", "total-delete-files"} {
		files, _ := strconv.ParseInt(s.Summary[total], 10, 64) // it may be missing
		summed += files
	}
	if listed < summed {
		return fmt.Errorf("snapshot %d has %d files, and its manifest list only %d", s.ID, summed, listed)
	}
	return nil
}

func readListFile(job *exec.Job, at places, name string) (manifests []*manifest, err error) {
	entries, err := statAll(job, []string{at.of(name)})
	if err != nil {
		return nil, err
	}
	_, err = dataset.Inspect(job, entries, func(file dataset.File) (struct{}, error) {
		return struct{}{}, readRecords(job, file, listSchema(), func(r record) error {
			listed, err := manifestOf(r, at)
			manifests = append(manifests, listed)
			return err
		})
	})
	return manifests, err
}

func manifestOf(r record, at places) (*manifest, error) {
	m := &manifest{
		name: at.of(r.value("manifest_path").Text), length: r.value("manifest_length").Low,
		specID: int(r.value("partition_spec_id").Low), sequence: r.value("sequence_number").Low,
	}
	switch content := r.value("content").Low; {
	case r.value("key_metadata").Text != "":
		return nil, errEncrypted
	case content < 0 || content > 1:
		return nil, fault.Unsupported("a manifest whose content is %d", content)
	case m.name == "":
		return nil, errors.New("a manifest has no path")
	default:
		m.holdsDeletes = content == 1
	}
	live := func(count string) types.Value {
		if added, existing := r.value("added_"+count), r.value("existing_"+count); added.Valid && existing.Valid {
			return types.IntValue(added.Low + existing.Low)
		}
		return types.Value{}
	}
	m.files, m.rows = live("files_count"), live("rows_count")
	r.each("partitions", func(p record) {
		nulls := p.value("contains_null")
		m.summaries = append(m.summaries,
			partitionSummary{!nulls.Valid || nulls.Bool(), p.value("lower_bound"), p.value("upper_bound")})
	})
	return m, nil
}

// readUnlisted describes the manifests that a snapshot of format version 1 names itself.
func readUnlisted(job *exec.Job, at places, names []string) ([]*manifest, error) {
	entries, err := statAll(job, list.Map(names, at.of))
	if err != nil {
		return nil, err
	}
	return dataset.Inspect(job, entries, func(file dataset.File) (*manifest, error) {
		m := &manifest{name: file.Name}
		header, err := avroio.Metadata(file)
		if id, ok := header["partition-spec-id"]; ok {
			m.specID, err = strconv.Atoi(id)
		}
		return m, err
	})
}

// statAll finds the sizes of files of metadata.
func statAll(job *exec.Job, names []string) ([]storage.Entry, error) {
	entries := make([]storage.Entry, len(names))
	return entries, job.IO(len(names), func(ctx context.Context, i int) error {
		store, name, err := dataset.LibraryOf(job).Stores.Find(names[i])
		if _, isPipe := store.(*mounts.Pipes); isPipe {
			err = errors.New("it is a pipe")
		}
		if err == nil {
			entries[i], err = store.Stat(ctx, name)
		}
		if err != nil {
			return fault.New("FAILED_READ_FILE", "cannot read %s, of an Iceberg table: %w", fault.HidePasswords(names[i]), err)
		}
		entries[i].Name = name
		return nil
	})
}

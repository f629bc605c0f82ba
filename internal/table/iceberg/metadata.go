package iceberg

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/folderops"
)

const (
	newestFormat = 3
	// mostMetadataBytes bounds what a small compressed file can put in Go's heap.
	mostMetadataBytes = 512 << 20
	classDamaged      = "INVALID_TABLE_METADATA"
)

// metadata is a metadata file. It is not changed once read.
type metadata struct {
	FormatVersion int               `json:"format-version"`
	Location      string            `json:"location"`
	Properties    map[string]string `json:"properties"`

	Schemas         []schemaJSON `json:"schemas"`
	CurrentSchemaID *int         `json:"current-schema-id"`
	Specs           []specJSON   `json:"partition-specs"`
	DefaultSpecID   int          `json:"default-spec-id"`
	// OnlySchema and OnlySpec are those of format version 1, for files without the lists.
	OnlySchema *schemaJSON          `json:"schema"`
	OnlySpec   []partitionFieldJSON `json:"partition-spec"`

	Snapshots         []snapshot     `json:"snapshots"`
	CurrentSnapshotID *int64         `json:"current-snapshot-id"`
	Refs              map[string]ref `json:"refs"`
	// Log says when each snapshot became current, the oldest first.
	Log []struct {
		Millis int64 `json:"timestamp-ms"`
		ID     int64 `json:"snapshot-id"`
	} `json:"snapshot-log"`

	file string
	// schema is the current one of the schemas, each of which is a struct.
	schema  *field
	schemas map[int]*field
	specs   map[int]spec
	// fallbackNames has the names of each field in files without IDs. It is nil if the table maps none.
	fallbackNames map[int32][]string
	// current is nil in a table to which nothing was written.
	current *snapshot
}

type snapshot struct {
	ID           int64  `json:"snapshot-id"`
	ParentID     *int64 `json:"parent-snapshot-id"`
	Millis       int64  `json:"timestamp-ms"`
	SchemaID     *int   `json:"schema-id"`
	ManifestList string `json:"manifest-list"`
	// Manifests may take the place of the list in format version 1.
	Manifests []string          `json:"manifests"`
	Summary   map[string]string `json:"summary"`
	KeyID     string            `json:"key-id"`
}

// ref is a branch or a tag.
type ref struct {
	ID   int64  `json:"snapshot-id"`
	Type string `json:"type"`
}

func (t *Table) readCurrent() (*metadata, error) {
	name, err := t.currentFile()
	if err != nil {
		return nil, err
	}
	content, err := folderops.At(t.job, t.store, folderops.Parent(name)).Read(path.Base(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New("PATH_NOT_FOUND", "the metadata file %s does not exist", fault.HidePasswords(name))
	} else if err != nil {
		return nil, err
	}
	m := &metadata{file: name}
	if err := m.parse(content); err != nil {
		return nil, m.explain(err)
	}
	return m, nil
}

// explain names the table in an error of its metadata. One without a class is taken for damage.
func (m *metadata) explain(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(known.Class, "cannot read the Iceberg table of %s: %s", fault.HidePasswords(m.file), known.Message)
	}
	return fault.New(classDamaged, "cannot read the Iceberg table of %s: %w", fault.HidePasswords(m.file), err)
}

func (m *metadata) parse(content []byte) (err error) {
	if content, err = unzipped(content); err != nil {
		return err
	}
	// A later version may give a field another shape, which then is no damage.
	switch err := json.Unmarshal(content, m); {
	case m.FormatVersion > newestFormat:
		return fault.Unsupported("Iceberg's format version %d", m.FormatVersion)
	case err != nil:
		return err
	case m.FormatVersion < 1:
		return errors.New("it has no format-version")
	case m.Properties["encryption.key-id"] != "":
		return errEncrypted
	}
	if err := m.parseSchemas(); err != nil {
		return err
	}
	if err := m.parseSpecs(); err != nil {
		return err
	}
	const noSnapshot = -1
	if main, ok := m.Refs[mainBranch]; ok && m.CurrentSnapshotID == nil {
		m.CurrentSnapshotID = &main.ID
	}
	if id := m.CurrentSnapshotID; id != nil && *id != noSnapshot {
		if m.current = m.snapshot(*id); m.current == nil {
			return fmt.Errorf("it lacks its current snapshot, %d", *id)
		}
	}
	return nil
}

var errEncrypted = fault.Unsupported("Iceberg's encryption")

// unzipped goes by the content, since writers differ in how they name a compressed file.
func unzipped(content []byte) ([]byte, error) {
	if !bytes.HasPrefix(content, []byte("\x1f\x8b")) {
		return content, nil
	}
	stream, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	content, err = io.ReadAll(io.LimitReader(stream, mostMetadataBytes))
	if len(content) == mostMetadataBytes {
		return nil, fault.Unsupported("a metadata file of %d MiB or more", mostMetadataBytes>>20)
	}
	return content, err
}

// snapshot returns nil if the table has none with the ID.
func (m *metadata) snapshot(id int64) *snapshot {
	if at := slices.IndexFunc(m.Snapshots, func(s snapshot) bool { return s.ID == id }); at >= 0 {
		return &m.Snapshots[at]
	}
	return nil
}

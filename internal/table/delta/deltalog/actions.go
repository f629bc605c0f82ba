package deltalog

import (
	"encoding/json"
	"strconv"
)

// action is a line of a commit or a row of a checkpoint. One of its fields is set, or none for an unknown action.
type action struct {
	CommitInfo *CommitInfo `json:"commitInfo,omitempty"`
	Protocol   *Protocol   `json:"protocol,omitempty"`
	Metadata   *Metadata   `json:"metaData,omitempty"`
	Txn        *Txn        `json:"txn,omitempty"`
	Domain     *Domain     `json:"domainMetadata,omitempty"`
	Add        *File       `json:"add,omitempty"`
	Remove     *Tombstone  `json:"remove,omitempty"`
	Change     *File       `json:"cdc,omitempty"`
	Sidecar    *sidecar    `json:"sidecar,omitempty"`
}

// File is a data file with its deletion vector, or a file of the change data feed. Those of a snapshot are shared, and
// must not be changed.
type File struct {
	// Path is a URI, usually relative to the table. See [EncodePath] and [Log.Locate].
	Path            string          `json:"path"`
	PartitionValues PartitionValues `json:"partitionValues"`
	Size            int64           `json:"size"`
	// ModificationTime is in milliseconds since 1970, as all times in the log are.
	ModificationTime int64 `json:"modificationTime,omitempty"`
	// DataChange is false for a file that only rearranged rows. A commit sets it.
	DataChange bool `json:"dataChange"`
	// Stats is JSON, or empty. See [Definition.EncodeStats] and [Stats].
	Stats                   string            `json:"stats,omitempty"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitempty"`
	BaseRowID               *int64            `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitempty"`
	ClusteringProvider      string            `json:"clusteringProvider,omitempty"`
}

// Tombstone is a file that was removed. Only its path and its deletion vector are sure to be known.
type Tombstone struct {
	File
	DeletionTimestamp int64 `json:"deletionTimestamp"`
	// Extended says that the size and the partition values are known.
	Extended bool `json:"extendedFileMetadata"`
}

// Key identifies a file within a table: the same path with another deletion vector holds other rows.
type Key struct{ Path, Vector string }

// Key returns the same for all spellings of the file's path.
func (f *File) Key() Key {
	key := Key{Path: canonicalPath(f.Path)}
	if v := f.DeletionVector; v != nil {
		key.Vector = v.StorageType + v.PathOrInline
		if v.Offset != nil {
			key.Vector += "@" + strconv.Itoa(int(*v.Offset))
		}
	}
	return key
}

// Metadata is a table's identity, columns and properties, as the log spells them.
type Metadata struct {
	ID               string            `json:"id"`
	Name             string            `json:"name,omitempty"`
	Description      string            `json:"description,omitempty"`
	Format           Format            `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitempty"`
}

// Format is that of a table's data files.
type Format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// Protocol is what a client must know to read a table, and to write it.
type Protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// Txn is how far an application has come. It is committed with the application's rows.
type Txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

// Domain is a named configuration, which writers carry over without understanding it.
type Domain struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// sidecar is a file that holds some of the file actions of a V2 checkpoint.
type sidecar struct {
	Path string `json:"path"`
	Size int64  `json:"sizeInBytes"`
}

// CommitInfo says who made a commit and how. The protocol allows it any content, so each member is left as JSON.
type CommitInfo map[string]json.RawMessage

// UnmarshalJSON takes what is no object for an empty one.
func (c *CommitInfo) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*map[string]json.RawMessage)(c))
}

// Text returns a member that is a string, and the JSON of any other. It reports whether there is one.
func (c CommitInfo) Text(name string) (text string, ok bool) {
	raw := c[name]
	if raw == nil || string(raw) == "null" {
		return "", false
	} else if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return text, true
}

// Number returns a member that is a whole number.
func (c CommitInfo) Number(name string) (n int64, ok bool) {
	n, err := strconv.ParseInt(string(c[name]), 10, 64)
	return n, err == nil
}

// Object returns the members of a member, or nil.
func (c CommitInfo) Object(name string) (members CommitInfo) {
	_ = json.Unmarshal(c[name], &members) // it may be missing
	return members
}

package organized

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/keel/keel/internal/base/fault"
)

// Each version of a table's records only added fields, so an earlier one reads as it is. The number keeps out a Keel
// that would drop those fields. Only a root with offsets needs the newest, so other tables stay open to such a Keel.
const usualFormat, formatVersion = 2, 3

const (
	classDamaged = "TABLE_DAMAGED"
	classCommit  = "TABLE_COMMIT"
)

// A record is a line that names the format and holds the hash of the rest, and then one JSON value.
const recordHeader = "keel-table %d %016x\n"

func encodeRecord(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err) // records hold nothing that JSON cannot
	}
	body = append(body, '\n')
	format := usualFormat
	if root, ok := value.(rootRecord); ok && len(root.Offsets) > 0 {
		format = formatVersion
	}
	return append(fmt.Appendf(nil, recordHeader, format, xxh3.Hash(body)), body...)
}

func (f folder) decodeRecord(name string, content []byte, into any) error {
	var format int
	var hash uint64
	header, body, _ := bytes.Cut(content, []byte("\n"))
	_, err := fmt.Sscanf(string(header)+"\n", recordHeader, &format, &hash)
	switch {
	case format > formatVersion:
		return fault.New("UNSUPPORTED_TABLE_FORMAT", "%s has format %d, and this Keel reads up to %d. Upgrade Keel",
			f.dir.Path(name), format, formatVersion)
	case err != nil || hash != xxh3.Hash(body):
		return f.damagedMap(name, "fails its checksum")
	case json.Unmarshal(body, into) != nil:
		return f.damagedMap(name, "cannot be understood")
	}
	return nil
}

func (f folder) damagedMap(name, how string) error {
	return fault.New(classDamaged+".MAP", "%s %s. keel verify --rebuild makes the map again from the data files",
		f.dir.Path(name), how)
}

// readRecord reads a record that must exist, and may move from each of the names to the next.
func (f folder) readRecord(into any, names ...string) error {
	content, err := f.dir.Read(names...)
	if errors.Is(err, fs.ErrNotExist) {
		return f.damagedMap(names[0], "is missing")
	} else if err != nil {
		return err
	}
	return f.decodeRecord(names[0], content, into)
}

func (f folder) writeRecord(name string, value any) error {
	return f.dir.Write(name, encodeRecord(value))
}

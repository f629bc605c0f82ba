package organized

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
)

// commitRecord is what makes a version exist. It is small, and is never deleted: a writer that slept for long could
// otherwise make its number a second time.
type commitRecord struct {
	Number    int64     `json:"version"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	// Writer is the version's number and a random part. All that the version adds has an ID that starts with it.
	Writer string       `json:"writer"`
	Batch  *merge.Batch `json:"batch,omitempty"`
	Result table.Result `json:"result"`
	// Rows is the number in the table.
	Rows int64 `json:"rows"`
	// Oldest is the first version that no vacuum has expired.
	Oldest int64 `json:"oldest"`
	// Remembers tells a rebuild that a lost map held [merge.Memories].
	Remembers bool `json:"remembers,omitempty"`
	// Undone are the ranges of versions, ends included, whose changes restores took back.
	Undone [][2]int64 `json:"undone,omitempty"`
}

// rootRecord is the top of a version's data map.
type rootRecord struct {
	definition
	Shards []shardEntry `json:"shards"`
	carried
}

// carried is what a version takes over from the one before it, unless its change says otherwise.
type carried struct {
	// Placeholder is a file of no rows, which gives other readers the columns of a table that has none.
	Placeholder *dataFile `json:"placeholder,omitempty"`
	// Empty are adopted files of no rows. They stay until a change moves files.
	Empty []dataFile `json:"empty,omitempty"`
	// Touched are the groups in which the last change of rows rewrote or added files. It counts only with TouchedSome.
	Touched     []plans.Tuple `json:"touched,omitempty"`
	TouchedSome bool          `json:"touched_some,omitempty"`
	merge.Memories
}

// version is a table as one commit left it. Version 0 is a folder that holds no table yet, and has no shape.
type version struct {
	commitRecord
	*shape
	*dataMap
	carried
}

func versionName(number int64) string { return fmt.Sprintf("%s/%020d", versionsFolder, number) }

func rootID(writer string) string { return writer + "-root" }

// An ID is a writer, a dash and a name of the writer's choosing.
func stagedName(id string) string {
	cut := strings.LastIndexByte(id, '-')
	return path.Join(stagedFolder, id[:max(cut, 0)], id[cut+1:])
}

// versionOf returns the number with which an ID, or a writer's name, starts.
func versionOf(id string) (number int64, ok bool) {
	text, _, _ := strings.Cut(id, "-")
	number, err := strconv.ParseInt(text, 10, 64)
	return number, err == nil
}

// mapNames returns where a part of the map may be. It is tried in its lasting place first, and again last, in case it
// moved between the two looks.
func mapNames(id string) []string {
	return []string{path.Join(mapFolder, id), stagedName(id), path.Join(mapFolder, id)}
}

// latest returns the number of the last version, or 0. Numbers have no gaps, so it needs no listing.
func (f folder) latest() (int64, error) {
	known, beyond := int64(0), int64(0)
	for beyond != known+1 {
		probe := (known + beyond) / 2
		if beyond == 0 {
			probe = 2*known + 1
		}
		exists, err := f.dir.Exists(versionName(probe))
		switch {
		case err != nil:
			return 0, err
		case exists:
			known = probe
		default:
			beyond = probe
		}
	}
	return known, nil
}

func (f folder) readCommit(number int64) (commit commitRecord, err error) {
	err = f.readRecord(&commit, versionName(number))
	return commit, err
}

func (f folder) load(commit commitRecord) (*version, error) {
	var root rootRecord
	if err := f.readRecord(&root, mapNames(rootID(commit.Writer))...); err != nil {
		return nil, err
	}
	s, err := root.shape()
	if err != nil {
		return nil, err
	}
	return &version{commit, s, newDataMap(f, root.Shards), root.carried}, nil
}

// lastCommit returns the table's last commit, after finishing it if its writer did not. A reader needs no more than the
// commit, and may lack the right to write, so only a writer fails if it cannot be finished.
func (f folder) lastCommit(toWrite bool) (commitRecord, error) {
	number, err := f.latest()
	if err != nil {
		return commitRecord{}, err
	}
	if number == 0 {
		return commitRecord{}, fault.New("NOT_AN_ORGANIZED_TABLE",
			"%s is not an organized table. keel organize or keel adopt makes one", f.dir.Root)
	}
	commit, err := f.readCommit(number)
	if err != nil {
		return commit, err
	}
	if err = f.uncancelled().finishInterrupted(commit); err != nil {
		err = fmt.Errorf("moving the files of version %d of %s into place: %w", number, f.dir.Root, err)
		if toWrite {
			return commit, err
		}
		f.job.Warn(err.Error())
	}
	return commit, nil
}

// current returns the version on which a writer builds.
func (f folder) current() (*version, error) {
	commit, err := f.lastCommit(true)
	if err != nil {
		return nil, err
	}
	return f.load(commit)
}

// versionAt returns a version for reading: the last one if the number is 0.
func (f folder) versionAt(number int64) (*version, error) {
	last, err := f.lastCommit(false)
	if err != nil {
		return nil, err
	}
	if number == 0 {
		return f.load(last)
	}
	return f.earlier(last, number)
}

func (f folder) earlier(last commitRecord, number int64) (*version, error) {
	if number < last.Oldest || number > last.Number {
		return nil, fault.New("TABLE_VERSION_NOT_FOUND", "%s has the versions from %d to %d, and not %d",
			f.dir.Root, last.Oldest, last.Number, number)
	}
	commit, err := f.readCommit(number)
	if err != nil {
		return nil, err
	}
	return f.load(commit)
}

package output

import (
	"strconv"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/layout"
)

// Recorded is a rule that the files of a write follow.
type Recorded struct {
	layout.Rule
	// Key is the place among the layout's keys of the one that holds the rule's value, or ByPartition.
	Key int
}

// ByPartition says that a rule's value is the number of a row's partition.
const ByPartition = -1

// withRecord stages the side file that says which rules the named files follow, and returns it after them.
func (w *write) withRecord(files []stagedFile) ([]stagedFile, error) {
	if len(w.Recorded) == 0 {
		return files, nil
	}
	rules := list.Map(w.Recorded, func(r Recorded) layout.Rule { return r.Rule })
	record := layout.Record{Rules: rules, Replaces: w.Mode == OverwriteLeaves}
	for _, file := range files {
		record.Files = append(record.Files, layout.File{Name: file.name, Bytes: file.bytes,
			Groups: list.Map(w.Recorded, func(r Recorded) string { return w.groupOf(file, r.Key) })})
	}
	content, err := record.Encode()
	if err != nil {
		return nil, err
	}
	name := layout.FilePrefix + w.staging.id
	side := stagedFile{staged: w.staging.folder + "/" + name, name: name}
	return append(files, side), w.staging.Store.CreateIfAbsent(w.job.Context(), w.staging.Path(side.staged), content)
}

// withColumnMarks stages the marks of the columns whose values readers would infer wrongly from the folders' names, and
// returns them after the files.
func (w *write) withColumnMarks(files []stagedFile) ([]stagedFile, error) {
	for _, name := range w.outputs.columnMarks() {
		mark := stagedFile{staged: w.staging.folder + "/" + name, name: name}
		if err := w.staging.Store.CreateIfAbsent(w.job.Context(), w.staging.Path(mark.staged), nil); err != nil {
			return nil, err
		}
		files = append(files, mark)
	}
	return files, nil
}

func (w *write) groupOf(file stagedFile, key int) string {
	if key == ByPartition {
		return strconv.Itoa(file.partition)
	}
	// A Hive folder keeps none of these apart from null, so no layout does.
	if text := w.outputs.text(key, file.values[key]); text != hive.Null {
		return text
	}
	return ""
}

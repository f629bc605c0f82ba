package organized

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// inspecting is the task that reads the file of each number that it is given, and reports what is wrong with it.
type inspecting struct {
	Place place
	Files fileList
}

// inspected is the outcome for a file that has a problem, or had no checksum.
type inspected struct {
	Problem  *table.Problem
	ID       string
	Checksum plans.Checksum
}

func (inspecting) String() string     { return "Check the table's files" }
func (inspecting) Gives() types.Field { return plans.OutcomeField }

func (n inspecting) Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	f, s, err := n.Place.resolve(w)
	return plans.ForEachNumber(func(number int) error {
		file := &n.Files[number]
		switch sum, problem := f.inspect(w, s, file); {
		case w.Err() != nil || fault.HasClass(problem, memory.ClassOverBudget):
			return cmp.Or(w.Err(), problem)
		case problem != nil:
			return plans.Report(next, inspected{Problem: new(problemOf(file, problem))})
		case file.Unsummed:
			return plans.Report(next, inspected{ID: file.ID, Checksum: sum.Checksum})
		}
		return nil
	}), err
}

func problemOf(file *dataFile, err error) table.Problem {
	if errors.Is(err, fs.ErrNotExist) {
		detail := "the map lists it with " + list.Count(file.Rows, "row")
		return table.Problem{Kind: "missing", Where: file.Path, Detail: detail}
	}
	return table.Problem{Kind: "damaged", Where: file.Path, Detail: err.Error()}
}

func (f folder) inspect(w *exec.Worker, s *shape, file *dataFile) (whole plans.Tally, _ error) {
	if entry, err := f.dir.Stat(file.Path); err == nil && entry.Size != file.Bytes {
		return whole, fmt.Errorf("it has %d bytes, and the map says %d", entry.Size, file.Bytes)
	}
	reader, err := f.openFile(file)
	if err != nil {
		return whole, err
	}
	defer reader.Close()
	if !file.Foreign && !bytes.Equal(encodeRecord(reader.note.extent(s)), encodeRecord(file.extent)) {
		return whole, errors.New("its footer describes other rows than the map does")
	}
	scope := w.Memory.Child("reading a table's file")
	defer scope.Close()
	var checkRows func(*vector.Batch) error
	if file.Unsummed { // with no checksum, only its bounds can show that it is another file than was adopted
		checkRows = func(batch *vector.Batch) error { return s.checkBounds(file, batch) }
	}
	for number := range reader.Rows() {
		scope.Reset()
		sum, err := reader.sum(w, scope, s, number, checkRows)
		if err != nil {
			return whole, err
		} else if !file.Foreign && sum != reader.note.RowGroups[number].Tally {
			return whole, errRowGroupSum(number, sum, reader.note.RowGroups[number].Tally)
		}
		whole.Add(sum)
	}
	switch {
	case whole.Rows != file.Rows:
		return whole, fmt.Errorf("it has %s, and the map says %d", list.Count(whole.Rows, "row"), file.Rows)
	case whole != file.Tally && !file.Unsummed:
		return whole, fmt.Errorf("it has the checksum %s, and the map says %s", whole.Checksum, file.Checksum)
	}
	return whole, nil
}

func (s *shape) checkBounds(file *dataFile, batch *vector.Batch) error {
	exceeds := func(set plans.ColumnSet, first, last plans.Tuple) bool {
		least, greatest := set.Extremes(batch)
		from := len(first) - len(set.At)
		return set.Compare(least, first[from:]) < 0 || set.Compare(greatest, last[from:]) > 0
	}
	if exceeds(s.order, file.First, file.Last) || exceeds(s.varyingKey, file.KeyFirst, file.KeyLast) {
		return errors.New("it has rows outside the range that it had when it was adopted")
	}
	return nil
}

// inspectFiles returns the problems of some files, and the checksums of the sound ones that had none, by ID.
func (t *Table) inspectFiles(
	s *shape, files []dataFile,
) (problems []table.Problem, sums map[string]plans.Checksum, _ error) {
	found, err := plans.OutcomesOfFiles[inspected](t.Runner, len(files),
		inspecting{place{t.dir.Root, s.definition}, files})
	sums = map[string]plans.Checksum{}
	for _, outcome := range found {
		if outcome.Problem != nil {
			problems = append(problems, *outcome.Problem)
		} else {
			sums[outcome.ID] = outcome.Checksum
		}
	}
	return problems, sums, err
}

// inspectLedgers returns the problems of the files in which a table keeps its memories.
func (t *Table) inspectLedgers(m merge.Memories) (all []table.Problem, _ error) {
	for _, l := range m.Ledgers() {
		runs, err := runsOf(l)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			files, err := newDataMap(t.folder, run).allFiles()
			if err != nil {
				return nil, err
			}
			problems, err := t.inspectRun(files)
			if err != nil {
				return nil, err
			}
			all = append(all, problems...)
		}
	}
	return all, nil
}

// inspectRun goes by the columns in a footer, since a run may be older than the types that its ledger has now.
func (t *Table) inspectRun(files []dataFile) ([]table.Problem, error) {
	first, err := t.openFile(&files[0])
	if err != nil {
		return []table.Problem{problemOf(&files[0], err)}, nil
	}
	defer first.Close()
	s, err := first.note.shape()
	if err != nil {
		return nil, err
	}
	problems, _, err := t.inspectFiles(s, files)
	return problems, err
}

// withSums returns copies of those of the files that have a checksum among the sums, with that.
func withSums(files []numbered, sums map[string]plans.Checksum) (summed []numbered) {
	for _, file := range files {
		if sum, ok := sums[file.ID]; ok && file.Unsummed {
			entry := *file.dataFile
			entry.Checksum, entry.Unsummed = sum, false
			summed = append(summed, numbered{&entry, file.number})
		}
	}
	return summed
}

// keepSums makes a version in which adopted files have their checksums.
func (t *Table) keepSums(sums map[string]plans.Checksum) error {
	_, err := t.change(t.current, func(base *version) (table.Result, error) {
		files, err := base.filesOf(base.allShards()[base.tidyShards():])
		summed := withSums(files, sums)
		if err != nil || len(summed) == 0 {
			return table.Result{}, err
		}
		d := t.newDraft(base, "checksum")
		defer d.Close()
		if d.root.Shards, err = base.replacing(summed, entriesOf(summed), d.addShard); err != nil {
			return table.Result{}, err
		}
		return d.commit(base.shape, table.Result{FilesKept: base.fileCount()})
	})
	return err
}

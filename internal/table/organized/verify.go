package organized

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Verify reads the files and checks them against the map. If that holds and there is a source, it compares with that.
func (t *Table) Verify(check table.Check, source plan.Node) (table.Report, error) {
	v, err := t.versionAt(0)
	if err != nil {
		return table.Report{}, err
	}
	chosen, err := t.choose(v, check)
	if err != nil {
		return table.Report{}, err
	}
	files := list.Map(chosen.files, func(f numbered) dataFile { return *f.dataFile })
	report := table.Report{Version: v.Number, Files: len(files), Rows: sumOf(files).Rows}
	if v.placeholder != nil {
		files = append(files, *v.placeholder)
	}
	if len(files) > 0 {
		each := plan.Range{End: int64(len(files)), Step: 1, Partitions: len(files)}
		inspection := inspecting{place{t.dir.Root, v.definition}, files}
		if report.Problems, err = outcomes[table.Problem](t, each, inspection); err != nil {
			return report, err
		}
	}
	if len(report.Problems) == 0 && source != nil {
		if report.Problems, err = t.compare(v, chosen, source, check.Columns); err != nil {
			return report, err
		}
	}
	if chosen.condition == nil {
		strays, err := t.strays(v, files)
		report.Problems = append(report.Problems, strays...)
		if err != nil {
			return report, err
		}
	}
	slices.SortStableFunc(report.Problems, func(a, b table.Problem) int { return strings.Compare(a.Where, b.Where) })
	return report, nil
}

// selection is the part of a table that is checked.
type selection struct {
	files []numbered
	// condition holds for its rows, under the table's own names. It is nil for the whole table.
	condition *expr.Expr
	// groups, unless nil, narrows the condition.
	groups []tuple
}

func (s selection) has(set columnSet, group tuple) bool {
	_, found := slices.BinarySearchFunc(s.groups, group, set.compare)
	return found || s.groups == nil
}

func (t *Table) choose(v *version, check table.Check) (s selection, err error) {
	if s.files, err = v.filesOf(v.allShards()); err != nil {
		return s, err
	}
	s.condition = check.Where
	if check.Where != nil {
		schema := append(slices.Clip(v.group.fields), types.Field{Name: fileField, Type: types.Int})
		rows := list.Map(s.files, func(f numbered) tuple {
			return append(slices.Clip(f.group()), types.IntValue(int64(f.number)))
		})
		passed, err := t.collect(selecting(where(constants(schema, rows), *check.Where), named(fileField)))
		if err != nil {
			return s, fmt.Errorf("choosing partitions, whose columns are (%s): %w", v.group.fields, err)
		}
		numbers := list.Map(passed, func(row tuple) int { return int(row[0].Low) })
		slices.Sort(numbers)
		s.files = list.Pick(s.files, numbers)
	}
	if check.LastMerge && v.touchedSome {
		s.groups = append([]tuple{}, v.touched...)
		s.files = list.Filter(s.files, func(f numbered) bool { return s.has(v.group, f.group()) })
		// The source can skip by each column's values, where it could not by whole groups.
		condition := *cmp.Or(s.condition, new(expr.Lit(len(s.groups) > 0)))
		for i, field := range v.group.fields {
			values := list.Map(s.groups, func(group tuple) any { return expr.Expr{Type: field.Type, Value: group[i]} })
			condition = condition.And(named(field.Name).In(append(values, null(field.Type))...).Or(named(field.Name).IsNull()))
		}
		s.condition = &condition
	}
	return s, nil
}

// strays returns the files that outside readers take for data, and that the map does not list.
func (t *Table) strays(v *version, files []dataFile) (problems []table.Problem, _ error) {
	entries, err := t.dataEntries()
	known := map[string]bool{}
	for i := range files {
		known[files[i].Path] = true
	}
	for _, entry := range entries {
		if known[entry.Name] {
			continue
		}
		if match := idInName.FindStringSubmatch(entry.Name); match != nil {
			// A writer may have committed since the check began.
			if number, _ := versionOf(match[1]); number > v.Number {
				if later, _ := t.readCommit(number); later.Writer != "" && strings.HasPrefix(match[1], later.Writer) {
					continue
				}
			}
		}
		const detail = "the map does not list it, and other readers would read it"
		problems = append(problems, table.Problem{Kind: "unknown", Where: entry.Name, Detail: detail})
	}
	return problems, err
}

// inspecting is the task that reads the file of each number that it is given, and reports what is wrong with it.
type inspecting struct {
	Place place
	Files fileList
}

func (inspecting) String() string     { return "Check the table's files" }
func (inspecting) gives() types.Field { return outcomeField }

func (n inspecting) open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	f, s, err := n.Place.resolve(w)
	return exec.PushFunc(func(batch *vector.Batch) error {
		for _, number := range vector.Values[int64](batch.Columns[0].Flat()) {
			file := &n.Files[number]
			var err error
			switch problem := f.inspect(w, s, file); {
			case w.Err() != nil || fault.HasClass(problem, memory.ClassOverBudget):
				return cmp.Or(w.Err(), problem)
			case errors.Is(problem, fs.ErrNotExist):
				detail := "the map lists it with " + list.Count(file.Rows, "row")
				err = report(next, table.Problem{Kind: "missing", Where: file.Path, Detail: detail})
			case problem != nil:
				err = report(next, table.Problem{Kind: "damaged", Where: file.Path, Detail: problem.Error()})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), err
}

func (f folder) inspect(w *exec.Worker, s *shape, file *dataFile) error {
	if entry, err := f.dir.Stat(file.Path); err == nil && entry.Size != file.Bytes {
		return fmt.Errorf("it has %d bytes, and the map says %d", entry.Size, file.Bytes)
	}
	reader, err := f.openFile(file)
	if err != nil {
		return err
	}
	defer reader.Close()
	if !bytes.Equal(encodeRecord(reader.note.extent(s)), encodeRecord(file.extent)) {
		return errors.New("its footer describes other rows than the map does")
	}
	scope, hasher := w.Memory.Child("reading a table's file"), newRowHasher(s.schema[:s.stored])
	defer scope.Close()
	for number, note := range reader.note.RowGroups {
		scope.Reset()
		next, err := reader.Open(w, scope, number, s.schema[:s.stored], reader.readAhead)
		var sum tally
		for batch := (&vector.Batch{}); err == nil && batch != nil; {
			if batch, err = next(); batch != nil {
				sum.add(hasher.tally(batch))
			}
		}
		if err != nil {
			return err
		} else if sum != note.tally {
			return fmt.Errorf("row group %d has the checksum %s, and the map says %s", number, sum.Checksum, note.Checksum)
		}
	}
	return nil
}

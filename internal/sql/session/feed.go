package session

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/plan"
	tables "github.com/keel/keel/table"
)

func (c command) convert(s parser.Convert) (Result, error) {
	layout, err := layoutOf(s.Options)
	if err != nil {
		return Result{}, err
	}
	t, err := organized.At(c.tables(), c.job, s.Path)
	if err != nil {
		return Result{}, err
	}
	r, err := t.Adopt(layout)
	return countsResult([]string{"version", "rows", "files"}, r.Version, r.Inserted, int64(r.FilesKept)), err
}

func (c command) apply(t writableTable, s parser.ApplyChanges) (Result, error) {
	feed, ofReader, err := feedOf(s.Options)
	if err != nil {
		return Result{}, err
	}
	source := s.Query
	if source == nil {
		read := plan.Read{Format: ofReader["format"], Paths: []string{s.Path}, Options: ofReader}
		delete(read.Options, "format")
		source = read
	} else if len(ofReader) > 0 {
		return Result{}, fault.New("INVALID_OPTIONS", "APPLY CHANGES from a query has no option %s",
			slices.Min(slices.Collect(maps.Keys(ofReader))))
	}
	r, err := t.Apply(source, feed)
	changesColumns := feed.AddColumns || feed.WidenColumns || feed.DropColumns || len(feed.RenameColumns) > 0
	if err == nil && changesColumns && !feed.DryRun {
		err = c.recordColumns(t, feed.RenameColumns, nil)
	}
	names := []string{"version", "inserted", "updated", "deleted", "skipped", "files_taken", "files_rewritten"}
	result := countsResult(names,
		r.Version, r.Inserted, r.Updated, r.Deleted, r.Skipped, int64(r.FilesTaken), int64(r.FilesRewritten))
	result.Affected = new(r.Inserted + r.Updated + r.Deleted)
	return result, err
}

// feedOf reads the options that are flags of keel merge, and returns the others.
func feedOf(options map[string]string) (feed tables.Feed, others map[string]string, err error) {
	var renames, key string
	texts := map[string]*string{
		"feed": (*string)(&feed.Format), "opcolumn": &feed.OpColumn, "sequencecolumn": &feed.SequenceColumn,
		"batchid": &feed.BatchID, "renamecolumns": &renames, "key": &key,
	}
	switches := map[string]*bool{
		"upsert": &feed.Upsert, "restartsequences": &feed.RestartSequences, "newfiles": &feed.NewFiles,
		"partial": &feed.Partial, "omittedisnull": &feed.OmittedIsNull, "dryrun": &feed.DryRun,
		"addcolumns": &feed.AddColumns, "widencolumns": &feed.WidenColumns, "dropcolumns": &feed.DropColumns,
		"restartoffsets": &feed.RestartOffsets,
	}
	others = map[string]string{}
	for _, given := range slices.Sorted(maps.Keys(options)) {
		name, value := strings.ReplaceAll(given, "_", ""), options[given]
		switch {
		case texts[name] != nil:
			*texts[name] = value
		case switches[name] == nil:
			others[given] = value
		default:
			if *switches[name], err = strconv.ParseBool(value); err != nil {
				return feed, nil, fault.New("INVALID_OPTIONS", "the option %s is true or false, and not %q", given, value)
			}
		}
	}
	if key != "" {
		feed.Key = list.Map(strings.Split(key, ","), strings.TrimSpace)
	}
	feed.RenameColumns = map[string]string{}
	for pair := range strings.FieldsFuncSeq(renames, func(r rune) bool { return r == ',' }) {
		from, to, ok := strings.Cut(pair, "=")
		if !ok {
			return feed, nil, fault.New("INVALID_OPTIONS", "the option renameColumns takes OLD=NEW, and not %q", pair)
		}
		feed.RenameColumns[strings.TrimSpace(from)] = strings.TrimSpace(to)
	}
	return feed, others, nil
}

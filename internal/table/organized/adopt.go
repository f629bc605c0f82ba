package organized

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

const classNotAdoptable = "INVALID_TABLE_LAYOUT.ADOPTION"

// Adopt makes the folder's Parquet files the first version of a table, and changes none of them. It reads their
// footers, and the columns that the layout names.
func (t *Table) Adopt(layout table.Layout) (table.Result, error) {
	if layout.BoundsOf != "" || len(layout.HiddenPartitionBy) > 0 {
		return table.Result{}, badLayout("files that exist have no hidden partitions, nor the bounds of another table")
	}
	return t.change(t.unadopted, func(base *version) (table.Result, error) {
		entries, err := t.dataEntries()
		if err != nil {
			return table.Result{}, err
		}
		s, err := t.shapeOfFolder(entries, layout)
		if err != nil {
			return table.Result{}, err
		}
		d := t.newDraft(base, "adopt")
		defer d.Close()
		files, err := t.survey(d, s, entries)
		if err != nil {
			return table.Result{}, err
		}
		d.root.Empty = list.Filter(files, func(f dataFile) bool { return f.Rows == 0 })
		files = list.Filter(files, func(f dataFile) bool { return f.Rows > 0 })
		if d.root.Shards, err = s.cutShards(files, d.addShard); err != nil {
			return table.Result{}, err
		}
		if err := t.refuseBadRows(d.soFar(s)); err != nil {
			return table.Result{}, err
		}
		return d.commit(s, table.Result{Inserted: sumOf(files).Rows, FilesKept: len(entries)})
	})
}

// unadopted returns the version that an adoption follows.
func (t *Table) unadopted() (*version, error) {
	if exists, err := t.Exists(); err != nil || exists {
		return nil, cmp.Or(err, fault.New("PATH_ALREADY_EXISTS", "%s is an organized table already", t.dir.Root))
	}
	if entry, err := t.dir.Stat("."); err != nil || !entry.IsFolder {
		return nil, cmp.Or(folderops.UnlessMissing(err), fault.New("PATH_NOT_FOUND", "there is no folder %s", t.dir.Root))
	}
	if summary, _ := t.dir.Exists("_metadata"); summary {
		return nil, fault.New(classNotAdoptable,
			"%s lists the files, and its readers would miss each change. Delete it first", t.dir.Path("_metadata"))
	}
	return &version{dataMap: newDataMap(t.folder, nil)}, output.CheckTarget(t.job, t.dir.Store, t.dir.Root)
}

// shapeOfFolder returns the shape of a table whose columns are those that a plain read of the folder has.
func (t *Table) shapeOfFolder(entries []storage.Entry, layout table.Layout) (*shape, error) {
	for _, entry := range entries {
		for folder := path.Dir(entry.Name); folder != "."; folder = path.Dir(folder) {
			if !marks.IsPartition(path.Base(folder)) {
				return nil, fault.New(classNotAdoptable, "%s is a folder that names no partition, as name=value would",
					t.dir.Path(folder))
			}
		}
	}
	spec := dataset.Spec{Format: "parquet", Paths: []string{t.dir.Root}, Options: map[string]string{"mergeschema": "true"}}
	files, err := dataset.LibraryOf(t.job).Open(t.job, spec)
	if err != nil {
		return nil, err
	}
	folders := files.PartitionColumns().Names()
	if layout.PartitionBy != nil && !slices.EqualFunc(layout.PartitionBy, folders, strings.EqualFold) {
		return nil, badLayout("the folders of %s name the partitions [%s], and not [%s]",
			t.dir.Root, list.Join(folders), list.Join(layout.PartitionBy))
	}
	layout.PartitionBy = folders
	layout.Compression = cmp.Or(layout.Compression, t.job.Settings.Compression)
	schema := slices.Clone(files.Schema())
	for i, name := range folders {
		if at := spelling.IndexOfField(schema, name); !isSpelledAsKeelWould(entries, i, schema[at].Type) {
			schema[at].Type = types.String
		}
	}
	annotations, err := t.annotationsOf(files, schema)
	if err != nil {
		return nil, err
	}
	return newShape(schema, annotations, layout)
}

// annotationsOf returns those on which all files agree. It refuses a file that could not be rewritten whole.
func (t *Table) annotationsOf(files *dataset.Dataset, schema types.Schema) (annotation.Columns, error) {
	row := types.Struct(schema...)
	trees, err := dataset.Inspect(t.job, files.Files(), func(file dataset.File) (annotation.Tree, error) {
		groups, err := parquetio.OpenRowGroups(file, file.Size)
		if err != nil {
			return annotation.Tree{}, err
		}
		stored, tree, err := groups.Columns()
		if err != nil {
			return tree, fault.New(classNotAdoptable, "a merge could not write its columns as they are: %w", err)
		}
		for _, name := range files.PartitionColumns().Names() {
			at, folder := spelling.IndexOfField(stored, name), schema[spelling.IndexOfField(schema, name)]
			if at >= 0 && stored[at].Type.IsDatetime() && !stored[at].Type.Equal(folder.Type) {
				return tree, fault.New(classNotAdoptable, "its column `%s` is of type %s, and a rewrite would keep only "+
					"what its folder has under that name", name, stored[at].Type)
			}
		}
		return tree.ReadAs(types.Struct(stored...), row), nil
	})
	common, columns := annotation.Tree{Kind: annotation.Any}, annotation.Columns{}
	for _, tree := range trees {
		common = annotation.Common(common, tree)
	}
	for at, field := range row.Fields {
		if tree := common.Part(at).Settled(); !tree.IsZero() {
			columns[field.Name] = tree
		}
	}
	return columns, err
}

// folderValues returns the text of each partition value in a file's path.
func folderValues(name string) (values plans.Tuple) {
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if _, value, ok := hive.ParseFolder(folder); ok {
			values = append(values, value)
		}
	}
	return values
}

// isSpelledAsKeelWould reports whether a partition column can keep a type. If month=01 were a number, its new files
// would go to month=1, and other readers would see two partitions.
func isSpelledAsKeelWould(entries []storage.Entry, level int, t types.Type) bool {
	return !t.IsFloating() && !slices.ContainsFunc(entries, func(entry storage.Entry) bool {
		text := folderValues(entry.Name)[level]
		value, ok := hive.ParseValue(text.Text, t, time.UTC)
		return text.Valid && (!ok || plans.SpellValue(t, value) != text.Text)
	})
}

// survey returns the map's entries for files that another program wrote.
func (t *Table) survey(d *draft, s *shape, entries []storage.Entry) ([]dataFile, error) {
	files := make([]dataFile, len(entries))
	all := make([]numbered, len(entries))
	for i, entry := range entries {
		group := folderValues(entry.Name)
		fits := len(group) == len(s.group.At)
		for c := 0; fits && c < len(group); c++ {
			if group[c].Valid {
				group[c], fits = hive.ParseValue(group[c].Text, s.group.Fields[c].Type, time.UTC)
			}
		}
		if !fits {
			return nil, fault.New(classNotAdoptable, "the folders above %s do not give the values of [%s]",
				t.dir.Path(entry.Name), list.Join(s.group.Fields.Names()))
		}
		if s.checkFolders(group) != nil {
			return nil, fault.New(classNotAdoptable, "the folder of %s has an empty value, which readers take for null or for "+
				"text. Name it with %s for null", t.dir.Path(entry.Name), hive.Null)
		}
		files[i] = dataFile{ID: d.newID(), Path: entry.Name, Bytes: entry.Size, Loose: true, Foreign: true, Unsummed: true}
		files[i].First = slices.Concat(group, plans.Tuple{{}})
		files[i].KeyFirst = make(plans.Tuple, len(s.key.At))
		files[i].Last, files[i].KeyLast = files[i].First, files[i].KeyFirst
		all[i] = numbered{&files[i], i}
	}
	order, key := plans.Column(s.orderAt()), s.varyingKey.Columns()
	bounds := []expr.Expr{expr.Count("*"), expr.Count(order), expr.Min(order), expr.Max(order)}
	if len(key) == 1 {
		bounds = append(bounds, expr.Struct(expr.Min(key[0])), expr.Struct(expr.Max(key[0])))
	} else if len(key) > 1 {
		whole := expr.Expr{Kind: expr.KindCall, Name: "struct", Args: key}
		bounds = append(bounds, expr.Min(whole), expr.Max(whole))
	}
	found, err := t.Collect(plans.Group(d.soFar(s).rowsOf(all), []expr.Expr{plans.FileNumber}, bounds...))
	for _, row := range found {
		file, rows, ordered, least, greatest := &files[row[0].Low], row[1].Low, row[2].Low, row[3], row[4]
		if ordered < rows {
			least = types.Value{}
		}
		group := file.group()
		file.Rows, file.First, file.Last = rows, slices.Concat(group, plans.Tuple{least}), slices.Concat(group,
			plans.Tuple{greatest})
		file.KeyFirst, file.KeyLast = s.fixedKey(group), s.fixedKey(group)
		if len(key) > 0 {
			file.KeyFirst, file.KeyLast = append(file.KeyFirst, row[5].Items...), append(file.KeyLast, row[6].Items...)
		}
	}
	return files, err
}

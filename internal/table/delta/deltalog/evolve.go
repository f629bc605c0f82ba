package deltalog

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/kernel/sparkschema"
	"github.com/keel/keel/types"
)

// Evolve returns the definition with other columns, in their order. Columns and fields are matched by name, in whatever
// case. New ones may be null. To drop one needs column mapping, and to widen one delta.enableTypeWidening. If nothing
// changes it returns d.
func (d *Definition) Evolve(to types.Schema) (*Definition, error) {
	e := evolution{d, d.draft()}
	root := sparkschema.Field{Type: e.next.tree}
	if err := e.evolve(&root, &root.Type, types.Struct(d.Schema.Logical()...), types.Struct(to...), nil, nil); err != nil {
		return nil, err
	}
	e.next.tree = root.Type
	if root.Type.JSON() == d.Schema.tree.JSON() {
		return d, nil
	}
	return e.next.finish()
}

type evolution struct {
	old  *Definition
	next *draft
}

// evolve changes t, which lies at a path. Owner is the nearest field of a struct, and within leads from there to t.
func (e evolution) evolve(
	owner *sparkschema.Field, t *sparkschema.Type, from, to types.Type, path, within []string,
) error {
	switch {
	case from.Equal(to):
		return nil
	case from.Kind != to.Kind || !from.IsNested():
		return e.widen(owner, t, from, to, path, within)
	case from.Kind == types.KindStruct:
		return e.evolveFields(t, from, to, path)
	}
	for i := range t.Fields {
		part := &t.Fields[i]
		err := e.evolve(owner, &part.Type, from.Fields[i].Type, to.Fields[i].Type,
			append(slices.Clip(path), part.Name), append(slices.Clip(within), part.Name))
		if err != nil {
			return err
		}
	}
	return nil
}

func (e evolution) evolveFields(t *sparkschema.Type, from, to types.Type, path []string) error {
	if len(to.Fields) == 0 {
		return checkStorable(to, path)
	}
	positions := spelling.MatchFields(to.Fields, from.Fields)
	for at, f := range from.Fields {
		if !slices.Contains(positions, at) {
			if err := e.drop(append(slices.Clip(path), f.Name)); err != nil {
				return err
			}
		}
	}
	fields := make([]sparkschema.Field, len(to.Fields))
	for i, at := range positions {
		wanted, f := to.Fields[i], &fields[i]
		below := append(slices.Clip(path), wanted.Name)
		var err error
		if at < 0 {
			*f = sparkschema.Field{Name: wanted.Name, Type: sparkschema.Of(wanted.Type), Nullable: true}
			err = checkStorable(wanted.Type, below)
		} else {
			*f = t.Fields[at]
			err = e.evolve(f, &f.Type, from.Fields[at].Type, wanted.Type, below, nil)
		}
		if err != nil {
			return err
		}
	}
	t.Fields = fields
	return nil
}

func (e evolution) isPartition(path []string) bool {
	return len(path) == 1 && spelling.IndexOf(e.old.Metadata.PartitionColumns, path[0]) >= 0
}

func (e evolution) drop(path []string) error {
	if e.old.Schema.Mapping == NoMapping {
		return fault.New("DELTA_UNSUPPORTED_DROP_COLUMN", "to drop the column %s, first set the table property %s to 'name'",
			quoted(path), mappingKey)
	}
	if e.isPartition(path) {
		return fault.New("DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN", "the partition column %s cannot be dropped", quoted(path))
	}
	e.next.renameStatsColumn(path, "")
	return e.old.checkUnused(path)
}

func (e evolution) widen(
	owner *sparkschema.Field, t *sparkschema.Type, from, to types.Type, path, within []string,
) error {
	const class = "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP"
	switch {
	case from.Kind == types.KindVoid: // no file holds a value of it
		*t = sparkschema.Of(to)
		return checkStorable(to, path)
	case !CanWiden(from, to):
		return fault.New(class, "the column %s cannot change from %s to %s", quoted(path), from, to)
	case !e.old.TypeWidening():
		return fault.New(class, "to change the column %s from %s to %s, first set the table property %s to true",
			quoted(path), from, to, typeWideningKey)
	case owner.Metadata[generationKey] != nil:
		return fault.New(class, "the generated column %s cannot change its type", quoted(path))
	case from.Kind == types.KindFloat && e.isPartition(path):
		return fault.New(class, "the partition column %s cannot change from float, since its values would", quoted(path))
	}
	// There may be no changes yet, and those that other writers recorded may have more members.
	var changes []any
	_ = json.Unmarshal(owner.Metadata[typeChangesKey], &changes)
	wider := sparkschema.Of(to)
	owner.Note(typeChangesKey, append(changes, typeChange{t.Name, wider.Name, strings.Join(within, ".")}))
	*t = wider
	return e.old.checkUnused(path[:len(path)-len(within)])
}

// CanWiden reports whether the protocol lets a column change between two types without its files being written anew.
func CanWiden(from, to types.Type) bool {
	switch {
	case from.IsIntegral() && to.IsIntegral():
		return from.Kind < to.Kind
	case to.Kind == types.KindDouble:
		return from.Kind == types.KindFloat || from.IsIntegral() && from.Kind != types.KindLong
	case to.Kind != types.KindDecimal:
		return from.Kind == types.KindDate && to.Kind == types.KindTimestampNTZ
	case from.Kind == types.KindLong:
		from = types.Decimal(20, 0)
	case from.IsIntegral():
		from = types.Decimal(10, 0)
	}
	return from.Kind == types.KindDecimal && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
}

// checkTypeChanges refuses a table whose older files Keel might not convert as their writer meant.
func (d *Definition) checkTypeChanges() error {
	for path, column := range d.Schema.All() {
		for _, change := range column.changes {
			from, _ := plainType(change.From)
			if to, _ := plainType(change.To); !CanWiden(from, to) && (from.Kind != types.KindString || !from.Equal(to)) {
				return fault.New("DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA", "the column %s was changed from %s to %s, "+
					"which is no widening that Keel knows", quoted(path), change.From, change.To)
			}
		}
	}
	return nil
}

var quotedText = regexp.MustCompile(`'([^'\\]|\\.)*'`)

// checkUnused refuses a column that a constraint or a generated column may read. It looks for the name as a word.
func (d *Definition) checkUnused(path []string) error {
	name := strings.ToValidUTF8(strings.ReplaceAll(path[len(path)-1], "`", "``"), "")
	word := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(name) + `($|\W)`)
	reads := func(sql string) bool { return sql != "" && word.MatchString(quotedText.ReplaceAllString(sql, "''")) }
	for _, constraint := range d.Constraints() {
		if reads(constraint.SQL) {
			return fault.New("DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE", "the constraint %s reads the column %s. Drop it first",
				constraint.Name, quoted(path))
		}
	}
	if other := d.Schema.find(func(c *Column) bool { return reads(c.Generated) || reads(c.Invariant) }); other != "" {
		return fault.New("DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE",
			"the expression of the column %s reads the column %s", other, quoted(path))
	}
	return nil
}

// field returns the field of a struct at a path. The parts of arrays and maps are element, key and value.
func (d *draft) field(path []string) (f *sparkschema.Field, _ error) {
	var parent *sparkschema.Type
	t := &d.tree
	for _, name := range path {
		at := slices.IndexFunc(t.Fields, func(f sparkschema.Field) bool { return strings.EqualFold(f.Name, name) })
		f = nil
		if at < 0 {
			break
		}
		f, parent, t = &t.Fields[at], t, &t.Fields[at].Type
	}
	if f == nil || parent.Name != sparkschema.Struct {
		return nil, fault.New("DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", "the table has no column %s", quoted(path))
	}
	return f, nil
}

// alter changes one field.
func (d *Definition) alter(path []string, change func(*draft, *sparkschema.Field)) (*Definition, error) {
	next := d.draft()
	f, err := next.field(path)
	if err != nil {
		return nil, err
	}
	change(next, f)
	return next.finish()
}

// Rename gives a column, or a field at a path, another name. It needs column mapping.
func (d *Definition) Rename(path []string, name string) (*Definition, error) {
	if d.Schema.Mapping == NoMapping {
		return nil, fault.New("DELTA_UNSUPPORTED_RENAME_COLUMN",
			"to rename the column %s, first set the table property %s to 'name'", quoted(path), mappingKey)
	}
	next, err := d.alter(path, func(next *draft, f *sparkschema.Field) {
		if at := spelling.IndexOf(next.metadata.PartitionColumns, f.Name); at >= 0 && len(path) == 1 {
			next.metadata.PartitionColumns[at] = name
		}
		f.Name = name
		next.renameStatsColumn(path, name)
	})
	if err != nil {
		return nil, err
	}
	return next, d.checkUnused(path)
}

// SetNotNull forbids or allows nulls in a column or a field. Before it forbids them, the caller must check the rows.
func (d *Definition) SetNotNull(path []string, notNull bool) (*Definition, error) {
	return d.alter(path, func(_ *draft, f *sparkschema.Field) { f.Nullable = !notNull })
}

// SetComment sets the comment of a column or a field, or removes it.
func (d *Definition) SetComment(path []string, comment string) (*Definition, error) {
	return d.note(path, sparkschema.CommentKey, comment)
}

// SetCharType sets [Column.CharType], or removes it.
func (d *Definition) SetCharType(path []string, declared string) (*Definition, error) {
	return d.note(path, sparkschema.CharTypeKey, declared)
}

func (d *Definition) note(path []string, key, text string) (*Definition, error) {
	return d.alter(path, func(_ *draft, f *sparkschema.Field) {
		delete(f.Metadata, key)
		if text != "" {
			f.Note(key, text)
		}
	})
}

// renameStatsColumn keeps delta.dataSkippingStatsColumns up with a column's new name, or with its end.
func (d *draft) renameStatsColumn(path []string, name string) {
	paths := parsePaths(d.metadata.Configuration[statsColumnsKey])
	if !slices.ContainsFunc(paths, func(listed []string) bool { return startsWith(listed, path) }) {
		return
	}
	var kept []string
	for _, listed := range paths {
		if startsWith(listed, path) {
			listed[len(path)-1] = name
			if name == "" {
				continue
			}
		}
		kept = append(kept, quoted(list.Map(listed, func(part string) string { return strings.ReplaceAll(part, "`", "``") })))
	}
	d.metadata.Configuration[statsColumnsKey] = strings.Join(kept, ",")
}

func startsWith(path, start []string) bool {
	return len(path) >= len(start) && slices.EqualFunc(path[:len(start)], start, strings.EqualFold)
}

var pathToken = regexp.MustCompile("`(?:[^`]|``)*`|[^`.,\\s]+|,")

// parsePaths reads a list of dotted names, such as "a, b.`c d`".
func parsePaths(text string) (paths [][]string) {
	var path []string
	for _, token := range append(pathToken.FindAllString(text, -1), ",") {
		switch {
		case token[0] == '`':
			path = append(path, strings.ReplaceAll(token[1:len(token)-1], "``", "`"))
		case token != ",":
			path = append(path, token)
		case path != nil:
			paths, path = append(paths, path), nil
		}
	}
	return paths
}

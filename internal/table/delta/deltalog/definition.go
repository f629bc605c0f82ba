package deltalog

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/kernel/sparkschema"
	"github.com/keel/keel/types"
)

// Definition is all of a table but its files. It never changes: each method that alters it returns another, with the
// least protocol that serves, for a [Transaction] to commit.
type Definition struct {
	Protocol Protocol
	Metadata Metadata
	Schema   *Schema
}

// The columns that the change data feed adds to a table's.
const (
	ChangeTypeColumn      = "_change_type"
	CommitVersionColumn   = "_commit_version"
	CommitTimestampColumn = "_commit_timestamp"
)

// NewDefinition parses what a log says of a table, and refuses one that Keel cannot read.
func NewDefinition(protocol Protocol, metadata Metadata) (*Definition, error) {
	if err := protocol.CheckReadable(); err != nil {
		return nil, err
	}
	if provider := metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return nil, fault.Unsupported("its data files are in the format %s", provider)
	}
	d := &Definition{Protocol: protocol, Metadata: metadata.clone()}
	mapping := d.Metadata.mapping()
	if mapping != NoMapping && mapping != ByName && mapping != ByID {
		return nil, fault.New("DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE", "Keel lacks the mode %q of column mapping", mapping)
	}
	isMapped := protocol.MinReaderVersion == 2 || slices.Contains(protocol.Features(), columnMapping)
	if !isMapped && mapping != NoMapping {
		// The protocol has the mode ignored, and Spark goes by it. Only if the names are the same do both agree.
		if mapped, err := parseSchema(metadata, mapping); err == nil &&
			mapped.find(func(c *Column) bool { return c.Name != c.Physical }) != "" {
			return nil, errSchema("it sets %s, but its protocol lacks the feature %s", mappingKey, columnMapping)
		}
		mapping = NoMapping
	}
	var err error
	if d.Schema, err = parseSchema(metadata, mapping); err != nil {
		return nil, err
	}
	return d, d.checkTypeChanges()
}

// clone leaves no list or map nil, since the log may not have them null.
func (m Metadata) clone() Metadata {
	filled := func(entries map[string]string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, entries)
		return all
	}
	m.Configuration, m.Format.Options = filled(m.Configuration), filled(m.Format.Options)
	m.PartitionColumns = append([]string{}, m.PartitionColumns...)
	return m
}

func (m Metadata) mapping() Mapping {
	return cmp.Or(Mapping(strings.ToLower(m.Configuration[mappingKey])), NoMapping)
}

// Spec describes a new table.
type Spec struct {
	Columns types.Schema
	// NotNull and Partitions name columns.
	NotNull, Partitions []string
	// Comments and CharTypes are by the name of the column. See [Column].
	Comments, CharTypes map[string]string
	Properties          map[string]string
	Description         string
}

// Define returns the definition of a new table.
func Define(spec Spec) (*Definition, error) {
	d := &draft{protocol: Protocol{MinReaderVersion: 1, MinWriterVersion: 2}}
	d.metadata = Metadata{ID: uuid.NewString(), CreatedTime: new(time.Now().UnixMilli())}.clone()
	return d.define(spec)
}

// Replace returns the definition of the table with other columns and properties, for a commit that removes all of its
// files. The table keeps its ID, its protocol's features, and unless the spec says otherwise its column mapping and
// in-commit timestamps. To keep all properties, give [Definition.Properties].
func (d *Definition) Replace(spec Spec) (*Definition, error) {
	next := d.draft()
	maps.DeleteFunc(next.metadata.Configuration, func(key, value string) bool {
		if given, ok := spec.Properties[key]; ok && given == value {
			return false
		}
		return !slices.Contains([]string{mappingKey, maxColumnIDKey, commitTimesKey, commitTimesVersionKey,
			commitTimesTimeKey}, key)
	})
	return next.define(spec)
}

// Properties returns a copy of the table's properties.
func (d *Definition) Properties() map[string]string { return maps.Clone(d.Metadata.Configuration) }

// draft is a definition while it is changed.
type draft struct {
	protocol Protocol
	metadata Metadata
	tree     sparkschema.Type
	// asked has the features that properties asked for by name.
	asked []feature
}

func (d *Definition) draft() *draft {
	next := &draft{protocol: d.Protocol, metadata: d.Metadata.clone(), tree: d.Schema.tree.Clone()}
	if d.Schema.Mapping != d.Metadata.mapping() {
		delete(next.metadata.Configuration, mappingKey) // it was never in force
	}
	return next
}

func (d *draft) define(spec Spec) (*Definition, error) {
	if err := checkStorable(types.Struct(spec.Columns...), nil); err != nil {
		return nil, err
	}
	d.tree = sparkschema.Of(types.Struct(spec.Columns...))
	d.metadata.Format.Provider, d.metadata.Description = "parquet", spec.Description
	d.metadata.PartitionColumns = []string{}
	for _, name := range spec.Partitions {
		if at := spelling.IndexOfField(spec.Columns, name); at >= 0 {
			name = spec.Columns[at].Name
		}
		d.metadata.PartitionColumns = append(d.metadata.PartitionColumns, name)
	}
	for _, name := range spec.NotNull {
		f, err := d.field([]string{name})
		if err != nil {
			return nil, err
		}
		f.Nullable = false
	}
	notes := map[string]map[string]string{sparkschema.CommentKey: spec.Comments, sparkschema.CharTypeKey: spec.CharTypes}
	for key, texts := range notes {
		for i, column := range spec.Columns {
			if text := texts[column.Name]; text != "" {
				d.tree.Fields[i].Note(key, text)
			}
		}
	}
	if err := d.set(spec.Properties); err != nil {
		return nil, err
	}
	return d.finish()
}

// checkStorable refuses the types that Delta lacks.
func checkStorable(t types.Type, path []string) error {
	if t.Kind == types.KindStruct && len(t.Fields) == 0 && len(path) == 0 {
		return fault.New("DELTA_EMPTY_DATA", "a Delta table needs a column")
	}
	if t.Kind == types.KindVoid || t.IsInterval() || t.Kind == types.KindTime || t.Kind == types.KindCalendarInterval ||
		t.Kind == types.KindStruct && len(t.Fields) == 0 {
		return fault.New("DELTA_UNSUPPORTED_DATA_TYPES", "the column %s is of the type %s, which Delta lacks. Cast it",
			quoted(path), t)
	}
	for _, f := range t.Fields {
		if err := checkStorable(f.Type, append(slices.Clip(path), f.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) set(properties map[string]string) error {
	for _, given := range slices.Sorted(maps.Keys(properties)) {
		if old, ok := d.metadata.Configuration[given]; ok && old == properties[given] {
			continue // another writer may have set what Keel would not
		}
		key, value, err := checkProperty(given, properties[given])
		if err != nil {
			return err
		}
		version, _ := strconv.Atoi(value)
		if name, isFeature := strings.CutPrefix(key, featurePrefix); isFeature {
			f, _ := featureNamed(name)
			d.asked = append(d.asked, f)
			continue
		}
		switch key {
		case readerVersionKey:
			d.protocol = d.protocol.raisedTo(version, 0)
		case writerVersionKey:
			d.protocol = d.protocol.raisedTo(0, version)
		default:
			d.metadata.Configuration[key] = value
		}
	}
	return nil
}

// SetProperties sets some properties and removes others. A CHECK constraint is a property whose key starts with
// [ConstraintPrefix]: the caller must have checked the table's rows against a new one.
func (d *Definition) SetProperties(set map[string]string, unset []string) (*Definition, error) {
	next := d.draft()
	for _, key := range unset {
		if spelling.IndexOf([]string{maxColumnIDKey, commitTimesVersionKey, commitTimesTimeKey}, key) >= 0 {
			return nil, fault.New("DELTA_CANNOT_MODIFY_TABLE_PROPERTY", "the table property %s is the table's own", key)
		}
		maps.DeleteFunc(next.metadata.Configuration, func(held, _ string) bool {
			return held == key || strings.HasPrefix(strings.ToLower(key), "delta.") && strings.EqualFold(held, key)
		})
	}
	if err := next.set(set); err != nil {
		return nil, err
	}
	switch from, to := d.Schema.Mapping, next.metadata.mapping(); {
	case from == NoMapping && to == ByName:
		// The files that there are have the columns under their present names.
		err := next.mapColumns(func(f *sparkschema.Field) string { return f.Name }, true)
		if err != nil {
			return nil, err
		}
	case from != to:
		return nil, fault.New("DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
			"%s cannot change from %s to %s, since the data files would have to be written anew", mappingKey, from, to)
	}
	return next.finish()
}

// Describe sets the table's comment.
func (d *Definition) Describe(comment string) (*Definition, error) {
	next := d.draft()
	next.metadata.Description = comment
	return next.finish()
}

// RestoredTo returns an earlier definition of the table as the next one. Neither the protocol nor the highest ID of a
// column falls, and in-commit timestamps stay as they are.
func (d *Definition) RestoredTo(earlier *Definition) (*Definition, error) {
	next := earlier.draft()
	next.protocol = d.Protocol
	for _, key := range []string{maxColumnIDKey, commitTimesKey, commitTimesVersionKey, commitTimesTimeKey} {
		delete(next.metadata.Configuration, key)
		if d.property(key) != "" {
			next.metadata.Configuration[key] = d.property(key)
		}
	}
	// Its files may need a feature that has been dropped since.
	for _, name := range earlier.Protocol.ReaderFeatures {
		f, _ := featureNamed(name)
		next.asked = append(next.asked, f)
	}
	return next.build()
}

// eachField visits the fields of all structs, at any depth.
func eachField(t sparkschema.Type, visit func(*sparkschema.Field)) {
	for i := range t.Fields {
		if t.Name == sparkschema.Struct {
			visit(&t.Fields[i])
		}
		eachField(t.Fields[i].Type, visit)
	}
}

// mapColumns gives an ID and a physical name to all fields, or to those that have none.
func (d *draft) mapColumns(physical func(*sparkschema.Field) string, all bool) error {
	last, _ := parseCount(d.metadata.Configuration[maxColumnIDKey])
	eachField(d.tree, func(f *sparkschema.Field) {
		id, _ := parseCount(string(f.Metadata[columnIDKey]))
		last = max(last, id)
	})
	eachField(d.tree, func(f *sparkschema.Field) {
		if all || f.Metadata[columnIDKey] == nil {
			last++
			f.Note(columnIDKey, last)
			f.Note(physicalNameKey, physical(f))
		}
	})
	if last > math.MaxInt32 {
		return errSchema("the table has no ID left for a column")
	}
	d.metadata.Configuration[maxColumnIDKey] = strconv.FormatInt(last, 10)
	return nil
}

// build parses the draft, and raises its protocol to what it uses.
func (d *draft) build() (*Definition, error) {
	mapping := d.metadata.mapping()
	if mapping != NoMapping {
		if err := d.mapColumns(func(*sparkschema.Field) string { return "col-" + uuid.NewString() }, false); err != nil {
			return nil, err
		}
	}
	d.metadata.SchemaString = d.tree.JSON()
	schema, err := parseSchema(d.metadata, mapping)
	if err != nil {
		return nil, err
	}
	next := &Definition{Protocol: d.protocol, Metadata: d.metadata, Schema: schema}
	needed := d.asked
	for _, f := range features {
		if f.isUsed != nil && f.isUsed(next) {
			needed = append(needed, f)
		}
	}
	next.Protocol = next.Protocol.with(needed...)
	return next, next.CheckWritable()
}

// finish builds the draft, and refuses what Spark would not make.
func (d *draft) finish() (*Definition, error) {
	next, err := d.build()
	if err != nil {
		return nil, err
	}
	s := next.Schema
	if len(s.Partitions) == len(s.Columns) {
		return nil, fault.New("DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION",
			"a table needs a column that is no partition column")
	}
	const barred = " ,;{}()\n\t="
	isBarred := func(c *Column) bool { return c.Name == "" || strings.ContainsAny(c.Name, barred) }
	if name := s.find(isBarred); name != "" && s.Mapping == NoMapping {
		return nil, fault.New("DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES", "the name of the column %s is empty or has one of "+
			"%q. Rename it, or set the table property %s to 'name'", name, barred, mappingKey)
	}
	for _, name := range []string{ChangeTypeColumn, CommitVersionColumn, CommitTimestampColumn} {
		if next.ChangeDataFeed() && indexOfColumn(s.Columns, name) >= 0 {
			return nil, fault.New("DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
				"a table with a change data feed cannot have a column `%s`", name)
		}
	}
	for _, path := range parsePaths(next.property(statsColumnsKey)) {
		if _, err := d.field(path); err != nil {
			return nil, fault.New("DELTA_INVALID_PROPERTY_VALUE", "%s names %s, which is no column",
				statsColumnsKey, quoted(path))
		}
	}
	return next, nil
}

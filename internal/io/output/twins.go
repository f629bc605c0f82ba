package output

import (
	"path"
	"strings"

	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// respeller returns the name that a write gives the partition which readers take a folder for, as month=1 for month=01.
// If isSure is false, readers take it for another, and only this write's type makes it that partition.
type respeller func(folder string) (name string, isSure bool)

// respeller returns that of the entries of one folder at a depth. Recorded are the types that marks give to columns.
func (o *outputs) respeller(entries []storage.Entry, depth int, recorded types.Schema, isDeclared bool) respeller {
	if depth >= len(o.levels) || o.levels[depth].column == "" {
		return func(folder string) (string, bool) { return folder, true }
	}
	l, zone := o.levels[depth], o.job.Settings.Zone
	valueIn := func(folder string) (types.Value, bool) {
		column, text, ok := hive.ParseFolder(folder)
		return text, ok && strings.EqualFold(column, l.column)
	}
	var texts []string
	for _, entry := range entries {
		if text, ok := valueIn(path.Base(entry.Name)); ok && text.Valid && entry.IsFolder {
			texts = append(texts, text.Text)
		}
	}
	written := o.keys[spelling.IndexOf(o.names, l.keys[0])].Type
	marked := marks.TypesOf(l.column, recorded)
	read := written
	if !isDeclared && written.Kind != types.KindString {
		read = marks.PartitionType(texts, marked, zone)
	}
	spell := func(text string, t types.Type) string {
		if value, ok := hive.ParseValue(text, t, zone); ok && value.Valid && t.Kind != types.KindBinary {
			text = textconv.Value(t, value, zone)
		}
		return l.text[0] + hive.Escape(text)
	}
	return func(folder string) (string, bool) {
		text, ok := valueIn(folder)
		switch {
		case !ok:
			return folder, true
		case !text.Valid:
			return l.text[0] + hive.Null, true
		case read.Kind == types.KindString && written.Kind != types.KindString && marked == nil:
			alone := spell(text.Text, hive.InferType([]string{text.Text}, zone))
			return alone, alone == spell(text.Text, read)
		}
		return spell(text.Text, read), true
	}
}

package warehouse

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/io/catalog"
)

// readByVersion1 has the options that had an effect on a table's files when the catalog was of version 1: under ""
// those that no format now refuses, and the others under their format.
var readByVersion1 = map[string][]string{
	"": strings.Fields(`
		basepath charset compression dateformat dateorder decimal encoding exactvalues inferschema maxbytesperfile
		maxrecordsperfile mergeschema mode multiline partitionoverwritemode pathglobfilter schema schemahints
		serialization.encoding stream timestampformat timestampntzformat timezone verifychecksums wholetext`),
	"csv": strings.Fields(`
		comment delimiter escape escapeformulas header ignoreleadingwhitespace ignoretrailingwhitespace keepemptyrows linesep
		nullvalue quote quoteall sep skiprows`),
	"hivetext": strings.Fields(`
		colelction.delim collection.delim escape.delim field.delim line.delim mapkey.delim serialization.escape.crlf
		serialization.format serialization.last.column.takes.rest serialization.null.format skip.footer.line.count
		skip.header.line.count`),
}

// forgiving matches Spark's options that let pass what is otherwise an error, or that guide inference. A table that was
// read without them has the same rows.
var forgiving = regexp.MustCompile(`^(allow.*|columnnameofcorruptrecord|unescapedquotehandling|` +
	`enabledatetimeparsingfallback|locale|preferdate|infertimestamp)$`)

// upgrade brings a file of version 1 to the current version. It is stored so with the next change.
func (f *file) upgrade() {
	if f.Version == formatVersion {
		return
	}
	f.Version = formatVersion
	for _, database := range f.Databases {
		for _, t := range database.Tables {
			if t.View == nil && t.Format != "organized" {
				t.upgrade()
			}
		}
	}
}

func (t *table) upgrade() {
	options, properties := map[string]string{}, map[string]string{}
	maps.Copy(properties, t.Properties)
	for key, value := range t.Options {
		// An option that was ignored would now be refused, or change how files are read that were written without it.
		// Only another program's files may have needed it.
		wasRead := slices.Contains(readByVersion1[""], key) || slices.Contains(readByVersion1[t.Format], key)
		if wasRead || t.External && option.IsKnown(key) && !forgiving.MatchString(key) {
			options[key] = value
		} else {
			properties["option."+key] = value
		}
	}
	if _, isStated := options[catalog.OverwriteMode]; !isStated && t.PartitionColumns > 0 {
		switch t.Format {
		case "hivetext":
			options[catalog.OverwriteMode] = "dynamic"
		case "parquet", "json":
			t.MayBeHive = true
		}
	}
	t.Options, t.Properties = options, properties
}

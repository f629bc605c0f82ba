package metastore

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// The parameters in which Spark keeps what a view's text means.
const (
	viewNamespace = "view.catalogAndNamespace."
	viewResults   = "view.query.out."
	viewSetting   = "view.sqlConfig."
	viewZone      = viewSetting + "spark.sql.session.timeZone"
	viewMode      = "view.schemaMode"
	sparkCatalog  = "spark_catalog"
)

// decodeView also returns a refusal. Hive's text names each table in full, and its columns go by position.
func decodeView(stored wire.Struct, parameters map[string]string) (view *catalog.View, refusal string) {
	view = &catalog.View{
		Text: cmp.Or(stored.Text(tableViewExpandedText), stored.Text(tableViewOriginalText)), Zone: parameters[viewZone],
		Database: cmp.Or(parameters["view.default.database"], stored.Text(tableDatabase)),
		Results:  numbered(parameters, viewResults+"col."),
	}
	view.Unfollowed = unfollowedSettings(parameters)
	switch namespace := numbered(parameters, viewNamespace+"part."); {
	case len(namespace) == 2 && namespace[0] == sparkCatalog:
		view.Database = strings.ToLower(namespace[1])
	case len(namespace) > 0:
		refusal = "a view whose names are those of " + strings.Join(namespace, ".")
	}
	if isTrue(parameters["presto_view"]) {
		refusal = "a view of Trino's or Presto's"
	} else if mode := parameters[viewMode]; strings.HasSuffix(mode, "EVOLUTION") {
		refusal = "a view WITH SCHEMA " + mode
	}
	return view, refusal
}

func unfollowedSettings(parameters map[string]string) (settings []string) {
	const ansi = "spark.sql.ansi.enabled"
	// Before Spark 4 it was off unless the view says otherwise.
	mode, version := parameters[viewSetting+ansi], parameters[versionKey]
	if mode != "" && !isTrue(mode) || mode == "" && version != "" && version < "4" {
		settings = append(settings, ansi+"=false")
	}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		if strings.HasPrefix(key, viewSetting+"spark.sql.legacy.") && !strings.EqualFold(parameters[key], "false") {
			settings = append(settings, strings.TrimPrefix(key, viewSetting)+"="+parameters[key])
		}
	}
	return settings
}

func putView(parameters map[string]string, view *catalog.View) {
	putNumbered(parameters, viewNamespace+"numParts", viewNamespace+"part.", []string{sparkCatalog, view.Database})
	putNumbered(parameters, viewResults+"numCols", viewResults+"col.", view.Results)
	parameters[viewMode] = "COMPENSATION"
	parameters[viewSetting+"spark.sql.ansi.enabled"] = "true"
	if view.Zone != "Local" { // which only Go calls a zone
		parameters[viewZone] = view.Zone
	}
}

package metastore

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// The parameters in which Spark keeps what a view's text means.
const (
	viewNamespace = "view.catalogAndNamespace."
	viewResults   = "view.query.out."
	viewSetting   = "view.sqlConfig."
	viewZone      = viewSetting + settings.ZoneKey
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
	view.Settings, view.SchemaMode = viewSettings(parameters), parameters[viewMode]
	switch namespace := numbered(parameters, viewNamespace+"part."); {
	case len(namespace) == 2 && namespace[0] == sparkCatalog:
		view.Database = strings.ToLower(namespace[1])
	case len(namespace) > 0:
		refusal = "a view whose names are those of " + strings.Join(namespace, ".")
	}
	if isTrue(parameters["presto_view"]) {
		refusal = "a view of Trino's or Presto's"
	}
	return view, refusal
}

func viewSettings(parameters map[string]string) map[string]string {
	// As Spark assumes, ANSI mode was off unless the view says otherwise, or Spark 4 made it.
	all := map[string]string{settings.ANSIKey: strconv.FormatBool(parameters[versionKey] >= "4")}
	for key, value := range parameters {
		if name, ok := strings.CutPrefix(key, viewSetting); ok && key != viewZone {
			all[name] = value
		}
	}
	return all
}

func putView(parameters map[string]string, view *catalog.View) {
	putNumbered(parameters, viewNamespace+"numParts", viewNamespace+"part.", []string{sparkCatalog, view.Database})
	putNumbered(parameters, viewResults+"numCols", viewResults+"col.", view.Results)
	parameters[viewMode] = cmp.Or(view.SchemaMode, catalog.SchemaCompensation)
	parameters[viewSetting+settings.ANSIKey] = "true"
	for key, value := range view.Settings {
		parameters[viewSetting+key] = value
	}
	if view.Zone != "Local" { // which only Go calls a zone
		parameters[viewZone] = view.Zone
	}
}

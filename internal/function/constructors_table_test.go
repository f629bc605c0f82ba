package function

// goType is the type of a parameter of a constructor in package expr.
type goType string

const (
	// goColumn is read from each row.
	goColumn goType = "ColumnOrName"
	// goExpr is for a condition, and for a value where a string could as well be text as a name.
	goExpr goType = "Expr"
	// goCount is a number that is often a constant, and often not.
	goCount goType = "IntOrExpr"

	// These are nearly always constants.
	goString   goType = "string"
	goInt      goType = "int"
	goInt64    goType = "int64"
	goFloat    goType = "float64"
	goBool     goType = "bool"
	goDuration goType = "time.Duration"

	// These are lambdas of one and of two parameters.
	goFunc1 goType = "func(Expr) Expr"
	goFunc2 goType = "func(Expr, Expr) Expr"
)

// constructor is a function of package expr. It has a type for each argument that the function requires, and for as
// many of the optional ones as it takes. Another choice of those is another constructor.
type constructor struct {
	name, function string
	types          []goType
}

func typed(name, function string, types ...goType) constructor {
	return constructor{name, function, types}
}

// constructors has those of each file expr/functions_*.go.
var constructors = map[string][]constructor{
	"conditions": {
		typed("If", "if", goExpr, goExpr, goExpr),
		typed("Nvl", "nvl", goColumn, goExpr),
		typed("NullIf", "nullif", goColumn, goExpr),
		typed("Greatest", "greatest", goColumn, goColumn),
		typed("Least", "least", goColumn, goColumn),
	},
	"numbers": {
		typed("Abs", "abs", goColumn),
		typed("Sqrt", "sqrt", goColumn),
		typed("Pow", "pow", goColumn, goColumn),
		typed("Exp", "exp", goColumn),
		typed("Ln", "ln", goColumn),
		typed("Round", "round", goColumn, goInt),
		typed("Floor", "floor", goColumn),
		typed("Ceil", "ceil", goColumn),
		typed("TryDivide", "try_divide", goColumn, goColumn),
		typed("Rand", "rand", goInt64),
	},
	"strings": {
		typed("Length", "length", goColumn),
		typed("Upper", "upper", goColumn),
		typed("Lower", "lower", goColumn),
		typed("InitCap", "initcap", goColumn),
		typed("Substring", "substring", goColumn, goInt, goInt),
		typed("Left", "left", goColumn, goInt),
		typed("Right", "right", goColumn, goInt),
		typed("SplitPart", "split_part", goColumn, goString, goInt),
		typed("Instr", "instr", goColumn, goString),
		typed("Trim", "trim", goColumn),
		typed("LTrim", "ltrim", goColumn),
		typed("RTrim", "rtrim", goColumn),
		typed("LPad", "lpad", goColumn, goInt, goString),
		typed("RPad", "rpad", goColumn, goInt, goString),
		typed("Replace", "replace", goColumn, goString, goString),
		typed("Concat", "concat", goColumn),
		typed("ConcatWS", "concat_ws", goString, goColumn),
		typed("FormatString", "format_string", goString, goColumn),
	},
	"patterns": {
		typed("RegexpExtract", "regexp_extract", goColumn, goString, goInt),
		typed("RegexpExtractAll", "regexp_extract_all", goColumn, goString, goInt),
		typed("RegexpReplace", "regexp_replace", goColumn, goString, goString),
		typed("Split", "split", goColumn, goString),
		typed("SplitN", "split", goColumn, goString, goInt),
	},
	"dates": {
		typed("Year", "year", goColumn),
		typed("Quarter", "quarter", goColumn),
		typed("Month", "month", goColumn),
		typed("Day", "day", goColumn),
		typed("DayOfWeek", "dayofweek", goColumn),
		typed("WeekOfYear", "weekofyear", goColumn),
		typed("Hour", "hour", goColumn),
		typed("Minute", "minute", goColumn),
		typed("Second", "second", goColumn),
		typed("DateAdd", "date_add", goColumn, goCount),
		typed("DateSub", "date_sub", goColumn, goCount),
		typed("DateDiff", "datediff", goColumn, goColumn),
		typed("AddMonths", "add_months", goColumn, goCount),
		typed("LastDay", "last_day", goColumn),
		typed("Trunc", "trunc", goColumn, goString),
		typed("DateTrunc", "date_trunc", goString, goColumn),
		typed("CurrentDate", "current_date"),
		typed("CurrentTimestamp", "current_timestamp"),
		typed("UnixSeconds", "unix_seconds", goColumn),
		typed("TimestampSeconds", "timestamp_seconds", goColumn),
		typed("FromUTCTimestamp", "from_utc_timestamp", goColumn, goString),
		typed("DateFormat", "date_format", goColumn, goString),
		typed("ToDate", "to_date", goColumn),
		typed("ToDateWith", "to_date", goColumn, goString),
		typed("ToTimestamp", "to_timestamp", goColumn),
		typed("ToTimestampWith", "to_timestamp", goColumn, goString),
		typed("TimeWindow", "window", goColumn, goDuration),
	},
	"collections": {
		typed("Size", "size", goColumn),
		typed("ElementAt", "element_at", goColumn, goExpr),
		typed("ArrayContains", "array_contains", goColumn, goExpr),
		typed("ArrayJoin", "array_join", goColumn, goString),
		typed("ArrayDistinct", "array_distinct", goColumn),
		typed("SortArray", "sort_array", goColumn, goBool),
		typed("Slice", "slice", goColumn, goInt, goInt),
		typed("Flatten", "flatten", goColumn),
		typed("Sequence", "sequence", goCount, goCount),
		typed("MapFromArrays", "map_from_arrays", goColumn, goColumn),
		typed("MapKeys", "map_keys", goColumn),
		typed("MapValues", "map_values", goColumn),
		typed("PosExplode", "posexplode", goColumn),
	},
	"lambdas": {
		typed("Transform", "transform", goColumn, goFunc1),
		typed("TransformIndexed", "transform", goColumn, goFunc2),
		typed("Filter", "filter", goColumn, goFunc1),
		typed("Exists", "exists", goColumn, goFunc1),
		typed("ForAll", "forall", goColumn, goFunc1),
		typed("ZipWith", "zip_with", goColumn, goColumn, goFunc2),
		typed("Aggregate", "aggregate", goColumn, goExpr, goFunc2),
		typed("TransformValues", "transform_values", goColumn, goFunc2),
		typed("MapFilter", "map_filter", goColumn, goFunc2),
	},
	"json": {
		typed("GetJSONObject", "get_json_object", goColumn, goString),
		typed("FromJSON", "from_json", goColumn, goString),
		typed("ToJSON", "to_json", goColumn),
	},
	"hashes": {
		typed("Hash", "hash", goColumn),
		typed("XXHash64", "xxhash64", goColumn),
		typed("MD5", "md5", goColumn),
		typed("SHA2", "sha2", goColumn, goInt),
	},
	"aggregates": {
		typed("CountIf", "count_if", goExpr),
		typed("ApproxCountDistinct", "approx_count_distinct", goColumn),
		typed("MinBy", "min_by", goColumn, goColumn),
		typed("MaxBy", "max_by", goColumn, goColumn),
		typed("Median", "median", goColumn),
		typed("Percentile", "percentile", goColumn, goFloat),
		typed("Variance", "variance", goColumn),
		typed("ListAgg", "listagg", goColumn, goString),
	},
	// Go would build a file called functions_windows.go only for Windows.
	"window": {
		typed("PercentRank", "percent_rank"),
		typed("CumeDist", "cume_dist"),
		typed("NTile", "ntile", goInt),
		typed("NthValue", "nth_value", goColumn, goInt),
	},
}

// handWritten has the other builders of package expr, by their functions, for the reference to name.
var handWritten = map[string]string{
	"array": "Array", "avg": "Avg", "case": "When", "coalesce": "Coalesce", "collect_list": "CollectList",
	"collect_set": "CollectSet", "count": "Count", "dense_rank": "DenseRank", "explode": "Explode",
	"explode_outer": "ExplodeOuter", "first": "First", "grouping": "Grouping", "lag": "Lag", "last": "Last",
	"lead": "Lead", "max": "Max", "min": "Min", "not": "Not", "rank": "Rank", "row_number": "RowNumber",
	"stddev": "Stddev", "struct": "Struct", "sum": "Sum",
}

package function

import (
	"slices"

	"github.com/keel/keel/internal/base/lazy"
)

// family is the functions under one heading of the manual.
type family struct {
	title   string
	scalars []Scalar
}

func families() []family {
	return []family{
		{"Operators and conditions", slices.Concat(
			arithmeticScalars(), comparisonScalars(), logicScalars(), subqueryScalars())},
		{"Casts", castScalars()},
		{"Numbers", slices.Concat(mathsScalars(), roundingScalars(), bitScalars())},
		{"Strings", slices.Concat(
			textScalars(), textBuildingScalars(), letterCaseScalars(), formattingScalars(), encodingScalars(), urlScalars())},
		{"Patterns", slices.Concat(likeScalars(), regexScalars())},
		{"Dates and times", slices.Concat(
			datetimeFieldScalars(), datetimeMovingScalars(), datetimeMakingScalars(), datetimeTextScalars(),
			calendarIntervalScalars(), timeOfDayScalars(), timeWindowScalars())},
		{"Arrays, maps and structs", slices.Concat(
			accessScalars(), arraySearchScalars(), arrayBuildingScalars(), sequenceScalars(), mapScalars())},
		{"Lambdas", lambdaScalars()},
		{"JSON and CSV", jsonScalars()},
		{"Variants", variantScalars()},
		{"Avro", avroScalars()},
		{"Hashes and ciphers", slices.Concat(hashScalars(), digestScalars(), cipherScalars())},
		{"Rows and the session", slices.Concat(positionalScalars(), randomScalars(), contextScalars())},
		{"Generators", generatorEntries()},
		{"Window functions", windowEntries()},
	}
}

func builtinScalars() (all []Scalar) {
	for _, f := range families() {
		all = append(all, f.scalars...)
	}
	return all
}

var leftOut = lazy.Regexp(`^(xpath|hll_|kll_|theta_|bitmap_|approx_top_k|st_)|_(xml|protobuf)$|^(try_)?reflect$|` +
	`^(collat(e|ion)|count_min_sketch|histogram_numeric|java_method|sentences|session_window|` +
	`schema_of_avro|input_file_block_(start|length))$`)

// IsLeftOut reports whether a name is of one of the families of Spark's functions that Keel lacks.
func IsLeftOut(name string) bool { return leftOut().MatchString(name) }

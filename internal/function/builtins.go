package function

import "slices"

func builtinScalars() []Scalar {
	return slices.Concat(
		arithmeticScalars(),
		comparisonScalars(),
		logicScalars(),
		castScalars(),
		accessScalars(),
		hashScalars(),
		subqueryScalars(),
		mathsScalars(),
		roundingScalars(),
		bitScalars(),
		textScalars(),
		textBuildingScalars(),
		letterCaseScalars(),
		likeScalars(),
		datetimeFieldScalars(),
		datetimeMovingScalars(),
		datetimeMakingScalars(),
		datetimeTextScalars(),
		arraySearchScalars(),
		arrayBuildingScalars(),
		sequenceScalars(),
		mapScalars(),
		lambdaScalars(),
		positionalScalars(),
		regexScalars(),
		digestScalars(),
		encodingScalars(),
		urlScalars(),
		jsonScalars(),
		formattingScalars(),
	)
}

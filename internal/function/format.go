package function

func formattingScalars() []Scalar {
	return []Scalar{
		define("format_string(format, x, ...): the values in a format of Java's, with the conversions s, d, x, o, f, e, g, "+
			"b, c, n and %.",
			taking(1, unlimited, bindFormatString), "printf"),
		define("format_number(x, places or pattern): x with commas between its thousands, "+
			"or in a pattern such as '#,##0.00'.",
			taking(2, 2, bindFormatNumber)),
		define("to_char(x, format): a number in a format such as '$9,990.00', a time in a pattern, or binary as 'hex', "+
			"'base64' or 'utf-8'.",
			taking(2, 2, bindToChar), "to_varchar"),
		define("to_number(text, format): the decimal that the text spells in a format such as 'S9,999.99'.",
			taking(2, 2, bindToNumber)),
		define("try_to_number(text, format): to_number, or null if the text does not match.", taking(2, 2, bindToNumber)),
	}
}

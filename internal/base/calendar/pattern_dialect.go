package calendar

// Dialect is a meaning for the letters of a pattern.
type Dialect uint8

const (
	// Current is that of Java's DateTimeFormatter, as Spark has it since version 3.
	Current Dialect = iota
	// Legacy is that of Java's SimpleDateFormat, as Hive and Spark 2 have it.
	Legacy
	// LegacyOfRecords is Legacy for CSV and JSON, in which S is a digit of the fraction and no count of milliseconds.
	LegacyOfRecords
)

// OfRecords returns the dialect of the options of CSV and JSON.
func (d Dialect) OfRecords() Dialect {
	if d == Legacy {
		return LegacyOfRecords
	}
	return d
}

// NewFormat compiles a pattern for writing.
func (d Dialect) NewFormat(pattern string) (*Pattern, error) {
	if d == Current {
		return compile(pattern, "")
	}
	return d.compileLegacy(pattern, "")
}

// NewParser compiles a pattern for reading, which rules out the letters that determine no date.
func (d Dialect) NewParser(pattern string) (*Pattern, error) {
	if d == Current {
		return compile(pattern, "EFqQ")
	}
	return d.compileLegacy(pattern, "FW")
}

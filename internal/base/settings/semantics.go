package settings

import (
	"bytes"
	"encoding/gob"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
)

// Semantics is the settings that decide what SQL text and expressions mean. A view or a function keeps those that it
// was made under, and each analyzed call points to its own, so one plan can hold calls of several.
//
// The zero value is Spark 4's defaults, but for the zone. A value that is pointed to never changes.
type Semantics struct {
	Zone *time.Location

	// ANSIOff gives the nulls, the wrapping and the implicit casts of Spark 3.
	ANSIOff bool
	// Assignment says which values a column takes, and TimeParser how patterns of dates are read.
	Assignment Assignment
	TimeParser Policy
	// TimestampIsNTZ makes the word TIMESTAMP mean timestamp_ntz.
	TimestampIsNTZ bool
	// ExactDecimals has arithmetic keep its digits after the point, and overflow sooner.
	ExactDecimals bool
	// SizeOfNullIsNull holds anyway in ANSI mode. Otherwise that size is -1.
	SizeOfNullIsNull bool
	// LastMapKeyWins lets a map be built with a key twice.
	LastMapKeyWins bool
	// ConcatGivesText and EltGivesText make those functions give a string for binary values too.
	ConcatGivesText, EltGivesText bool
	// InsertsBeforeLast makes the position -1 of array_insert the place before the last element.
	InsertsBeforeLast bool
	// JSONNulls says whether null fields are written where no option does.
	JSONNulls NullFields
	// BinaryStyle says how a result's binary values are printed.
	BinaryStyle BinaryStyle

	CaseSensitive bool
	// CTEPrecedence decides between common tables of one name: the inner if Corrected, and the outer if Legacy.
	CTEPrecedence Policy
	// NoGroupByOrdinal and NoOrderByOrdinal make an integer there a constant.
	NoGroupByOrdinal, NoOrderByOrdinal bool
	// NoGroupByAliases and NoLateralAliases hide the names of a SELECT's results from GROUP BY, and from each other.
	NoGroupByAliases, NoLateralAliases bool
	// HavingIsWhere makes a HAVING without GROUP BY filter rows, and not one group of them all.
	HavingIsWhere bool
	// SetOperationsInOrder makes INTERSECT bind no tighter than UNION and EXCEPT.
	SetOperationsInOrder bool

	// ReservedKeywords and DoubleQuotedNames count only in ANSI mode.
	ReservedKeywords, DoubleQuotedNames bool
	// RawStrings leaves the backslashes of a string literal as they are.
	RawStrings bool
	// RegexColumnNames makes a name in backticks among a SELECT's results a pattern for columns.
	RegexColumnNames bool
	// DecimalExponents makes 1E2 a decimal, and BangIsNot lets ! stand for any NOT.
	DecimalExponents, BangIsNot bool
	// FewIdentifierClauses allows IDENTIFIER only for the whole name of a table, a function or a column's value.
	FewIdentifierClauses bool
	// ViewsBind makes WITH SCHEMA BINDING the default, and with NoViewSchemaClause the default holds for every view.
	ViewsBind, NoViewSchemaClause bool

	// IsStored marks the text of a view or function in a catalog. It was accepted when it was made, perhaps by an earlier
	// release, so it may have forms that are refused only as likely mistakes. It is no setting, and changes no meaning.
	IsStored bool
}

// Policy chooses between a behaviour of today's Spark and that of Spark 2.
type Policy uint8

// With Exception, whatever the two disagree on is an error.
const (
	Corrected Policy = iota
	Legacy
	Exception
)

// Assignment is a set of rules for storing a value in a column of another type.
type Assignment uint8

// AssignANSI allows reasonable casts and checks each value, AssignLegacy is a cast with ANSI off, and AssignStrict
// allows only what can lose nothing.
const (
	AssignANSI Assignment = iota
	AssignLegacy
	AssignStrict
)

// NullFields says what becomes of null fields in JSON.
type NullFields uint8

// With NullsByUse, to_json leaves them out and a file has them.
const (
	NullsByUse NullFields = iota
	NullsLeftOut
	NullsWritten
)

// BinaryStyle is a way to print bytes.
type BinaryStyle uint8

// The styles would print "Ke" as [4B 65], Ke, [75, 101], S2U and 4B65.
const (
	BinaryHexDiscrete BinaryStyle = iota
	BinaryUTF8
	BinaryBasic
	BinaryBase64
	BinaryHex
)

// The keys that messages and other programs' views name.
const (
	ANSIKey       = "spark.sql.ansi.enabled"
	ZoneKey       = "spark.sql.session.timeZone"
	TimeParserKey = "spark.sql.legacy.timeParserPolicy"
	AssignmentKey = "spark.sql.storeAssignmentPolicy"
	CTEPolicyKey  = "spark.sql.legacy.ctePrecedencePolicy"
)

func (s *Semantics) fields() map[string]field {
	policies := []string{"corrected", "legacy", "exception"}
	return map[string]field{
		ZoneKey:       zone(&s.Zone),
		ANSIKey:       unless(&s.ANSIOff),
		TimeParserKey: numbered(&s.TimeParser, policies...),
		CTEPolicyKey:  numbered(&s.CTEPrecedence, policies...),

		AssignmentKey:                 numbered(&s.Assignment, "ansi", "legacy", "strict"),
		"spark.sql.timestampType":     either(&s.TimestampIsNTZ, "timestamp_ltz", "timestamp_ntz"),
		"spark.sql.legacy.sizeOfNull": unless(&s.SizeOfNullIsNull),
		"spark.sql.mapKeyDedupPolicy": either(&s.LastMapKeyWins, "exception", "last_win"),
		"spark.sql.binaryOutputStyle": numbered(&s.BinaryStyle, "hex_discrete", "utf-8", "basic", "base64", "hex"),
		"spark.sql.caseSensitive":     flag(&s.CaseSensitive),
		"spark.sql.groupByOrdinal":    unless(&s.NoGroupByOrdinal),
		"spark.sql.orderByOrdinal":    unless(&s.NoOrderByOrdinal),
		"spark.sql.groupByAliases":    unless(&s.NoGroupByAliases),

		"spark.sql.decimalOperations.allowPrecisionLoss":        unless(&s.ExactDecimals),
		"spark.sql.lateralColumnAlias.enableImplicitResolution": unless(&s.NoLateralAliases),
		"spark.sql.legacy.parser.havingWithoutGroupByAsWhere":   flag(&s.HavingIsWhere),
		"spark.sql.legacy.setopsPrecedence.enabled":             flag(&s.SetOperationsInOrder),
		"spark.sql.function.concatBinaryAsString":               flag(&s.ConcatGivesText),
		"spark.sql.function.eltOutputAsString":                  flag(&s.EltGivesText),
		"spark.sql.legacy.negativeIndexInArrayInsert":           flag(&s.InsertsBeforeLast),
		"spark.sql.jsonGenerator.ignoreNullFields":              numbered(&s.JSONNulls, "auto", "true", "false"),
		"spark.sql.ansi.enforceReservedKeywords":                flag(&s.ReservedKeywords),
		"spark.sql.ansi.doubleQuotedIdentifiers":                flag(&s.DoubleQuotedNames),
		"spark.sql.parser.escapedStringLiterals":                flag(&s.RawStrings),
		"spark.sql.parser.quotedRegexColumnNames":               flag(&s.RegexColumnNames),
		"spark.sql.legacy.exponentLiteralAsDecimal.enabled":     flag(&s.DecimalExponents),
		"spark.sql.legacy.bangEqualsNot":                        flag(&s.BangIsNot),
		"spark.sql.legacy.identifierClause":                     flag(&s.FewIdentifierClauses),
		"spark.sql.legacy.viewSchemaCompensation":               unless(&s.ViewsBind),
		"spark.sql.legacy.viewSchemaBindingMode":                unless(&s.NoViewSchemaClause),
	}
}

// SameName reports whether two spellings name the same column, field or temporary view.
func (s *Semantics) SameName(a, b string) bool {
	return a == b || !s.CaseSensitive && strings.EqualFold(a, b)
}

// NameKey returns one text for all the spellings of a name.
func (s *Semantics) NameKey(name string) string {
	if s.CaseSensitive {
		return name
	}
	return strings.ToLower(name)
}

// Patterns returns the dialect of the patterns of dates and times.
func (s *Semantics) Patterns() calendar.Dialect {
	if s.TimeParser == Legacy {
		return calendar.Legacy
	}
	return calendar.Current
}

// Defaults returns Spark's defaults, in the same zone.
func (s *Semantics) Defaults() *Semantics { return &Semantics{Zone: s.Zone} }

// InMode returns the same settings with ANSI mode off or on.
func (s *Semantics) InMode(ansiOff bool) *Semantics {
	changed := *s
	changed.ANSIOff = ansiOff
	return &changed
}

// Equal reports whether the two give the same meanings.
func (s *Semantics) Equal(other *Semantics) bool {
	if s == other {
		return true
	}
	a, b := *s, *other
	a.Zone, a.IsStored = b.Zone, b.IsStored
	return a == b && s.Zone.String() == other.Zone.String()
}

// Changed returns the settings that differ from Spark's defaults, the zone among them unless it is UTC.
func (s *Semantics) Changed() map[string]string {
	changed, defaults := map[string]string{}, (&Semantics{Zone: time.UTC}).fields()
	for key, f := range s.fields() {
		if value := f.get(); value != defaults[key].get() {
			changed[key] = value
		}
	}
	return changed
}

// SemanticsOf returns Spark's defaults with some settings changed. Keys that change no meaning are passed over, and
// a value that Keel cannot follow is an error.
func SemanticsOf(changed map[string]string) (*Semantics, error) {
	all := Settings{Semantics: Semantics{Zone: time.UTC}}
	own := all.Semantics.fields()
	for key, value := range changed {
		_, isOwn := lookUp(own, key)
		if _, isFixed := lookUp(fixedFields(), key); !isOwn && (!isFixed || isOfWriting(key)) {
			continue
		}
		if err := all.Set(key, value); err != nil {
			return nil, err
		}
	}
	semantics := all.Semantics
	return &semantics, nil
}

// GobEncode implements [gob.GobEncoder], since a zone travels only by its name.
func (s *Semantics) GobEncode() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(s.Changed())
	return out.Bytes(), err
}

// GobDecode implements [gob.GobDecoder].
func (s *Semantics) GobDecode(data []byte) error {
	var changed map[string]string
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&changed); err != nil {
		return err
	}
	decoded, err := SemanticsOf(changed)
	if err == nil {
		*s = *decoded
	}
	return err
}

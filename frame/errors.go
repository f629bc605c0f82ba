package frame

import (
	"errors"

	"github.com/keel/keel/internal/base/fault"
)

// Error is a failure caused by a query or its data. Its field Class is Spark's error class where Spark has one, such
// as "DIVIDE_BY_ZERO", and its field Message is for people. Find it with [errors.As], or test for its class with
// [errors.Is] and an [ErrorClass].
type Error = fault.Error

// ErrorClass is a class of [Error], as the target of [errors.Is]. It also matches its subclasses, which add a dot and
// a name: ErrUnresolvedColumn matches UNRESOLVED_COLUMN.WITH_SUGGESTION. For a class that has no constant, convert its
// name, as in ErrorClass("INVALID_ARRAY_INDEX").
type ErrorClass = fault.Class

// Mistakes in a query, which are found before it runs.
const (
	ErrParseSyntax        ErrorClass = "PARSE_SYNTAX_ERROR"
	ErrUnresolvedColumn   ErrorClass = "UNRESOLVED_COLUMN"
	ErrUnresolvedRoutine  ErrorClass = "UNRESOLVED_ROUTINE" // no such function
	ErrAmbiguousReference ErrorClass = "AMBIGUOUS_REFERENCE"
	ErrDatatypeMismatch   ErrorClass = "DATATYPE_MISMATCH"
	ErrUnsupportedFeature ErrorClass = "UNSUPPORTED_FEATURE"
)

// Tables and files that are missing, in the way, or damaged.
const (
	ErrTableOrViewNotFound      ErrorClass = "TABLE_OR_VIEW_NOT_FOUND"
	ErrTableOrViewAlreadyExists ErrorClass = "TABLE_OR_VIEW_ALREADY_EXISTS"
	ErrPathNotFound             ErrorClass = "PATH_NOT_FOUND"
	ErrPathAlreadyExists        ErrorClass = "PATH_ALREADY_EXISTS"
	ErrFailedReadFile           ErrorClass = "FAILED_READ_FILE"
	ErrTableVersionNotFound     ErrorClass = "TABLE_VERSION_NOT_FOUND"    // it has expired, or never was
	ErrIncompatibleTableChanges ErrorClass = "INCOMPATIBLE_TABLE_CHANGES" // a range of changes crosses a new key, say
)

// Values that a query cannot take.
const (
	ErrDivideByZero              ErrorClass = "DIVIDE_BY_ZERO"
	ErrArithmeticOverflow        ErrorClass = "ARITHMETIC_OVERFLOW"
	ErrNumericValueOutOfRange    ErrorClass = "NUMERIC_VALUE_OUT_OF_RANGE" // a decimal with too many digits
	ErrCastInvalidInput          ErrorClass = "CAST_INVALID_INPUT"
	ErrCastOverflow              ErrorClass = "CAST_OVERFLOW"
	ErrMalformedRecord           ErrorClass = "MALFORMED_RECORD_IN_PARSING" // in CSV or JSON
	ErrNotNullViolation          ErrorClass = "NOT_NULL_ASSERT_VIOLATION"
	ErrMergeCardinalityViolation ErrorClass = "MERGE_CARDINALITY_VIOLATION" // two source rows match one of the table
	ErrUserRaised                ErrorClass = "USER_RAISED_EXCEPTION"       // from raise_error or assert_true
)

// Failures that may not recur when the job is run again, or with more room.
const (
	ErrUnableToAcquireMemory ErrorClass = "UNABLE_TO_ACQUIRE_MEMORY"
	ErrSpillFailed           ErrorClass = "SPILL_FAILED"
	ErrSpillLimitExceeded    ErrorClass = "SPILL_LIMIT_EXCEEDED"
)

// ErrCommitInterrupted is the class of a write that failed after its commit began. The next job on that folder
// finishes the commit, so an append that is simply run again adds its rows twice. Of a database it means that
// the commit was not confirmed, and may have happened.
const ErrCommitInterrupted ErrorClass = "COMMIT_INTERRUPTED"

// Failures of your own functions and operators.
const (
	ErrExtensionFailed ErrorClass = "EXTENSION_FAILED" // it wraps the error that your code returned
	ErrNestedAction    ErrorClass = "NESTED_ACTION"    // your code ran an action on the engine that was running it
)

var errNestedAction = fault.New(string(ErrNestedAction), "code that the engine is running cannot run an action on it, "+
	"which might wait for ever. Run the action first, join with its frame, or use a second engine")

// ErrClosed is the error of an action that its engine's Close refused or interrupted.
var ErrClosed = errors.New("the engine is closed")

var errNoEngine = errors.New("the zero DataFrame has no rows to act on: make frames with an Engine")

func badArgument(format string, args ...any) error {
	return fault.New("INVALID_PARAMETER_VALUE", format, args...)
}

// HidePasswords returns text without the passwords of any database URLs in it. The engine's own errors, plans and logs
// have none already; this is for a program's messages that quote what its user typed.
func HidePasswords(text string) string { return fault.HidePasswords(text) }

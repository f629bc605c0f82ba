package table

// Feed says how to read a change feed, which has the table's columns and those named here.
type Feed struct {
	// OpColumn says what each row does: I, U or D, or a word such as insert, update or delete, in any case. Only an
	// upsert can do without it.
	OpColumn string
	// SequenceColumn orders the changes of a key, of which the last wins. Without it a key may come once, or as a delete
	// and an insert, which make an update.
	SequenceColumn string
	// Upsert lifts the checks that a key to update or delete exists, and that one to insert does not.
	Upsert bool
	// AddColumns gives the table the columns that only the feed has, where otherwise they are an error.
	AddColumns bool
	// OmittedIsNull takes a column that a file or a JSON record leaves out for null. Otherwise such a change of a row
	// that exists is an error, since it may as well mean that the value stays.
	OmittedIsNull bool
	// BatchID names the feed, so that applying it again changes nothing. Other content under the same ID is an error.
	BatchID string
	// DryRun checks the feed and tells what would be rewritten, and changes nothing.
	DryRun bool
}

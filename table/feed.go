package table

// FeedFormat names a tool whose output is a change feed as it stands.
type FeedFormat string

// The tools whose feeds Keel reads.
const (
	// Debezium is its change events as JSON, with or without their schemas.
	Debezium FeedFormat = "debezium"
	// DMS is the folder that AWS Database Migration Service writes for one table, as CSV or Parquet.
	DMS FeedFormat = "dms"
	// Delta is the rows of Delta Lake's change data feed, which table_changes gives too.
	Delta FeedFormat = "delta"
)

// Feed says how to read a change feed, which has the table's columns and those named here.
type Feed struct {
	// Format, if set, takes the place of OpColumn and SequenceColumn, and implies Upsert.
	Format FeedFormat
	// Key names the columns by which a change finds its row. A Delta table needs it, and an organized one has its own.
	Key []string
	// OpColumn says what each row does: I, U or D, or a word such as insert, update or delete, in any case. Only an
	// upsert can do without it.
	OpColumn string
	// SequenceColumn orders the changes of a key, of which the last wins. The table remembers each key's, and skips a
	// change that is no newer. Without it a key may come once, or as a delete and an insert, which make an update.
	SequenceColumn string
	// RestartSequences makes the table forget the sequences that it remembers, for a source that counts anew.
	RestartSequences bool
	// RestartOffsets reads a stream, such as a Kafka topic, as if the table had never taken any of it.
	RestartOffsets bool
	// Upsert lifts the checks that a key to update or delete exists, and that one to insert does not.
	Upsert bool
	// Partial lets an update leave out columns, which then stay as they are.
	Partial bool
	// OmittedIsNull takes a column that a file or a JSON record leaves out for null. With neither this nor Partial, such
	// a change of a row that exists is an error.
	OmittedIsNull bool
	// NewFiles takes only those of the feed's files that no merge into the table has taken.
	NewFiles bool
	// BatchID names the feed, so that applying it again changes nothing. Other content under the same ID is an error.
	BatchID string
	// DryRun checks the feed and tells what would be rewritten, and changes nothing.
	DryRun bool

	// AddColumns gives the table the columns that only the feed has, where otherwise they are an error.
	AddColumns bool
	// WidenColumns gives a column the feed's wider type, where otherwise a value that does not fit is an error.
	WidenColumns bool
	// DropColumns takes from the table the columns that the feed lacks.
	DropColumns bool
	// RenameColumns has the feed's name for each column that is to be renamed, under the table's name.
	RenameColumns map[string]string
}

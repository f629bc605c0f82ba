package debezium

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

// A connector says where in its database's log an event lies. Tables store the names and the positions, so neither may
// change.
type connector struct {
	ordering string
	// fields name the numbers of a position, most significant first.
	fields []string
	// locate fills them in. They start as 0.
	locate func(source *sourceInfo, isSnapshot bool, position []int64)
}

var (
	binlog     = &connector{"Debezium's MySQL positions", []string{"file", "pos", "row"}, locateInBinlog}
	postgreSQL = &connector{"Debezium's PostgreSQL positions", []string{"reached", "lsn"}, locateInPostgreSQL}
	sqlServer  = &connector{"Debezium's SQL Server positions",
		[]string{"commit_file", "commit_offset", "change_file", "change_offset", "event_serial_no"}, locateInSQLServer}
	oracle = &connector{"Debezium's Oracle positions",
		[]string{"commit_scn", "scn", "redo_file", "redo_offset", "ssn"}, locateInOracle}
)

// byOffsets stands for the connector of events that only their offsets order. Their batch comes first in a position,
// since a key moves to another partition, with other offsets, when a topic gains partitions.
const byOffsets = "a stream"

// PartitionField is in the sequence of such events.
const PartitionField = "partition"

var offsets = &connector{ordering: "the offsets", fields: []string{"batch", PartitionField, "offset"}}

// locates reports whether an event has a position of this connector.
func (c *connector) locates(e *event) bool {
	source := sourceInfo{value: e.source}
	c.locate(&source, e.op == "r", make([]int64, len(c.fields)))
	return source.err == nil
}

// ordererNamed is connectorNamed for the name that an event was given.
func ordererNamed(name string) (*connector, error) {
	if name == byOffsets {
		return offsets, nil
	}
	return connectorNamed(name)
}

func connectorNamed(name string) (*connector, error) {
	switch name {
	case "postgresql":
		return postgreSQL, nil
	case "mysql", "mariadb":
		return binlog, nil
	case "sqlserver":
		return sqlServer, nil
	case "oracle":
		return oracle, nil
	}
	return nil, fmt.Errorf("its source.connector is %q, and Keel knows the order of events only for "+
		"postgresql, mysql, mariadb, sqlserver and oracle", name)
}

// The last field of a sequence orders what shares a position. A snapshot shows the rows before the change at its
// position. One update may be a delete and a create, and the create must be the newer even in another batch.
const (
	stepRead = iota
	stepRemove
	stepWrite
)

func (c *connector) sequenceType() types.Type {
	long := func(name string) types.Field { return types.Field{Name: name, Type: types.Long} }
	return types.Struct(append(list.Map(c.fields, long), long("step"))...)
}

// locateInPostgreSQL goes by the LSN, since a row's lock puts its changes in that order. But a transaction that is open
// during a snapshot has LSNs below the snapshot's, and commits after it. So the first number is how far the log is
// known to have reached: the LSN, or the last commit before this one if that is later. An incremental snapshot has its
// position only in source.sequence, which is those two as JSON.
func locateInPostgreSQL(source *sourceInfo, isSnapshot bool, position []int64) {
	lastCommit, lsn, _ := strings.Cut(strings.Trim(source.text("sequence"), "[]"), ",")
	lastCommit, lsn = strings.Trim(lastCommit, `" `), strings.Trim(lsn, `" `)
	if own := source.text("lsn"); own != "" || !isSnapshot {
		lsn = own
	}
	position[0] = source.parse("lsn", lsn, 10)
	if !isSnapshot {
		position[1] = position[0]
	}
	if lastCommit != "" && lastCommit != "null" {
		position[0] = max(position[0], source.parse("sequence", lastCommit, 10))
	}
}

func locateInBinlog(source *sourceInfo, isSnapshot bool, position []int64) {
	file := source.text("file")
	position[0] = source.parse("file", file[strings.LastIndexByte(file, '.')+1:], 10)
	position[1] = source.number("pos")
	if !isSnapshot {
		position[2] = source.number("row")
	}
}

func locateInSQLServer(source *sourceInfo, isSnapshot bool, position []int64) {
	position[0], position[1] = source.address("commit_lsn", ":")
	if !isSnapshot {
		position[2], position[3] = source.address("change_lsn", ":")
		position[4] = source.number("event_serial_no")
	}
}

// locateInOracle needs the address of the redo record, since many changes of one row may share an SCN.
func locateInOracle(source *sourceInfo, isSnapshot bool, position []int64) {
	if isSnapshot && source.text("commit_scn") == "" {
		position[0] = source.number("scn")
		return
	}
	position[0] = source.number("commit_scn")
	if !isSnapshot {
		position[1] = source.number("scn")
		position[2], position[3] = source.address("rs_id", ".")
		position[4] = source.number("ssn")
	}
}

// sourceInfo reads the member source of an event, and remembers the first mistake.
type sourceInfo struct {
	value jsontext.Value
	err   error
}

func (s *sourceInfo) text(name string) string { return textOf(s.value, name) }

func (s *sourceInfo) number(name string) int64 { return s.parse(name, s.text(name), 10) }

// address reads the three hexadecimal numbers of a log's file, a block in that, and a slot in the block.
func (s *sourceInfo) address(name, separator string) (file, offset int64) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(s.text(name)), "0x"), separator)
	block, slot, _ := strings.Cut(rest, separator)
	return s.parse(name, first, 16), s.parse(name, block, 16)<<16 | s.parse(name, slot, 16)
}

func (s *sourceInfo) parse(name, digits string, base int) int64 {
	n, err := strconv.ParseUint(digits, base, 63)
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("its source.%s is %q, so nothing says where it comes among the other events", name, s.text(name))
	}
	return int64(n)
}

// Package debezium reads Debezium's change events from JSON, in two steps of a plan. A [Survey] finds the connector,
// the tables and the columns that the events have, and [Rows] then gives each change as a typed row.
package debezium

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/function/jsontext"
)

// event is an envelope. Its values are nil where it has none, and are valid until the next one is read.
type event struct {
	// op is c, r, u, d or t. It is empty for a line that changes no row.
	op                    string
	before, after, source jsontext.Value
	// row is the form of before and after, or nil without a schema.
	row *form
	// connector is the name that source gives, or byOffsets.
	connector string
	// partition and offset are set if the reader has offsets.
	partition, offset int64
}

// schemaStart is how Kafka Connect begins a line that has a schema.
const schemaStart = `{"schema":`

// eventReader reads one line after another.
type eventReader struct {
	parser jsontext.Parser
	// hasOffsets lets an event do without a position.
	hasOffsets bool
	// schema is the last one as it was written, and row what it says. It is most of a line, and seldom changes.
	schema string
	row    *form
}

func (r *eventReader) read(line string) (e event, err error) {
	if line = strings.TrimSpace(line); line == "" {
		return e, nil
	}
	r.parser.NonFinite = true
	if rest, ok := strings.CutPrefix(line, schemaStart+"{"); ok {
		if line, err = r.cutSchema(line[len(line)-len(rest)-1:]); err != nil {
			return e, err
		}
		e.row = r.row
	}
	envelope, ok := r.parser.Parse(line)
	if !ok || r.parser.Rest() != "" {
		return e, errNotJSON
	}
	if payload, isWrapped := lookUp(envelope, "payload"); isWrapped && member(envelope, "op") == nil {
		if schema := member(envelope, "schema"); schema != nil {
			if err := r.useSchema(string(schema.Append(nil))); err != nil {
				return e, err
			}
			e.row = r.row
		}
		envelope = payload
	}
	if envelope.Kind() == jsontext.Null { // a tombstone, which follows a delete
		return e, nil
	}
	err = e.fill(envelope, r.hasOffsets)
	return e, err
}

var errNotJSON = errors.New("it is not one whole JSON value. Each event must have a line of its own, without its key")

// cutSchema takes in the schema with which a text starts, and returns the line with null in its place.
func (r *eventReader) cutSchema(text string) (string, error) {
	if r.schema == "" || !strings.HasPrefix(text, r.schema) {
		if _, ok := r.parser.Parse(text); !ok {
			return "", errNotJSON
		}
		if err := r.useSchema(text[:len(text)-len(r.parser.Rest())]); err != nil {
			return "", err
		}
	}
	return schemaStart + "null" + text[len(r.schema):], nil
}

func (r *eventReader) useSchema(text string) error {
	if text == r.schema {
		return nil
	}
	row, err := rowForm(text)
	if err == nil {
		r.schema, r.row = strings.Clone(text), row
	}
	return err
}

func (e *event) fill(envelope jsontext.Value, hasOffsets bool) error {
	e.op, e.source = textOf(envelope, "op"), object(envelope, "source")
	e.before, e.after = object(envelope, "before"), object(envelope, "after")
	switch {
	case e.op == "" || e.source == nil && (!hasOffsets || e.before == nil && e.after == nil):
		e.op = ""
		return checkRowless(envelope)
	case e.op == "m": // a message that an application put in PostgreSQL's log
		e.op = ""
		return nil
	case !slices.Contains([]string{"c", "r", "u", "d", "t"}, e.op):
		return fmt.Errorf("its op is %q, and not c, r, u, d or t", e.op)
	}
	e.connector = textOf(e.source, "connector")
	c, err := connectorNamed(e.connector)
	if hasOffsets && (err != nil || !c.locates(e)) {
		e.connector = byOffsets
	} else if err != nil {
		return err
	}
	switch {
	case e.op == "d" && e.before == nil:
		return errors.New("it is a delete with no row in before. In PostgreSQL, give the table a replica identity")
	case e.op != "d" && e.op != "t" && e.after == nil:
		return errors.New("it has no row in after")
	}
	return nil
}

var removesRows = lazy.Regexp(`(?i)\b(truncate|drop\s+(table|partition))\b`)

// checkRowless accepts the events that Debezium sends to its other topics, and that hold no row.
func checkRowless(v jsontext.Value) error {
	status := textOf(v, "status")
	switch {
	case hasOnly(v, "ts_ms") && member(v, "ts_ms") != nil: // a heartbeat
		return nil
	case (status == "BEGIN" || status == "END") && hasOnly(v, "status", "id", "ts_ms", "event_count", "data_collections"):
		return nil
	case object(v, "source") != nil && (member(v, "ddl") != nil || member(v, "tableChanges") != nil):
		snapshot := textOf(member(v, "source"), "snapshot")
		if (snapshot == "" || snapshot == "false") && removesRows().MatchString(textOf(v, "ddl")) {
			return errors.New("it is a schema change that may remove rows, and does not say which")
		}
		return nil
	}
	return errors.New("it is no envelope with op, source, before and after. " +
		"Events that a transformation has flattened are a plain feed, for --op-column and --sequence-column")
}

// table returns the full name of the table that the event is of.
func (e *event) table() [3]string {
	return [3]string{textOf(e.source, "db"), textOf(e.source, "schema"), textOf(e.source, "table")}
}

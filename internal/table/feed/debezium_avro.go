package feed

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/table/feed/debezium"
	"github.com/keel/keel/types"
)

// The options that give Avro schemas are avroSchema with avroSchemaId, and avroSchema.ID for any number of others.
const avroOption, avroIDOption = "avroschema", "avroschemaid"

// noHeader is the ID of a schema whose datums stand alone. A registry's serializer puts a zero and then the ID's four
// bytes before each. Nothing in a value tells the two apart, since an envelope with no before starts with a zero too.
const noHeader = "none"

func isAvroOption(key string) bool {
	return key == avroOption || key == avroIDOption || strings.HasPrefix(key, avroOption+".")
}

// avroSchemas returns those that the options give, by their IDs.
func avroSchemas(options map[string]string) (map[string]string, error) {
	schemas := map[string]string{}
	for key, text := range options {
		if id, ok := strings.CutPrefix(key, avroOption+"."); ok {
			schemas[id] = text
		}
	}
	text, id := options[avroOption], strings.ToLower(options[avroIDOption])
	switch {
	case (text == "") != (id == ""):
		return nil, fault.New("INVALID_OPTIONS", "the options avroSchema and avroSchemaId go together. The ID is the "+
			"schema's number in the registry, or none if the values lack a registry's header of five bytes")
	case schemas[id] != "":
		return nil, fault.New("INVALID_OPTIONS", "the Avro schema %s is given twice", id)
	case text != "":
		schemas[id] = text
	}
	return schemas, nil
}

// avroEvents returns the JSON of the events in a column of bytes. A value is read only by the schema of its own ID.
func avroEvents(value, place expr.Expr, schemas map[string]string) (expr.Expr, error) {
	if text, ok := schemas[noHeader]; ok && len(schemas) == 1 {
		return avroEvent(value, text)
	}
	const headerBytes = 5
	header := expr.Call("substring", value, 1, headerBytes)
	cases := []expr.Expr{value.IsNull(), expr.Lit(nil).Cast(types.String)}
	for _, id := range slices.Sorted(maps.Keys(schemas)) {
		number, err := strconv.ParseUint(id, 10, 32)
		if err != nil {
			return expr.Expr{}, fault.New("INVALID_OPTIONS",
				"the ID of an Avro schema is a number, or none for a schema that is the only one, and not %q", id)
		}
		event, err := avroEvent(expr.Call("substring", value, headerBytes+1), schemas[id])
		if err != nil {
			return expr.Expr{}, err
		}
		cases = append(cases, header.Eq(expr.Lit(binary.BigEndian.AppendUint32([]byte{0}, uint32(number)))), event)
	}
	refusing := func(parts ...any) expr.Expr {
		return assignment.Raise(classInvalid, expr.Call("concat", append([]any{expr.Lit("a value of "), place}, parts...)...))
	}
	digits := expr.Call("hex", header)
	id := expr.Call("conv", digits, 16, 10)
	cases = append(cases, expr.Call("rlike", digits, `^00.{8}$`),
		refusing(expr.Lit(" was written with the Avro schema "), id, expr.Lit(". Give that as the option avroSchema."), id),
		refusing(expr.Lit(" does not start with the header of a schema registry")))
	return expr.Expr{Kind: expr.KindCall, Name: "case", Args: cases}, nil
}

func avroEvent(datum expr.Expr, avroSchema string) (expr.Expr, error) {
	plain, start, err := debezium.FromAvro(avroSchema)
	if err != nil {
		return expr.Expr{}, fault.New("INVALID_OPTIONS", "cannot use the Avro schema: %w", err)
	}
	exactly := expr.Call("map", expr.Lit("ignoreNullFields"), expr.Lit("false"), expr.Lit("timeZone"), expr.Lit("UTC"),
		expr.Lit("timestampFormat"), expr.Lit("yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"))
	payload := expr.Call("to_json", expr.Call("from_avro", datum, expr.Lit(plain)), exactly)
	return expr.Call("concat", expr.Lit(start), payload, expr.Lit("}")), nil
}

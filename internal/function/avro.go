package function

import (
	"errors"
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/avro"
	"github.com/keel/keel/types"
)

func avroScalars() []Scalar {
	return []Scalar{
		define("from_avro(bytes, schema[, options]): the value of one binary datum, given the schema in JSON with which "+
			"it was written.", taking(2, 3, bindFromAvro)),
		define("to_avro(x, schema): the value as a binary datum of a schema in JSON.", taking(1, 2, bindToAvro)),
	}
}

func (c Call) avroSchema() (*avro.Schema, error) {
	text, ok := c.Args[1].Constant()
	if !ok || !text.Valid || c.Args[1].Type.Kind != types.KindString {
		return nil, c.mismatch("NON_FOLDABLE_INPUT", "the schema must be a constant string")
	}
	return parseAvroSchema(text.Text)
}

func parseAvroSchema(text string) (*avro.Schema, error) {
	schema, err := avro.Parse(text)
	if err != nil {
		return nil, fault.New("INVALID_AVRO_SCHEMA", "%w", err)
	}
	return schema, nil
}

// avroReading is what the constant arguments of from_avro say.
type avroReading struct {
	writer, reader *avro.Schema
	options        avro.Options
	isPermissive   bool
}

func (c Call) avroReading() (r avroReading, err error) {
	if r.writer, err = c.avroSchema(); err != nil {
		return r, err
	}
	given, err := c.constantOptions(2, slices.Concat([]string{"mode", "avroSchema"}, avro.OptionNames))
	if err != nil {
		return r, err
	}
	text := func(name, otherwise string) string {
		return recordFormat{options: given}.text(strings.ToLower(name), otherwise)
	}
	mode := strings.ToUpper(text("mode", "FAILFAST"))
	if r.isPermissive = mode == "PERMISSIVE"; !r.isPermissive && mode != "FAILFAST" {
		return r, fault.New("PARSE_MODE_UNSUPPORTED", "%s has the modes PERMISSIVE and FAILFAST, and not %s", c.Name, mode)
	}
	r.reader = r.writer
	if evolved, ok := given["avroschema"]; ok {
		if r.reader, err = parseAvroSchema(evolved); err != nil {
			return r, err
		}
	}
	r.options, err = avro.ReadOptions(text)
	return r, err
}

func (r avroReading) newDecoder() (*avro.Decoder, error) {
	return avro.NewDecoder(r.writer, r.reader, nil, r.options, nil)
}

func bindFromAvro(c Call) (Bound, error) {
	r, err := c.avroReading()
	if err != nil {
		return Bound{}, err
	}
	first, err := r.newDecoder()
	if _, hasClass := errors.AsType[*fault.Error](err); err != nil && !hasClass {
		err = fault.New("INCOMPATIBLE_AVRO_SCHEMA", "%w", err)
	}
	if err != nil {
		return Bound{}, err
	}
	bound := perWorker(func() Bound {
		decoder, _ := r.newDecoder() // the first was made without an error
		return Bound{Fallible: !r.isPermissive, Consumed: len(c.Args) - 1, Kernel: func(out vec, args []vec) error {
			decoder.Reset()
			for row, datum := range vector.Values[string](args[0])[:out.Len] {
				if args[0].IsNull(row) {
					decoder.AddNull()
				} else if err := r.decode(decoder, datum); err != nil {
					return err
				}
			}
			out.View(decoder.Vector(), 0, out.Len)
			return nil
		}}
	})
	return c.signature(bound, first.Vector().Type, append([]types.Type{types.Binary}, c.argTypes()[1:]...)...)
}

func (r avroReading) decode(decoder *avro.Decoder, datum string) error {
	rest, err := decoder.Decode(datum)
	switch {
	case r.isPermissive && fault.HasClass(err, "COLLECTION_SIZE_LIMIT_EXCEEDED") && decoder.ListBytes() > 1<<28:
		return err // the rows before it are at fault
	case r.isPermissive && err != nil:
		decoder.VoidLast()
	case err != nil:
		return fault.New("MALFORMED_AVRO_MESSAGE", "from_avro cannot read a datum: %w. The mode PERMISSIVE gives nulls", err)
	case !r.isPermissive && rest != "":
		// Spark ignores them, and so takes a registry's header for values.
		return fault.New("MALFORMED_AVRO_MESSAGE", "from_avro has %d of a datum's %d bytes left over, so it was written "+
			"with another schema, or starts with a header such as the five bytes of a schema registry", len(rest), len(datum))
	}
	return nil
}

func bindToAvro(c Call) (Bound, error) {
	if len(c.Args) == 1 {
		// Spark's bytes then depend on which values it knows never to be null.
		return Bound{}, fault.Unsupported("to_avro without a schema")
	}
	schema, err := c.avroSchema()
	if err != nil {
		return Bound{}, err
	}
	encode, err := avro.NewEncoder(c.Args[0].Type, schema)
	if err != nil {
		return Bound{}, err
	}
	return Bound{Fallible: true, Consumed: 1, Kernel: func(out vec, args []vec) error {
		return orFail.eachText(out, args, func(datum []byte, row int) ([]byte, error) { return encode(datum, args[0], row) })
	}}.typed(types.Binary, c.argTypes()...)
}

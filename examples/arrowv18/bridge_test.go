package arrowv18_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/keel/keel/examples/arrowv18"
	"github.com/keel/keel/frame"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx, engine := context.Background(), must(frame.NewEngine())
	defer engine.Close()

	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "city", Type: &arrow.DictionaryType{
			IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String,
		}},
		{Name: "scores", Type: arrow.ListOf(arrow.PrimitiveTypes.Float64), Nullable: true},
	}, nil)
	all, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"id": 1, "city": "Oslo", "scores": [9]},
		{"id": 2, "city": "Lima", "scores": [1.5, 2]},
		{"id": 3, "city": "Oslo", "scores": null}]`))
	mine := must(all, err).NewSlice(1, 3)

	given := arrowv18.ToKeel(must(arrowv18.SchemaToKeel(schema)), mine)
	givenIDs, myIDs := given.Column(0).Data().Buffers()[1].Bytes(), mine.Column(0).Data().Buffers()[1].Bytes()
	fmt.Println("shared:", &givenIDs[0] == &myIDs[0])

	result := engine.FromRecords(given).WithColumn("id", engine.Expr("id * 10"))
	resultSchema := must(arrowv18.SchemaFromKeel(must(result.ArrowSchema(ctx))))
	for record, err := range result.Batches(ctx) {
		taken := arrowv18.FromKeel(resultSchema, must(record, err))
		shared := &taken.Column(0).Data().Buffers()[1].Bytes()[0] == &record.Column(0).Data().Buffers()[1].Bytes()[0]
		for row := range int(taken.NumRows()) {
			cell := func(column int) string { return taken.Column(column).ValueStr(row) }
			fmt.Println("shared:", shared, cell(0), cell(1), cell(2))
		}
	}
	// Output:
	// shared: true
	// shared: true 20 Lima [1.5,2]
	// shared: true 30 Oslo (null)
}

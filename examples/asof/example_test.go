package asof_test

import (
	"context"
	"log"

	"github.com/keel/keel/examples/asof"
	"github.com/keel/keel/frame"
)

func Example() {
	engine, err := frame.NewEngine()
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	trades := engine.SQL("VALUES ('OAK', 5L, 100), ('OAK', 12L, 40), ('ELM', 3L, 7) AS t(symbol, at, shares)")
	quotes := engine.SQL("VALUES ('OAK', 1L, 9.50), ('OAK', 10L, 9.75), ('ELM', 4L, 2.10) AS q(symbol, at, price)")
	priced := trades.Apply(asof.Join{By: []string{"symbol"}, On: "at"}, quotes)
	if err := priced.OrderBy("at").Show(context.Background()); err != nil {
		log.Print(err)
	}
	// Output:
	// +------+---+------+-----+
	// |symbol| at|shares|price|
	// +------+---+------+-----+
	// |   ELM|  3|     7| NULL|
	// |   OAK|  5|   100| 9.50|
	// |   OAK| 12|    40| 9.75|
	// +------+---+------+-----+
}

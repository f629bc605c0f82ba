package sqldriver_test

import (
	"database/sql"
	"fmt"
	"log"

	_ "github.com/keel/keel/sqldriver"
)

func Example() {
	db, err := sql.Open("keel", "keel.memory=256m&keel.threads=2")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	var total int
	if err := db.QueryRow("SELECT sum(id) FROM range(100) WHERE id < ?", 5).Scan(&total); err != nil {
		fmt.Println(err)
	}
	fmt.Println(total)
	// Output: 10
}

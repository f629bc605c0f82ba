package formattest

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/internal/testing/testkit"
)

// These tests read what the standard library wrote, in blocks and pieces so small that every byte is near an edge.

func randomText(random *testkit.Random, parts ...string) string {
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(testkit.OneOf(random, parts...))
	}
	return text.String()
}

func TestRandomCSVInTinyPieces(t *testing.T) {
	engines := enginesOf(t, 3, 16, 61)
	for seed := range 150 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := testkit.NewRandom(seed)
			var content bytes.Buffer
			var want [][]any
			w := csv.NewWriter(&content)
			w.Comma, w.UseCRLF = testkit.OneOf(random, ',', ';'), seed%3 == 0
			_ = w.Write([]string{"a", "id", "b"})
			// Some files have no line end or no quote within quotes, which leaves less to find a row's start by.
			parts := []string{",", ";", ", b", "é", "7", `"`, `""`, "\n", "\nx,7,y\n"}[:testkit.OneOf(random, 5, 7, 9)]
			for id := range 1 + random.IntN(30) {
				a, b := randomText(random, parts...)+"x", "x"+randomText(random, parts...)
				_ = w.Write([]string{a, fmt.Sprint(id), b})
				if w.UseCRLF {
					a, b = strings.ReplaceAll(a, "\n", "\r\n"), strings.ReplaceAll(b, "\n", "\r\n")
				}
				want = append(want, []any{a, id, b})
			}
			w.Flush()
			name := save(t, "random.csv", content.String())
			for _, e := range engines {
				requireRows(t, e.ReadCSV(name), want)
			}
		})
	}
}

func TestRandomJSONInTinyPieces(t *testing.T) {
	type object struct {
		ID    int64
		Ratio float64
		Texts []string
	}
	engines := enginesOf(t, 3, 61)
	for seed := range 60 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := testkit.NewRandom(seed)
			var objects []object
			var want [][]any
			for range 1 + random.IntN(20) {
				text := randomText(random, `"`, `\`, "\n", "\r", "}", "[", "é", "\u2028", "😀", "\x00")
				o := object{random.Int64(), random.Float64() + 0.5, []string{text}}
				objects = append(objects, o)
				want = append(want, []any{o.ID, o.Ratio, []any{text}})
			}
			var lines bytes.Buffer
			for _, o := range objects {
				lines.Write(append(must(json.Marshal(o)), testkit.OneOf(random, "\n", "\r\n")...))
			}
			for _, content := range [][]byte{lines.Bytes(), must(json.MarshalIndent(objects, "", " "))} {
				for _, e := range engines {
					requireRows(t, e.ReadJSON(save(t, "random.json", string(content))), want)
				}
			}
		})
	}
}

func TestRandomLinesInTinyPieces(t *testing.T) {
	engines := enginesOf(t, 1, 2, 9)
	for seed := range 60 {
		random := testkit.NewRandom(seed)
		content := "x" + strings.Repeat(randomText(random, "\n", "\r", "\r\n", "é", "ab"), 5) + "x"
		var want [][]any
		for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), "\n") {
			want = append(want, []any{line})
		}
		for _, e := range engines {
			requireRows(t, e.Read("text", nil, save(t, "random", content)), want)
			requireRows(t, e.Read("hivetext", options{"schema": "s string"}, save(t, "random", content)), want)
		}
	}
}

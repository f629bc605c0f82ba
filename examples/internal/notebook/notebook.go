// Package notebook runs the cells of an example. A cell is a function, whose comment is the prose of the example's
// page.
package notebook

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"log"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/keel/keel/frame"
)

// PicturesVariable names the folder that gets the pictures of a page. If it is set, a form feed follows each cell.
const PicturesVariable = "KEEL_NOTEBOOK_PICTURES"

// Run calls the cells in order, with an engine of four threads and in an empty folder.
func Run(cells ...func(context.Context, *frame.Engine)) {
	folder := Must(os.MkdirTemp("", "keel-example-"))
	Check(os.Chdir(folder))
	engine := Must(frame.NewEngine(frame.WithThreads(4), frame.WithMemoryLimit(1<<30)))
	for _, cell := range cells {
		cell(context.Background(), engine)
		if os.Getenv(PicturesVariable) != "" {
			fmt.Print("\f")
		}
	}
	Check(errors.Join(engine.Close(), os.Chdir(os.TempDir()), os.RemoveAll(folder)))
}

// Check ends the example at an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is Check for a call that has a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Bars draws a bar for each value, if a page is being made. The labels may be left out.
func Bars(file, title string, values []int64, labels ...string) {
	folder := os.Getenv(PicturesVariable)
	if folder == "" {
		return
	}
	var heights plotter.Values
	for _, value := range values {
		heights = append(heights, float64(value))
	}
	const width, height = 560, 170
	bars := Must(plotter.NewBarChart(heights, 0.7*width/vg.Length(len(values))))
	bars.Color, bars.LineStyle.Width = color.RGBA{0x2b, 0x6c, 0xb0, 0xff}, 0
	p := plot.New()
	p.Title.Text = title
	p.Add(bars)
	if len(labels) > 0 {
		p.NominalX(labels...)
	}
	Check(p.Save(width, height, filepath.Join(folder, file)))
	fmt.Printf("![%s](%s)\n", title, file)
}

package monitor

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	usedColor      = "#2b6cb0"
	grantedColor   = "#dde3ea"
	stragglerColor = "#d62828"
)

var stageColors = []string{"#5b6b8c", usedColor, "#2a9d8f", "#e0a43a", "#805ad5", "#6aa84f"}

func colorOf(stage int64) string { return stageColors[uint64(stage)%uint64(len(stageColors))] }

// WriteSVG draws the logs on one time axis: cores and memory, used against granted, and the tasks of each worker.
func WriteSVG(w io.Writer, logs ...*Log) error { return drawCharts(w, logs, measure(logs)) }

// Lengths are in points. A panel has its title above its data, and the time axis below.
const (
	pageWidth   = 720
	rightEdge   = pageWidth - 16
	titleHeight = 22
	axisHeight  = 18
	tickLength  = 4

	amountHeight    = 60
	laneHeight      = 16
	mostLanesHeight = 420
)

// chart draws panels one below the other, all on one time axis.
type chart struct {
	svg
	axis span
	// left is where the data start, and top is where the next panel does.
	left, top float64
}

func drawCharts(w io.Writer, logs []*Log, u *usage) error {
	c := &chart{axis: u.axis, left: 56}
	if len(logs) > 1 {
		c.left += 70 // lanes are then named after their logs
	}
	cores := fmt.Sprintf("Cores: %.2f of %.2f core-seconds used", u.busy.seconds, u.cores.seconds)
	c.usedAgainstGranted(cores, &u.busy, &u.cores)
	memory := fmt.Sprintf("Memory in MB: %s of %s MB-seconds used",
		number(int64(u.memory.seconds)), number(int64(u.budget.seconds)))
	c.usedAgainstGranted(memory, &u.memory, &u.budget)
	c.timeline(lanesOf(logs, u.axis))
	start := time.UnixMicro(u.axis.start).UTC().Format("2006-01-02 15:04:05 UTC")
	c.text((c.left+rightEdge)/2, c.top+8, labelSize, "middle", "seconds from "+start)
	return c.writeTo(w, pageWidth, c.top+16)
}

// xOf returns where a place on the time axis lies, which is given in slices.
func (c *chart) xOf(slices float64) float64 { return c.left + (rightEdge-c.left)*slices/timeSlices }

// panel has draw fill the room between a top and a bottom, and adds the title and the axes.
func (c *chart) panel(title string, height float64, draw func(top, bottom float64)) {
	top := c.top + titleHeight
	bottom := top + height
	c.text((c.left+rightEdge)/2, top-7, titleSize, "middle", title)
	draw(top, bottom)
	c.line(c.left, top, c.left, bottom)
	c.line(c.left, bottom, rightEdge, bottom)
	for micros, step := int64(0), tickStep(c.axis.micros()); 0 <= micros && micros <= c.axis.micros(); micros += step {
		x := c.xOf(c.axis.at(c.axis.start + micros))
		c.line(x, bottom, x, bottom+tickLength)
		seconds := strconv.FormatFloat(float64(micros)/1e6, 'f', -1, 64)
		c.text(x, bottom+tickLength+labelSize+1, labelSize, "middle", seconds)
	}
	c.top = bottom + axisHeight
}

// tickStep returns the least of 1, 2, 5, 10, 20 and so on that goes into a length fewer than ten times.
func tickStep(length int64) int64 {
	for unit := int64(1); ; unit *= 10 {
		for _, step := range []int64{unit, 2 * unit, 5 * unit} {
			if length/step < 10 {
				return step
			}
		}
	}
}

// label names a height on the vertical axis.
func (c *chart) label(y float64, name string) {
	c.line(c.left-tickLength, y, c.left, y)
	c.text(c.left-tickLength-2, y+labelSize/3.0, labelSize, "end", name)
}

func (c *chart) usedAgainstGranted(title string, used, granted *series) {
	most := 1.0
	for i := range timeSlices {
		most = max(most, math.Round(used.means[i]), math.Round(granted.means[i]))
	}
	c.panel(title, amountHeight, func(top, bottom float64) {
		area := func(s *series, fill string) {
			var path strings.Builder
			fmt.Fprintf(&path, "M%.2f %.2f", c.left, bottom)
			for i, mean := range s.means {
				fmt.Fprintf(&path, "V%.2fH%.2f", bottom-amountHeight*min(max(mean/most, 0), 1), c.xOf(float64(i+1)))
			}
			fmt.Fprintf(&path, "V%.2fZ", bottom)
			c.path(path.String(), fill)
		}
		area(granted, grantedColor)
		area(used, usedColor)
		c.label(top, number(int64(most)))
		c.label(bottom, "0")
	})
}

func (c *chart) timeline(lanes []lane) {
	const title = "Tasks by worker, a colour for each stage; a straggler is red"
	const mostLabels, gap, thinnest = 26, 0.4, 0.3
	count := float64(max(len(lanes), 1))
	height := min(laneHeight, mostLanesHeight/count)
	c.panel(title, count*height, func(top, _ float64) {
		for i, lane := range lanes {
			middle := top + (float64(i)+0.5)*height
			if i%(1+len(lanes)/mostLabels) == 0 {
				c.label(middle, lane.name)
			}
			for _, b := range lane.bars {
				fill := colorOf(b.stage)
				if b.straggles {
					fill = stragglerColor
				}
				from, to := c.xOf(c.axis.at(b.start)), c.xOf(c.axis.at(b.end))
				c.rectangle(from, middle-0.4*height, max(to-from-gap, thinnest), 0.8*height, fill)
			}
		}
	})
}

package monitor

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"strings"
	"time"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

var (
	usedColor      = color.RGBA{0x2b, 0x6c, 0xb0, 0xff}
	grantedColor   = color.RGBA{0xdd, 0xe3, 0xea, 0xff}
	stragglerColor = color.RGBA{0xd6, 0x28, 0x28, 0xff}
	stageColors    = []color.RGBA{{0x5b, 0x6b, 0x8c, 0xff}, usedColor, {0x2a, 0x9d, 0x8f, 0xff}, {0xe0, 0xa4, 0x3a, 0xff}, {0x80, 0x5a, 0xd5, 0xff}, {0x6a, 0xa8, 0x4f, 0xff}}
)

func colorOf(stage int64) color.RGBA { return stageColors[uint64(stage)%uint64(len(stageColors))] }

// WriteSVG draws the logs on one time axis: cores and memory, used against granted, and the tasks of each worker.
func WriteSVG(w io.Writer, logs ...*Log) error { return drawCharts(w, logs, measure(logs)) }

func drawCharts(w io.Writer, logs []*Log, u *usage) error {
	const width, amountHeight, laneHeight, mostLanesHeight = 720, 100, 16, 420
	lanes := lanesOf(logs, u.axis)
	cores := usedAgainstGranted(fmt.Sprintf("Cores: %.2f of %.2f core-seconds used", u.busy.seconds, u.cores.seconds), &u.busy, &u.cores)
	bytes := usedAgainstGranted(fmt.Sprintf("Memory in MB: %s of %s MB-seconds used", number(int64(u.memory.seconds)), number(int64(u.budget.seconds))), &u.memory, &u.budget)
	heights := []vg.Length{amountHeight, amountHeight, 64 + min(vg.Length(len(lanes))*laneHeight, mostLanesHeight)}
	page := vgsvg.New(width, heights[0]+heights[1]+heights[2])
	whole := draw.New(page)
	whole.FillPolygon(color.White, rectangle(whole.Min, whole.Max))
	top, margin := whole.Max.Y, vg.Length(56+70*min(len(logs)-1, 1))
	for i, p := range []*plot.Plot{cores, bytes, timeline(lanes, u.axis)} {
		p.X.Min, p.X.Max = 0, max(float64(u.axis.micros())/1e6, 1e-6)
		area := draw.Canvas{Canvas: page, Rectangle: vg.Rectangle{Min: vg.Point{Y: top - heights[i]}, Max: vg.Point{X: width - 16, Y: top - 4}}}
		// The panels' data must start at one place, whatever their labels.
		area.Min.X += margin - p.DataCanvas(area).Min.X
		area.Max.X += width - 16 - p.DataCanvas(area).Max.X
		p.Draw(area)
		top -= heights[i]
	}
	_, err := page.WriteTo(w)
	return err
}

func rectangle(low, high vg.Point) []vg.Point {
	return []vg.Point{low, {X: high.X, Y: low.Y}, high, {X: low.X, Y: high.Y}}
}

func newPanel(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Padding, p.Y.Padding = title, 0, 0
	for size, styles := range map[vg.Length][]*draw.TextStyle{10: {&p.Title.TextStyle}, 8: {&p.X.Tick.Label, &p.Y.Tick.Label, &p.X.Label.TextStyle}} {
		for _, style := range styles {
			style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
		}
	}
	return p
}

func usedAgainstGranted(title string, used, granted *series) *plot.Plot {
	p := newPanel(title)
	for i, s := range []*series{granted, used} {
		points := make(plotter.XYs, timeSlices+1)
		for slice := range points {
			points[slice] = plotter.XY{X: float64(s.axis.micros()) / 1e6 * float64(slice) / timeSlices, Y: s.means[min(slice, timeSlices-1)]}
		}
		p.Add(&plotter.Line{XYs: points, StepStyle: plotter.PostStep, FillColor: []color.RGBA{grantedColor, usedColor}[i]})
	}
	p.Y.Min, p.Y.Max = 0, max(math.Round(p.Y.Max), 1)
	p.Y.Tick.Marker = plot.ConstantTicks{{Label: "0"}, {Value: p.Y.Max, Label: number(int64(p.Y.Max))}}
	return p
}

func timeline(lanes []lane, axis span) *plot.Plot {
	const mostLabels = 26
	p := newPanel("Tasks by worker, a colour for each stage; a straggler is red")
	p.X.Label.Text = "seconds from " + time.UnixMicro(axis.start).UTC().Format("2006-01-02 15:04:05 UTC")
	var ticks plot.ConstantTicks
	for i := 0; i < len(lanes); i += 1 + len(lanes)/mostLabels {
		ticks = append(ticks, plot.Tick{Value: -float64(i), Label: strings.Map(printable, lanes[i].name)})
	}
	p.Add(taskBars{lanes, axis})
	p.Y.Tick.Marker, p.Y.Min, p.Y.Max = ticks, 0.5-float64(max(len(lanes), 1)), 0.5
	return p
}

// printable drops what XML cannot hold.
func printable(r rune) rune {
	if !unicode.IsPrint(r) {
		return -1
	}
	return r
}

type taskBars struct {
	lanes []lane
	axis  span
}

// Plot implements [plot.Plotter].
func (t taskBars) Plot(c draw.Canvas, p *plot.Plot) {
	const gap, thinnest = 0.4, 0.3
	x, y := p.Transforms(&c)
	for i, lane := range t.lanes {
		for _, b := range lane.bars {
			from, to, fill := x(float64(b.start-t.axis.start)/1e6), x(float64(b.end-t.axis.start)/1e6), colorOf(b.stage)
			if b.straggles {
				fill = stragglerColor
			}
			c.FillPolygon(fill, rectangle(vg.Point{X: from, Y: y(-float64(i) - 0.4)}, vg.Point{X: max(to-gap, from+thinnest), Y: y(-float64(i) + 0.4)}))
		}
	}
}

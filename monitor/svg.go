package monitor

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"strings"
	"unicode"
)

// Sizes of text, in points.
const titleSize, labelSize = 10, 8

// svg collects the four kinds of shapes that the charts are made of. A plotting library would bring its fonts and its
// PDF and image back ends into every program that writes a report.
type svg struct{ shapes bytes.Buffer }

func (s *svg) rectangle(x, y, width, height float64, fill string) {
	fmt.Fprintf(&s.shapes, `<rect x="%.2f" y="%.2f" width="%.2f" height="%.2f" fill="%s"/>`+"\n",
		x, y, width, height, fill)
}

func (s *svg) path(outline, fill string) {
	fmt.Fprintf(&s.shapes, `<path d="%s" fill="%s"/>`+"\n", outline, fill)
}

func (s *svg) line(x1, y1, x2, y2 float64) {
	fmt.Fprintf(&s.shapes, `<path d="M%.2f %.2fL%.2f %.2f" stroke="#000" stroke-width="0.5"/>`+"\n", x1, y1, x2, y2)
}

// text puts the anchor of a line of text, "middle" or "end", at x, and its baseline at y.
func (s *svg) text(x, y float64, size int, anchor, text string) {
	fmt.Fprintf(&s.shapes, `<text x="%.2f" y="%.2f" font-size="%d" text-anchor="%s">%s</text>`+"\n",
		x, y, size, anchor, html.EscapeString(strings.Map(printable, text)))
}

// printable drops what XML cannot hold.
func printable(r rune) rune {
	if !unicode.IsPrint(r) {
		return -1
	}
	return r
}

// By its title, the command line knows a report that it may replace.
const svgPage = `<?xml version="1.0"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]fpt" height="%.0[2]fpt" viewBox="0 0 %.0[1]f %.0[2]f"
 font-family="Liberation Sans, Arial, sans-serif">
<title>Keel report</title>
<rect width="%.0[1]f" height="%.0[2]f" fill="#fff"/>
%[3]s</svg>
`

func (s *svg) writeTo(w io.Writer, width, height float64) error {
	_, err := fmt.Fprintf(w, svgPage, width, height, s.shapes.Bytes())
	return err
}

package orcio

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/orcio/internal/decode"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// summary is the [skip.Summary] of a stripe, whose rows it counts from 0.
type summary struct {
	*selection
	stripe *meta.Stripe
	// statistics has those of each node, or is nil.
	statistics [][]byte
	// index gives the entries of a node's row index. It is nil to go by the footer alone.
	index func(*meta.Node) []meta.IndexEntry
}

func (s *selection) summarize(stripe *meta.Stripe) *summary {
	return &summary{selection: s, stripe: stripe, statistics: s.footer.StripeStatistics(stripe)}
}

func (s *summary) ofStripe(node *meta.Node) meta.Statistics {
	if s.statistics == nil {
		return meta.Statistics{Values: -1}
	}
	return s.footer.ParseStatistics(node, s.statistics[node.ID])
}

// find returns nil if the file lacks the column, which is then null.
func (s *summary) find(column skip.Column) *decode.Column {
	at := s.adapter.Positions[column.Position]
	if at < 0 {
		return nil
	}
	c, wanted := s.root.Parts[at], s.wanted[column.Position].Type
	for _, name := range column.Fields {
		field := wanted.Fields[slices.IndexFunc(wanted.Fields, func(f types.Field) bool {
			return strings.EqualFold(f.Name, name)
		})]
		if at = slices.IndexFunc(c.As.Fields, func(f types.Field) bool { return f.Name == field.Name }); at < 0 {
			return nil
		}
		c, wanted = c.Parts[at], field.Type
	}
	return c
}

// Zones implements [skip.Summary].
func (s *summary) Zones(column skip.Column) (zones []skip.Zone, _ types.Type) {
	all, c := skip.Span{End: s.stripe.Rows}, s.find(column)
	if c == nil {
		return []skip.Zone{{Span: all, OnlyNulls: true}}, types.Void
	}
	if s.index != nil {
		for i, entry := range s.index(c.Node) {
			first := int64(i) * s.footer.GroupRows
			rows := skip.Span{First: first, End: min(first+s.footer.GroupRows, all.End)}
			zones = append(zones, s.zone(c, rows, s.footer.ParseStatistics(c.Node, entry.Statistics)))
		}
	}
	if zones == nil {
		zones = append(zones, s.zone(c, all, s.ofStripe(c.Node)))
	}
	return zones, c.As
}

// MayHold implements [skip.Summary]. Bloom filters are not consulted.
func (*summary) MayHold(skip.Column, []types.Value) bool { return true }

func (s *summary) zone(c *decode.Column, rows skip.Span, statistics meta.Statistics) skip.Zone {
	zone, n := skip.Zone{Span: rows}, rows.End-rows.First
	// Counts that do not add up are of other rows, or are the blanks of a writer that counted nothing.
	if statistics.Values > n || statistics.Values <= 0 && !statistics.HasNull {
		return zone
	}
	// Until HIVE-13083, Java's writer could count a decimal that it then stored as null.
	const rightNulls = 4
	mayLoseValues := c.Kind == meta.Decimal && s.footer.Writer == meta.WriterJava && s.footer.WriterVersion < rightNulls
	zone.NoNulls, zone.OnlyNulls = statistics.Values == n && !statistics.HasNull && !mayLoseValues, statistics.Values == 0
	zone.Min, zone.Max = statistics.Min, statistics.Max
	switch {
	case c.Kind == meta.Timestamp && c.As.Kind == types.KindTimestamp:
		zone.Min, zone.Max = timeBound(zone.Min, time.Local, -1), timeBound(zone.Max, time.Local, 1)
	case c.Kind == meta.Timestamp || c.Kind == meta.Instant:
		zone.Min, zone.Max = timeBound(zone.Min, time.UTC, -1), timeBound(zone.Max, time.UTC, 1)
	case c.Kind == meta.Date:
		zone.Min, zone.Max = s.dateBound(zone.Min), s.dateBound(zone.Max)
	}
	return zone
}

// dateBound gives up on a date of the old calendar.
func (s *summary) dateBound(day types.Value) types.Value {
	if day.Low < calendar.FirstGregorianDay && s.isJulian {
		return types.Value{}
	}
	return day
}

// timeBound turns milliseconds on a clock into an instant that lies safely to one side of all that they may stand for.
// Writers round to either side, misplace a second before 1970, and some convert near a change of the clocks wrongly.
func timeBound(millis types.Value, zone *time.Location, side int64) types.Value {
	const least, most = (meta.ZonedFrom + 3*calendar.Day) / calendar.Millisecond, math.MaxInt64 / 2 / calendar.Millisecond
	if !millis.Valid || millis.Low < least || millis.Low > most {
		return types.Value{}
	}
	local := millis.Low * calendar.Millisecond
	before, after := calendar.Offset(local-2*calendar.Day, zone), calendar.Offset(local+2*calendar.Day, zone)
	return types.IntValue(local - before + side*(max(before-after, after-before)+calendar.Hour+2*calendar.Second))
}

// size estimates the bytes that the wanted columns of the stripe take in memory, and counts their nodes.
func (s *summary) size() (bytes, nodes int64) {
	total := 0.0
	for _, part := range s.root.Parts {
		part.Walk(func(c *decode.Column) {
			total += s.sizeOf(c)
			nodes++
		})
	}
	return int64(min(total, 1<<50)), nodes
}

// sizeOf is size for one node, without those below it.
func (s *summary) sizeOf(c *decode.Column) float64 {
	statistics, layout := s.ofStripe(c.Node), vector.LayoutOf(c.As)
	size := float64(max(statistics.Values, s.stripe.Rows)) * float64(layout.Width())
	switch {
	case layout != vector.String:
	case statistics.Total > 0:
		size += float64(statistics.Total)
	case statistics.Values < 0:
		const usualRatio = 4
		size += usualRatio * float64(s.stripe.DataBytes) / float64(len(s.footer.Nodes))
	}
	return size
}

// Profile implements [dataset.Profiler], with the bounds of each stripe.
func (Reader) Profile(file dataset.File, columns types.Schema) [][]plan.Profile {
	footer, err := footerOf(file)
	if err != nil {
		return nil
	}
	root := footer.Nodes[0]
	positions, profiles := spelling.MatchFields(columns, root.Type.Fields), make([][]plan.Profile, len(columns))
	for number := range footer.Stripes {
		stripe := (&selection{footer: footer}).summarize(&footer.Stripes[number])
		for i, at := range positions {
			t := columns[i].Type
			if at < 0 || !t.IsIntegral() && t.Kind != types.KindDate || !root.Type.Fields[at].Type.Equal(t) {
				continue
			}
			s := stripe.ofStripe(root.Children[at])
			hasRange := s.Min.Valid && s.Max.Valid && s.Min.Low <= s.Max.Low
			profiles[i] = append(profiles[i],
				plan.Profile{Least: float64(s.Min.Low), Most: float64(s.Max.Low), HasRange: hasRange})
		}
	}
	return profiles
}

package encode

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

func (c *column) texts() {
	values := vector.Values[string](c.values)
	for group, rows := range c.groups {
		c.summarize(&c.summaries[group], values, rows)
	}
	if c.Kind == meta.String && c.dictionary(values) {
		return
	}
	c.indexed(meta.Data, 0, func(group int) {
		if reserve(c.encoder, &c.raw, int(c.summaries[group].Total)) {
			for _, row := range c.groups[group] {
				c.raw = append(c.raw, values[row]...)
			}
		}
	})
	c.integers(meta.Length, false, func(group int, lengths []int64) {
		for i, row := range c.groups[group] {
			lengths[i] = int64(len(values[row]))
		}
	})
}

func (c *column) summarize(s *meta.Statistics, values []string, rows []int32) {
	if len(rows) == 0 {
		return
	}
	least, most := values[rows[0]], values[rows[0]]
	for _, row := range rows {
		text := values[row]
		s.Total += int64(len(text))
		if text < least {
			least = text
		} else if text > most {
			most = text
		}
	}
	if c.Kind == meta.String {
		s.Min, s.Max = meta.TextBounds(least, most)
	}
}

// number gives each row the code of its value, in the order in which values first occur. It gives up, and returns no
// entries, once they hardly repeat or are too many to stay in a reader's cache.
func (c *column) number(values []string, codes []int32) (entries []string) {
	const mostEntries, trialRows = 64 << 10, 10_000
	known, seen := c.known, 0
	defer clear(known)
	for _, rows := range c.groups {
		for _, row := range rows {
			code, ok := known[values[row]]
			seen++
			if !ok {
				code, entries = int32(len(entries)), append(entries, values[row])
				known[values[row]] = code
				if len(entries) > mostEntries || seen >= trialRows && 10*len(entries) > 9*seen {
					return nil
				}
			}
			codes[row] = code
		}
	}
	if 2*len(entries) > seen {
		return nil
	}
	return entries
}

// dictionary writes the column with a sorted dictionary, unless that does not pay.
func (c *column) dictionary(values []string) bool {
	var codes []int32
	if !reserve(c.encoder, &codes, len(values)) {
		return false
	}
	defer memory.Free(c.scope, codes)
	codes = codes[:len(values)]
	entries := c.number(values, codes)
	if entries == nil {
		return false
	}
	order, ranks := vector.Sequence(nil, 0, len(entries)), make([]int64, len(entries))
	slices.SortFunc(order, func(a, b int32) int { return strings.Compare(entries[a], entries[b]) })
	lengths, total := make([]int64, len(entries)), 0
	for rank, code := range order {
		ranks[code], lengths[rank], total = int64(rank), int64(len(entries[code])), total+len(entries[code])
	}
	c.integers(meta.Data, false, func(group int, numbers []int64) {
		for i, row := range c.groups[group] {
			numbers[i] = ranks[codes[row]]
		}
	})
	c.stream(c.Node, meta.Length, 1, func(int) {
		if reserve(c.encoder, &c.raw, intBytes(len(lengths))) {
			c.raw = appendInts(c.raw, lengths, false)
		}
	})
	c.stream(c.Node, meta.DictionaryData, 1, func(int) {
		if reserve(c.encoder, &c.raw, total) {
			for _, code := range order {
				c.raw = append(c.raw, entries[code]...)
			}
		}
	})
	layout := &c.footer.Columns[c.ID]
	layout.HasDictionary, layout.DictionarySize = true, int64(len(entries))
	return true
}

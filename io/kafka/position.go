package kafka

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

// A position is a topic's ID as Kafka's tools spell it, and then the next offset of each partition, with spaces
// between. Tables store it, so its form may not change.

const restartAdvice = "To read the topic from its start, restart the offsets (--restart-offsets)"

func spellID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// spellPosition takes a span for each partition of a topic, in order.
func spellPosition(spans []span) string {
	words := []string{spellID(spans[0].Log.TopicID)}
	for _, s := range spans {
		words = append(words, strconv.FormatInt(s.End, 10))
	}
	return strings.Join(words, " ")
}

// parsePosition returns where to go on in all partitions of a topic. Those that were added since start at 0, and not at
// their earliest record, so that a loss shows.
func parsePosition(text string, logs []log) (bound, error) {
	id, rest, _ := strings.Cut(text, " ")
	words, topic := strings.Fields(rest), logs[0].Topic
	if id != spellID(logs[0].TopicID) && id != spellID([16]byte{}) || len(words) > len(logs) {
		return bound{}, fmt.Errorf("the topic %s is not the one whose offsets the table has: "+
			"it was made anew, or is in another cluster. %s", topic, restartAdvice)
	}
	offsets := map[int32]int64{}
	for i, l := range logs {
		offsets[l.Partition] = 0
		if i < len(words) {
			offset, err := strconv.ParseUint(words[i], 10, 63)
			if err != nil {
				return bound{}, fmt.Errorf("the table's offsets of %s, %q, cannot be understood", topic, text)
			}
			offsets[l.Partition] = int64(offset)
		}
	}
	return bound{each: map[string]map[int32]int64{topic: offsets}}, nil
}

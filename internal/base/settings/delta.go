package settings

import (
	"maps"
	"slices"
	"strings"
)

// DeltaPrefix starts the keys of Delta Lake's settings.
const DeltaPrefix = "spark.databricks.delta."

// The keys of those that Keel follows.
const (
	DeltaRetentionCheckKey = DeltaPrefix + "retentionDurationCheck.enabled"
	DeltaAutoMergeKey      = DeltaPrefix + "schema.autoMerge.enabled"
	deltaDefaultsPrefix    = DeltaPrefix + "properties.defaults."
)

// deltaLacking has the other settings that change what Delta Lake reads or stores, in lower case, each with the value
// that says what Keel does. A script that uses no Delta table may set them, so only a Delta table refuses them.
var deltaLacking = map[string]string{
	"write.txnappid": "", "write.txnversion": "", "commitinfo.usermetadata": "",
	"replacewhere.constraintcheck.enabled": "true", "replacewhere.datacolumns.enabled": "true",
	"dynamicpartitionoverwrite.enabled": "true", "resolvemergeupdatestructsbyname.enabled": "true",
	"updateandmergecastingfollowsansienabledflag": "false", "constraints.allowunenforcednotnull.enabled": "false",
}

// deltaSetting returns the name under which [Settings.Delta] has a key. That of a property keeps its case.
func deltaSetting(key string) (name string, ok bool) {
	key = strings.TrimSpace(key)
	lower := strings.ToLower(key)
	if strings.HasPrefix(lower, deltaDefaultsPrefix) && len(key) > len(deltaDefaultsPrefix) {
		return deltaDefaultsPrefix + key[len(deltaDefaultsPrefix):], true
	}
	rest, isDelta := strings.CutPrefix(lower, DeltaPrefix)
	_, isLacking := deltaLacking[rest]
	return lower, isDelta && isLacking
}

// DeltaDefaults returns the properties that a new Delta table has unless it is given others.
func (s *Settings) DeltaDefaults() map[string]string {
	properties := map[string]string{}
	for key, value := range s.Delta {
		if name, ok := strings.CutPrefix(key, deltaDefaultsPrefix); ok {
			properties["delta."+name] = value
		}
	}
	return properties
}

// UnfollowedByDelta returns the key of a setting under which Keel must not change a Delta table, or "".
func (s *Settings) UnfollowedByDelta() string {
	for _, key := range slices.Sorted(maps.Keys(s.Delta)) {
		if usual, ok := deltaLacking[strings.TrimPrefix(key, DeltaPrefix)]; ok && !strings.EqualFold(s.Delta[key], usual) {
			return key
		}
	}
	return ""
}

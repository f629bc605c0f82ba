package deltalog

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
)

// ConstraintPrefix starts the key of the property that holds a CHECK constraint. The constraint's name follows.
const ConstraintPrefix = "delta.constraints."

const (
	appendOnlyKey         = "delta.appendOnly"
	changeDataFeedKey     = "delta.enableChangeDataFeed"
	deletionVectorsKey    = "delta.enableDeletionVectors"
	typeWideningKey       = "delta.enableTypeWidening"
	mappingKey            = "delta.columnMapping.mode"
	maxColumnIDKey        = "delta.columnMapping.maxColumnId"
	commitTimesKey        = "delta.enableInCommitTimestamps"
	commitTimesVersionKey = "delta.inCommitTimestampEnablementVersion"
	commitTimesTimeKey    = "delta.inCommitTimestampEnablementTimestamp"
	checkpointIntervalKey = "delta.checkpointInterval"
	checkpointPolicyKey   = "delta.checkpointPolicy"
	statsAsJSONKey        = "delta.checkpoint.writeStatsAsJson"
	statsAsStructKey      = "delta.checkpoint.writeStatsAsStruct"
	indexedColumnsKey     = "delta.dataSkippingNumIndexedCols"
	statsColumnsKey       = "delta.dataSkippingStatsColumns"
	fileRetentionKey      = "delta.deletedFileRetentionDuration"
	logRetentionKey       = "delta.logRetentionDuration"
	txnRetentionKey       = "delta.setTransactionRetentionDuration"
	logCleanupKey         = "delta.enableExpiredLogCleanup"
	readerVersionKey      = "delta.minReaderVersion"
	writerVersionKey      = "delta.minWriterVersion"
	featurePrefix         = "delta.feature."
)

// rule is what the value of a property must be.
type rule struct {
	wanted  string
	accepts func(string) bool
}

func (r rule) refuse(key, value string) error {
	return fault.New("DELTA_INVALID_PROPERTY_VALUE", "the table property %s must be %s, not %q", key, r.wanted, value)
}

func oneOf(choices ...string) rule {
	return rule{strings.Join(choices, " or "), func(value string) bool { return spelling.IndexOf(choices, value) >= 0 }}
}

func between(least, most int) rule {
	return rule{"a whole number from " + strconv.Itoa(least) + " to " + strconv.Itoa(most), func(value string) bool {
		n, err := strconv.Atoi(value)
		return err == nil && least <= n && n <= most
	}}
}

var (
	boolean  = oneOf("true", "false")
	anything = rule{"", func(string) bool { return true }}
	interval = rule{"an interval without months or years, such as 'interval 7 days'", func(value string) bool {
		_, ok := parseInterval(value)
		return ok
	}}
)

// settable has the properties that a user may set. The last ones only advise other writers.
var settable = map[string]rule{
	appendOnlyKey: boolean, changeDataFeedKey: boolean, deletionVectorsKey: boolean, typeWideningKey: boolean,
	commitTimesKey: boolean, statsAsJSONKey: boolean, statsAsStructKey: boolean, logCleanupKey: boolean,
	mappingKey: oneOf("none", "name", "id"), checkpointPolicyKey: oneOf("classic", "v2"),
	checkpointIntervalKey: between(1, math.MaxInt32), indexedColumnsKey: between(-1, math.MaxInt32),
	statsColumnsKey: anything, fileRetentionKey: interval, logRetentionKey: interval, txnRetentionKey: interval,
	readerVersionKey: between(1, listingReader), writerVersionKey: between(1, listingWriter),
	"delta.isolationLevel":            oneOf("Serializable"),
	"delta.parquet.compression.codec": oneOf("snappy", "zstd", "gzip", "none", "uncompressed"),
	"delta.enableRowTracking":         oneOf("false"),

	"delta.autoOptimize.optimizeWrite": boolean, "delta.autoOptimize.autoCompact": oneOf("true", "false", "auto"),
	"delta.randomizeFilePrefixes": boolean, "delta.randomPrefixLength": between(1, math.MaxInt32),
	"delta.checkpointRetentionDuration": interval, "delta.targetFileSize": anything,
	"delta.tuneFileSizesForRewrites": boolean, "delta.dataSkippingStringPrefixLength": between(0, math.MaxInt32),
}

// checkProperty returns a property as the log should spell it.
func checkProperty(key, value string) (_, _ string, err error) {
	lower := strings.ToLower(key)
	switch {
	case !strings.HasPrefix(lower, "delta."):
		return key, value, nil
	case strings.HasPrefix(lower, ConstraintPrefix) && lower != ConstraintPrefix:
		return lower, value, nil
	}
	known := slices.Sorted(maps.Keys(settable))
	check := oneOf("supported", "enabled")
	if name, isFeature := strings.CutPrefix(lower, featurePrefix); isFeature {
		f, ok := featureNamed(name)
		if !ok {
			return "", "", fault.New("DELTA_UNSUPPORTED_FEATURES_IN_CONFIG", "Keel lacks the table feature %s",
				key[len(featurePrefix):])
		}
		key = featurePrefix + f.name
	} else if at := spelling.IndexOf(known, key); at >= 0 {
		key, check = known[at], settable[known[at]]
	} else {
		return "", "", fault.New("DELTA_UNKNOWN_CONFIGURATION",
			"Keel cannot set the table property %s. The nearest that it can is %s",
			key, strings.Join(spelling.Nearest(key, known, 1), ""))
	}
	if !check.accepts(value) {
		return "", "", check.refuse(key, value)
	}
	if boolean.accepts(value) && key != statsColumnsKey || key == mappingKey || key == checkpointPolicyKey {
		value = strings.ToLower(value) // delta-rs knows no other case
	}
	return key, value, nil
}

var intervalUnits = map[string]time.Duration{
	"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond,
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day,
}

const day = 24 * time.Hour

// parseInterval reads such as "interval 1 week 2 days". What is too long for a duration is the longest.
func parseInterval(text string) (time.Duration, bool) {
	words := strings.Fields(strings.ToLower(text))
	if len(words) > 0 && words[0] == "interval" {
		words = words[1:]
	}
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, false
	}
	var total time.Duration
	for pair := range slices.Chunk(words, 2) {
		n, isCount := parseCount(pair[0])
		unit, isUnit := intervalUnits[strings.TrimSuffix(pair[1], "s")]
		if !isCount || !isUnit {
			return 0, false
		}
		total += min(time.Duration(n), (math.MaxInt64-total)/unit) * unit
	}
	return total, true
}

func (d *Definition) property(key string) string { return d.Metadata.Configuration[key] }

func (d *Definition) flag(key string, otherwise bool) bool {
	if value := strings.TrimSpace(d.property(key)); boolean.accepts(value) {
		return strings.EqualFold(value, "true")
	}
	return otherwise
}

func (d *Definition) number(key string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(d.property(key), 10, 64); err == nil {
		return n
	}
	return otherwise
}

// retention fails on a value that it cannot read, since a guess could delete what should be kept.
func (d *Definition) retention(key string, otherwise time.Duration) (time.Duration, error) {
	text := d.property(key)
	if text == "" {
		return otherwise, nil
	}
	duration, ok := parseInterval(text)
	if !ok {
		return 0, interval.refuse(key, text)
	}
	return duration, nil
}

// FileRetention returns how long a removed file must be kept.
func (d *Definition) FileRetention() (time.Duration, error) {
	return d.retention(fileRetentionKey, 7*day)
}

// AppendOnly reports whether no row may be changed or deleted.
func (d *Definition) AppendOnly() bool { return d.flag(appendOnlyKey, false) }

// ChangeDataFeed reports whether writers must record how they change rows.
func (d *Definition) ChangeDataFeed() bool { return d.flag(changeDataFeedKey, false) }

// TypeWidening reports whether columns may be given wider types.
func (d *Definition) TypeWidening() bool { return d.flag(typeWideningKey, false) }

func (d *Definition) hasCommitTimes() bool {
	return d.flag(commitTimesKey, false) && d.Protocol.Supports("inCommitTimestamp")
}

// Constraint is a CHECK constraint.
type Constraint struct{ Name, SQL string }

// Constraints returns the CHECK constraints, ordered by name.
func (d *Definition) Constraints() (all []Constraint) {
	for _, key := range slices.Sorted(maps.Keys(d.Metadata.Configuration)) {
		if n := len(ConstraintPrefix); len(key) > n && strings.EqualFold(key[:n], ConstraintPrefix) {
			all = append(all, Constraint{key[n:], d.property(key)})
		}
	}
	return all
}

// ExpiresTxns reports whether a checkpoint may leave out old txn actions.
func (d *Definition) ExpiresTxns() bool { return d.property(txnRetentionKey) != "" }

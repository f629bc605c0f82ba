package formattest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// isInZone reports whether the machine's clock is in a zone. If not, it runs the test in a process where it is.
func isInZone(t *testing.T, zone string) bool {
	t.Helper()
	if os.Getenv("TZ") == zone {
		return true
	}
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), "TZ="+zone)
	if output, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) {
		t.Errorf("in %s: %v\n%s", zone, err, output)
	}
	return false
}

// sparkStep is one of testdata/spark.py.
type sparkStep struct {
	Query         string  `json:"query,omitempty"`
	Source        string  `json:"source,omitempty"`
	SourceFormat  string  `json:"sourceFormat,omitempty"`
	SourceOptions options `json:"sourceOptions,omitempty"`
	Target        string  `json:"target"`
	Format        string  `json:"format"`
	Options       options `json:"options,omitempty"`
	Settings      options `json:"settings,omitempty"`
	Zone          string  `json:"zone,omitempty"`
}

func sparkPython(t *testing.T) string {
	t.Helper()
	python := os.Getenv("KEEL_TEST_READERS")
	if python == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" || testing.Short() {
		t.Skip("this needs KEEL_TEST_READERS, a Python with Spark, and is not short")
	} else if python == "" {
		t.Fatal("KEEL_TEST_READERS must name a Python with Spark, as .ci/run does")
	}
	return python
}

func runSpark(t *testing.T, python, folder string, steps []sparkStep) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), python, must(filepath.Abs("testdata/spark.py")))
	cmd.Dir, cmd.Stdin = folder, bytes.NewReader(must(json.Marshal(steps)))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.6000s", err, output)
	}
}

// awkwardTimes lie in both calendars, before zones, around 1970, and where Los Angeles skips or repeats an hour.
const awkwardTimes = `array(TIMESTAMP'0001-01-01 12:00:00', TIMESTAMP'1000-03-01 01:02:03.000004',
	TIMESTAMP'1582-10-04 13:59:59.5', TIMESTAMP'1582-10-15 12:00:00', TIMESTAMP'1850-06-01 00:00:00.123456',
	TIMESTAMP'1899-12-30 23:00:00', TIMESTAMP'1900-01-02 00:00:00.001', TIMESTAMP'1969-12-31 23:59:58.5Z',
	TIMESTAMP'1969-12-31 23:59:59.000999Z', TIMESTAMP'1970-01-01 00:00:00.25Z', TIMESTAMP'2014-12-31 23:59:59.999999',
	TIMESTAMP'2024-03-10 10:30:00Z', TIMESTAMP'2024-11-03 08:30:00Z', TIMESTAMP'2024-11-03 09:30:00Z',
	TIMESTAMP'2024-11-02 16:30:00Z', TIMESTAMP'2024-03-09 17:30:00Z', TIMESTAMP'9999-07-01 00:00:00', NULL)`

// everyType has three groups of 1,000 rows, with nulls at each level.
const everyType = `SELECT id, if(id % 11 = 0, NULL, id % 3 = 0) flag,
	tinyint(id % 200 - 100) byte, smallint(id * 9) short,
	if(id < 1000, NULL, hash(id)) int, xxhash64(id) long, float(id / 8) single, if(id = 5, double('NaN'), id / 7D) real,
	CAST(id / 4 - 9 AS decimal(9,3)) narrow, CAST(xxhash64(id) AS decimal(38,10)) * 1000 wide, concat('k', id % 5) few,
	if(id % 7 = 0, NULL, concat(repeat('é', int(id % 150)), lpad(string(id), 4, '0'))) many, unhex(hex(id)) bytes,
	date_add(DATE'0001-01-01', int(id * 307)) day, element_at(` + awkwardTimes + `, int(id % 18) + 1) at,
	TIMESTAMP_NTZ'1500-01-01 00:00:00.000001' local, make_ym_interval(int(id)) months, make_dt_interval(int(id)) days,
	if(id % 5 = 0, NULL, array_repeat(if(id % 4 = 0, NULL, named_struct('a', id, 'b', string(id % 3))), int(id % 3))) list,
	if(id % 6 = 0, NULL, named_struct('map', map(string(id), array(id % 2 = 0)), 'n', nullif(id, 7))) nested
	FROM range(0, 2500, 1, 1)`

// earlyValues has streams that end with the first group of rows, a field that is null only with its struct, and a zero
// that Java orders below the other.
const earlyValues = `SELECT id, double('-0.0') zero, if(id < 1000, string(id), '') text, if(id < 1000,
	named_struct('flag', true, 'real', id / 2D, 'few', 'k', 'list', array(id, NULL)), NULL) s FROM range(0, 2001, 1, 1)`

// filters each leave out groups of rows in Spark, if it trusts the statistics and can follow the positions.
var filters = []string{
	"id BETWEEN 1990 AND 2010", "int IS NULL AND byte = 3", "real > 357", "narrow = 615.75", "day < DATE'0002-01-01'",
	"many = '2250'", "at = TIMESTAMP'2024-11-03 09:30:00Z' AND id < 50", "single = 300 AND flag",
}

func TestSparkAndKeelReadEachOthersFiles(t *testing.T) {
	const zone = "America/Los_Angeles"
	python := sparkPython(t)
	if !isInZone(t, zone) {
		return
	}
	e, folder := newEngine(t, frame.WithSetting("spark.sql.session.timeZone", zone)), t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	must(e.SQL(everyType).Write(t.Context(), in("rows")))
	rows := "SELECT * FROM parquet.`" + in("rows") + "`"
	var steps []sparkStep
	var checks []func()

	// What Spark reads of a file is saved as Parquet, and Keel must find the same in the file.
	readByBoth := func(name, format string, o options) {
		copied := in(fmt.Sprint(name, len(steps)))
		steps = append(steps,
			sparkStep{Source: in(name), SourceFormat: format, SourceOptions: o, Target: copied, Format: "parquet"})
		checks = append(checks, func() {
			t.Log("Keel reads", name, o)
			requireSame(t, e, e.Read("", o, in(name)), "SELECT * FROM parquet.`"+copied+"`")
		})
	}
	const stride = "orc.row.index.stride"
	for name, step := range map[string]sparkStep{
		"zstd":      {Format: "orc", Options: options{stride: "1000"}},
		"tokyo":     {Format: "orc", Options: options{"compression": "lz4"}, Zone: "Asia/Tokyo"},
		"gregorian": {Format: "orc", Options: options{"compression": "snappy", "orc.proleptic.gregorian": "true"}},
		"avro":      {Format: "avro", Options: options{"compression": "zstandard"}},
		"legacy":    {Format: "avro", Settings: options{"spark.sql.avro.datetimeRebaseModeInWrite": "LEGACY"}},
	} {
		step.Query, step.Target = rows, in(name)
		if name == "gregorian" {
			step.Query += " LIMIT 1000" // Java's writer converts only its first batch to that calendar
		}
		steps = append(steps, step)
		readByBoth(name, step.Format, nil)
	}
	for name, o := range map[string]options{"keel.orc": {stride: "1000"}, "keel.avro": {}} {
		format := filepath.Ext(name)[1:]
		must(e.SQL(rows).Write(t.Context(), in(name), frame.Format(format), frame.WriterOptions(o)))
		readByBoth(name, format, nil)
	}
	first := e.SQL("SELECT 1 id, 'x' old, 1.5F size, named_struct('a', 1) s")
	must(first.Write(t.Context(), in("v1"), frame.Format("avro")))
	readByBoth("v1", "avro", options{"avroSchema": `{"type": "record", "name": "topLevelRecord", "fields": [
		{"name": "new", "aliases": ["old"], "type": ["null", "bytes"]}, {"name": "id", "type": ["string", "long", "null"]},
		{"name": "size", "type": "double"}, {"name": "since", "type": {"type": "int", "logicalType": "date"}, "default": 3},
		{"name": "s", "type": ["null", {"type": "record", "name": "other", "fields": [
			{"name": "b", "type": {"type": "array", "items": "string"}, "default": ["z"]}]}]}]}`})

	filtered := func(table string) string {
		var parts []string
		for i, filter := range filters {
			parts = append(parts, fmt.Sprintf("SELECT %d filter, * FROM %s WHERE %s", i, table, filter))
		}
		return strings.Join(parts, " UNION ALL ")
	}
	for _, codec := range []string{"none", "zstd"} {
		o, found := options{stride: "1000", "compression": codec}, in("late-"+codec)
		must(e.SQL(earlyValues).Write(t.Context(), in("early-"+codec), frame.Format("orc"), frame.WriterOptions(o)))
		query := "SELECT * FROM orc.`" + in("early-"+codec) + "` WHERE id = 2000 AND zero = 0 AND s.real IS NULL"
		steps = append(steps, sparkStep{Query: query, Target: found, Format: "parquet"})
		checks = append(checks, func() {
			requireSame(t, e, e.Read("", nil, found), earlyValues+" WHERE id = 2000")
			requireSame(t, e, e.SQL(query), earlyValues+" WHERE id = 2000")
		})
	}
	steps = append(steps,
		sparkStep{Query: filtered("orc.`" + in("keel.orc") + "`"), Target: in("found"), Format: "parquet"})

	runSpark(t, python, folder, steps)
	for _, check := range checks {
		check()
	}
	for _, name := range []string{"zstd", "keel.orc"} {
		requireSame(t, e, e.Read("", nil, in(name)), rows)
	}
	requireRows(t, e.Read("", nil, in("keel.avro")), must(rowsOf(t, e.SQL(rows))))
	want := filtered("("+rows+")") + " ORDER BY filter, id"
	requireSame(t, e, e.SQL("SELECT * FROM parquet.`"+in("found")+"` ORDER BY filter, id"), want)
	requireSame(t, e, e.SQL(filtered("orc.`"+in("zstd")+"`")+" ORDER BY filter, id"), want)
}

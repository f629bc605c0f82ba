package monitor_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/monitor"
)

const second = 1_000_000

// logOf spells a job on two cores and 100 MB. It has one stage, whose tasks take so many microseconds and go to
// whichever worker is free. Each reads as many rows, and leaves 50 MB in use.
func logOf(join eventlog.JoinReport, name string, tasks ...int64) string {
	var text strings.Builder
	write := func(event eventlog.Event) {
		event.Version, event.Job = 1, 1
		_ = json.NewEncoder(&text).Encode(event)
	}
	grant, joins := &eventlog.Grant{Threads: 2, MemoryLimitBytes: 100e6}, []eventlog.JoinReport{join}
	write(eventlog.Event{Event: "job_start", Name: name, Labels: map[string]string{name: name}, Grant: grant})
	write(eventlog.Event{Event: "stage_start", Stage: 1, Name: name, Tasks: len(tasks), Joins: joins})
	var free [2]int64
	for _, micros := range tasks {
		worker := slices.Index(free[:], min(free[0], free[1]))
		write(eventlog.Event{Event: "task", Stage: 1, StartMicros: free[worker], EndMicros: free[worker] + micros,
			TaskReport: &eventlog.TaskReport{Worker: worker, RowsIn: micros, MemoryBytes: 50e6}})
		free[worker] += micros
	}
	end := max(free[0], free[1])
	write(eventlog.Event{Event: "stage_end", Stage: 1, EndMicros: end, Steps: []eventlog.Step{{Label: name}}})
	write(eventlog.Event{Event: "job_end", EndMicros: end})
	return text.String()
}

func draw(t *testing.T, write func(io.Writer, ...*monitor.Log) error, name string, texts ...string) string {
	t.Helper()
	var logs []*monitor.Log
	for _, text := range texts {
		log, err := monitor.ReadLog(name, strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		logs = append(logs, log)
	}
	var out strings.Builder
	if err := write(&out, logs...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func requireText(t *testing.T, page string, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if !strings.Contains(html.UnescapeString(page), text) {
			t.Errorf("the report lacks %q", text)
		}
	}
}

var hot = eventlog.JoinReport{HotKeys: []eventlog.HotKey{{Key: "42", LeftRows: 8000, RightRows: 1}}}

func TestAStragglerAndItsCureAreNamed(t *testing.T) {
	skewed := logOf(hot, "nightly", 8*second, second, second)
	requireText(t, draw(t, monitor.WriteHTML, "a", skewed),
		"one task of 3 took 8s of the stage's 8s and had 80% of the rows, so 38% of the cores' time was idle",
		"The key 42 is hot, with roughly 8,000 rows", "skewJoin.enabled", "nightly=nightly")
	requireText(t, draw(t, monitor.WriteSVG, "a", skewed), "10.00 of 16.00 core-seconds", "400 of 800 MB-seconds")
	requireText(t, draw(t, monitor.WriteSVG, "a", skewed, skewed), "20.00 of 32.00 core-seconds")

	split := hot
	split.SplitPartitions, split.Splits = 1, 8
	page := draw(t, monitor.WriteHTML, "a", logOf(split, "nightly", slices.Repeat([]int64{second}, 10)...))
	requireText(t, page, "split 1 partition into 8 tasks, and the largest task had 10%")
	if strings.Contains(page, "straggled") {
		t.Error("an even stage is said to straggle")
	}
}

func TestABarSpansItsTask(t *testing.T) {
	var picture struct {
		Rectangles []struct {
			X     float64 `xml:"x,attr"`
			Width float64 `xml:"width,attr"`
			Fill  string  `xml:"fill,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
	}
	text := draw(t, monitor.WriteSVG, "a", logOf(hot, "job", 8*second, second, 2*second))
	if err := xml.Unmarshal([]byte(text), &picture); err != nil || len(picture.Rectangles) != 4 {
		t.Fatalf("got %v and %v", picture.Rectangles, err)
	}
	// After the background come the straggler of worker 0, and the two tasks of worker 1.
	long, first, next := picture.Rectangles[1], picture.Rectangles[2], picture.Rectangles[3]
	aSecond := next.X - first.X
	if long.X != first.X || math.Abs(long.Width-8*aSecond) > 1 || math.Abs(next.Width-2*aSecond) > 1 {
		t.Errorf("the bars are %v", picture.Rectangles[1:])
	}
	if long.Fill == first.Fill || first.Fill != next.Fill {
		t.Errorf("the straggler is not alone in its colour: %v", picture.Rectangles[1:])
	}
	requireText(t, strings.Join(picture.Texts, " "), "worker 0 worker 1 0 1 2 3 4 5 6 7 8 seconds from 1970-01-01")
}

func TestALogThatIsCutAnywhereGivesAReport(t *testing.T) {
	whole := logOf(hot, "job", second, second, second)
	for length := 0; length < len(whole); length += 37 {
		page := draw(t, monitor.WriteHTML, "a", whole[:length])
		if length > strings.Index(whole, "\n") && length < len(whole)-1 {
			requireText(t, page, "it was killed, or is still running")
		}
	}
}

func TestWhatIsNoLogIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"id,name\n": "line 1 of a", `{"id":1}`: "no event", `{"version":2}`: "version 2", "{\n{}\n": "line 1",
	} {
		if _, err := monitor.ReadLog("a", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v", text, err)
		}
	}
}

func TestHostileNamesStayText(t *testing.T) {
	const hostile = "<script>\x00\"&</text>"
	log := logOf(eventlog.JoinReport{HotKeys: []eventlog.HotKey{{Key: hostile}}}, hostile, 8*second, second)
	page := draw(t, monitor.WriteHTML, hostile, log, log)
	if strings.Contains(page, "<script") || strings.Contains(page, "http://") {
		t.Error("the page has a script or a link")
	}
	for tokens := xml.NewDecoder(strings.NewReader(draw(t, monitor.WriteSVG, hostile[:12], log, log))); ; {
		token, err := tokens.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if start, ok := token.(xml.StartElement); err != nil || ok && start.Name.Local == "script" {
			t.Fatalf("the picture has %v, or the error %v", token, err)
		}
	}
}

func TestThePageStaysSmallWithManyTasks(t *testing.T) {
	log := logOf(hot, "job", slices.Repeat([]int64{1000}, 100_000)...)
	if page := draw(t, monitor.WriteHTML, "a", log); len(page) > 500_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestARealJobShowsItsPlanAndFailure(t *testing.T) {
	var events strings.Builder
	engine, err := frame.NewEngine(frame.WithEventLog(&events))
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	named := frame.Named(t.Context(), "count", map[string]string{"team": "data"})
	_, err = engine.SQL("SELECT * FROM range(12345) JOIN range(2345) USING (id)").Count(named)
	if failure := engine.Exec(t.Context(), "SELECT 1 / id FROM range(2)"); err != nil || failure == nil {
		t.Fatal(err, failure)
	}
	requireText(t, draw(t, monitor.WriteHTML, "a", events.String()),
		"Job 1, count", "team=data", "keys [id#", "<td>12,345</td>", "<td>2,345</td>", "The job failed: [DIVIDE_BY_ZERO]")
}

func TestAVersion1LogOpens(t *testing.T) {
	text, err := os.ReadFile("../testdata/formats/events-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	requireText(t, draw(t, monitor.WriteHTML, "a", string(text)),
		"Job 1, stored", "release=1", "The key 7 is hot", "<td>30,000</td>")
}

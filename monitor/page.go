package monitor

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
)

//go:embed page.html
var pageText string

// mostStages bounds the stages that a page describes. Of more, it takes those of the longest jobs.
const mostStages = 500

// WriteHTML writes one page that needs no other file and no network: the findings, the charts of [WriteSVG], and each
// stage's tasks and plan.
func WriteHTML(w io.Writer, logs ...*Log) error {
	functions := template.FuncMap{"duration": duration, "number": number, "bytes": memory.FormatBytes}
	page, err := template.New("page").Funcs(functions).Parse(pageText)
	if err != nil {
		return err
	}
	var chart bytes.Buffer
	u := measure(logs)
	if err := drawCharts(&chart, logs, u); err != nil {
		return err
	}
	view := pageView{Micros: u.axis.micros(), Busy: percent(int64(1e6*u.busy.seconds), int64(1e6*u.cores.seconds)),
		// As an image, the chart can run nothing, whatever names it shows.
		Chart: template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(chart.Bytes()))}
	view.addJobs(logs)
	return page.Execute(w, view)
}

type pageView struct {
	Logs     []string
	Micros   int64
	Busy     string
	Chart    template.URL
	Findings []finding
	Jobs     []jobView
	// Omitted counts the jobs that are not described.
	Omitted int
}

type jobView struct {
	*job
	Title  string
	Micros int64
	Stages []stageView
}

type stageView struct {
	*stage
	Color             template.CSS
	Tasks             int
	Micros, Busy      int64
	Times, Rows       [3]int64
	Shuffled, Spilled int64
}

func (v *pageView) addJobs(logs []*Log) {
	for _, l := range logs {
		v.Logs = append(v.Logs, l.name)
		for _, note := range l.notes {
			v.Findings = append(v.Findings, finding{true, "Warning: " + note})
		}
		for _, j := range l.jobs {
			title := fmt.Sprintf("Job %d, %s", j.Number, j.Name)
			if len(logs) > 1 {
				title += ", in " + l.name
			}
			if len(j.stages) > 0 || len(j.findings()) > 0 {
				v.Jobs = append(v.Jobs, jobView{job: j, Title: title, Micros: j.micros()})
			}
		}
	}
	slices.SortStableFunc(v.Jobs, func(a, b jobView) int { return cmp.Compare(b.Micros, a.Micros) })
	for i, stages := 0, 0; i < len(v.Jobs); i++ {
		if stages += max(len(v.Jobs[i].stages), 1); stages > mostStages && i > 0 {
			v.Jobs, v.Omitted = v.Jobs[:i], len(v.Jobs)-i
		}
	}
	slices.SortStableFunc(v.Jobs, func(a, b jobView) int { return cmp.Compare(a.start, b.start) })
	for i, j := range v.Jobs {
		v.Jobs[i].Stages = list.Map(j.stages, viewOf)
		for _, f := range j.findings() {
			if len(v.Jobs) > 1 {
				f.Text = j.Title + ": " + f.Text
			}
			v.Findings = append(v.Findings, f)
		}
	}
}

func viewOf(s *stage) stageView {
	times, rows := s.spread(task.micros), s.spread(task.rows)
	return stageView{stage: s, Color: template.CSS(colorOf(s.Number)),
		Tasks: len(s.tasks), Micros: s.micros(), Busy: max(times.total, 1),
		Times: [3]int64{times.least, times.median, times.most}, Rows: [3]int64{rows.least, rows.median, rows.most},
		Shuffled: s.spread(func(t task) int64 { return t.ShuffledBytes }).total,
		Spilled:  s.spread(func(t task) int64 { return t.SpilledBytes }).total}
}

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/monitor"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report EVENTS... --out FILE",
		Short: "Draw event logs as a page or a picture that shows where the time went",
		Example: `  keel report job.jsonl --out job.html
  keel report logs/*.jsonl --out night.svg`,
		Args: cobra.MinimumNArgs(1),
	}
	out := cmd.Flags().String("out", "", "write to `FILE`, whose name ends in .html or .svg")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := checkReportName("--out", *out); err != nil {
			return err
		}
		if err := cmp.Or(keepOut("--out", *out, args), refuseToReplace("--out", *out, "a report", isReport)); err != nil {
			return err
		}
		return writeReport(*out, args...)
	}
	return cmd
}

var reportWriters = map[string]func(io.Writer, ...*monitor.Log) error{
	".html": monitor.WriteHTML, ".htm": monitor.WriteHTML, ".svg": monitor.WriteSVG,
}

func checkReportName(flag, name string) error {
	if reportWriters[strings.ToLower(filepath.Ext(name))] == nil {
		return misuse("%s takes a file whose name ends in .html or .svg, not %q", flag, name)
	}
	return nil
}

func writeReport(to string, eventFiles ...string) error {
	var logs []*monitor.Log
	for _, name := range eventFiles {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		log, err := monitor.ReadLog(name, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		logs = append(logs, log)
	}
	return writeLogs(to, logs...)
}

func writeLogs(to string, logs ...*monitor.Log) error {
	var report bytes.Buffer
	if err := reportWriters[strings.ToLower(filepath.Ext(to))](&report, logs...); err != nil {
		return err
	}
	return os.WriteFile(to, report.Bytes(), 0o666)
}

// record returns the options that log events as the flags say, and a function to call once the engine has closed.
func (j *jobFlags) record(command string) (options []frame.Option, finish func() error, _ error) {
	var kept bytes.Buffer
	var logs []io.Writer
	closeFile := func() error { return nil }
	if j.report != "" {
		if err := checkReportName("--report", j.report); err != nil {
			return nil, nil, err
		}
		if err := refuseToReplace("--report", j.report, "a report", isReport); err != nil {
			return nil, nil, err
		}
	}
	if err := cmp.Or(j.keepOutOf(), refuseToReplace("--events", j.events, "an event log", isEventLog)); err != nil {
		return nil, nil, err
	}
	if j.report != "" {
		// A job must not run for hours and then find that its report has no place.
		if err := os.WriteFile(j.report, nil, 0o666); err != nil {
			return nil, nil, fmt.Errorf("--report: %w", err)
		}
		logs = append(logs, &kept)
	}
	if j.events != "" {
		file, err := os.Create(j.events)
		if err != nil {
			return nil, nil, fmt.Errorf("--events: %w", err)
		}
		logs = append(logs, file)
		closeFile = file.Close
	}
	if len(logs) > 0 {
		options = append(options, frame.WithEventLog(io.MultiWriter(logs...)))
	}
	return options, func() error {
		if j.report == "" {
			return closeFile()
		}
		log, err := monitor.ReadLog(command, &kept)
		if err == nil {
			err = writeLogs(j.report, log)
		}
		return errors.Join(err, closeFile())
	}, nil
}

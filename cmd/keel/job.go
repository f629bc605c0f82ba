package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
)

// jobFlags are the flags that every command that runs a job has.
type jobFlags struct {
	memory, threads      string
	settings, labels     []string
	events, report, name string
	cluster              string
}

func addJobFlags(cmd *cobra.Command) *jobFlags {
	j, flags := &jobFlags{}, cmd.Flags()
	flags.StringVar(&j.memory, "memory", "",
		"keep to a memory budget of `SIZE`, such as 512MiB (default: most of the machine's)")
	flags.StringVar(&j.threads, "threads", "", "compute on `N` cores (default: all)")
	flags.StringArrayVar(&j.settings, "set", nil, "change a setting, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&j.events, "events", "", "log each stage and task to `FILE`, as JSON lines")
	flags.StringVar(&j.report, "report", "", "draw where the time went in `FILE`, .html or .svg")
	flags.StringVar(&j.name, "name", "", "call the job `NAME` in the event log and the report")
	flags.StringArrayVar(&j.labels, "label", nil, "label the job there, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&j.cluster, "cluster", "", "run on the Spark cluster at `URL`, such as sc://host:15002")
	return j
}

// run starts an engine as the flags say, gives it to work, and closes it.
func (j *jobFlags) run(
	cmd *cobra.Command, work func(context.Context, *frame.Engine) error, more ...frame.Option,
) (err error) {
	options, err := j.options()
	if err != nil {
		return err
	}
	labels := map[string]string{}
	for _, text := range j.labels {
		key, value, err := pair("--label", "KEY=VALUE", text)
		if err != nil {
			return err
		}
		labels[key] = value
	}
	recording, finish, err := j.record(cmd.CommandPath())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, finish()) }()
	options = append(options, recording...)
	status := newStatus(os.Stderr)
	options = append(options, frame.WithEventHandler(status.handle), frame.WithOwnProcess())
	cmd.SetOut(status.above(os.Stdout))

	engine, err := frame.NewEngine(append(options, more...)...)
	if err != nil {
		return misuseError{err}
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	return work(frame.Named(cmd.Context(), j.name, labels), engine)
}

func (j *jobFlags) options() (options []frame.Option, _ error) {
	options = append(storeOptions(), connectorOptions()...)
	for _, text := range j.settings {
		key, value, err := pair("--set", "KEY=VALUE", text)
		if err != nil {
			return nil, err
		}
		options = append(options, frame.WithSetting(key, value))
	}
	if j.cluster != "" {
		options = append(options, frame.WithCluster(cluster.Spark(j.cluster)))
	}
	if j.memory != "" {
		options = append(options, frame.WithSetting("keel.memory", j.memory))
	}
	if j.threads != "" {
		options = append(options, frame.WithSetting("keel.threads", j.threads))
	}
	return options, nil
}

// pair cuts a flag's value at its first equals sign.
func pair(flag, form, text string) (name, value string, err error) {
	name, value, ok := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !ok || name == "" {
		return "", "", misuse("%s takes %s, not %q", flag, form, text)
	}
	return name, value, nil
}

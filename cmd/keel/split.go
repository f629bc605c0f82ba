package main

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

type splitCommand struct {
	*jobFlags
	*inputFlags
	by, sortBy        []string
	overwrite, append bool
	recordLayout      bool
	format            string
	outputFormat      string
	outputOptions     optionsFlag
}

func newSplitCommand() *cobra.Command {
	s := &splitCommand{outputOptions: optionsFlag{}}
	cmd := &cobra.Command{
		Use:   "split INPUT TEMPLATE --by KEY...",
		Short: "Split a dataset into a folder for each value of some keys, in one pass",
		Example: `  keel split events 'out/{day}/{digit}' --by day --by 'digit=substr(userid,1,1)'
  keel split events 'out/day={day}' --by day --sort-by time --overwrite`,
		Args: arguments("INPUT", "TEMPLATE"),
		RunE: s.execute,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&s.by, "by", nil,
		"split by `KEY`, a column or NAME=EXPRESSION, which the template has as {NAME}; may be repeated")
	flags.StringArrayVar(&s.sortBy, "sort-by", nil, "sort each folder's rows by `COL`, or by 'COL desc'; may be repeated")
	flags.BoolVar(&s.overwrite, "overwrite", false, "replace the folders that get new files")
	flags.BoolVar(&s.append, "append", false, "add files to those that the folders hold")
	flags.BoolVar(&s.recordLayout, "record-layout", false,
		"record how the keys are computed, so that datasets split alike join with no shuffle")
	flags.StringVar(&s.format, "format", "",
		"print each output's values, files, rows and bytes as `FORMAT`: table, csv, jsonl or arrow")
	flags.StringVar(&s.outputFormat, "output-format", "parquet",
		"write the files as `FORMAT`: parquet, orc, avro, csv, json, text, hivetext, arrow or delta")
	flags.Var(s.outputOptions, "output-option",
		"give the writer an option, as `KEY=VALUE`, such as compression=gzip; may be repeated")
	s.inputFlags = addInputFlags(cmd)
	s.jobFlags = addJobFlags(cmd)
	return cmd
}

func (s *splitCommand) execute(cmd *cobra.Command, args []string) error {
	options := []frame.WriteOption{frame.Format(s.outputFormat), frame.WriterOptions(s.outputOptions)}
	format := frame.PrintFormat(strings.ToLower(s.format))
	switch {
	case format != "" && !slices.Contains(printFormats, format):
		return misuse("--format is table, csv, jsonl or arrow, not %q", s.format)
	case len(s.by) == 0:
		return misuse("--by is missing")
	case s.overwrite && s.append:
		return misuse("give either --overwrite or --append, not both")
	case s.overwrite:
		options = append(options, frame.Overwrite())
	case s.append:
		options = append(options, frame.Append())
	}
	if s.recordLayout {
		options = append(options, frame.RecordLayout())
	}
	var order []expr.SortKey
	for _, text := range s.sortBy {
		order = append(order, sortKey(text))
	}
	options = append(options, frame.SortBy(order))
	if err := s.keepOutOf(args[0], rootOf(args[1])); err != nil {
		return err
	}
	return s.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
		var keys []expr.Expr
		for _, text := range s.by {
			keys = append(keys, splitKey(engine, text))
		}
		manifest, err := s.write(ctx, s.read(engine, args[0]), keys, args[1], options)
		if err != nil {
			return err
		}
		if format != "" {
			// The write has committed, so a signal must not hide what it made.
			return manifest.Frame().Print(context.WithoutCancel(ctx), cmd.OutOrStdout(), format)
		}
		if s.writesDelta() {
			_, err = fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s to a Delta table\n", counted(manifest.Rows, "row"))
			return err
		}
		files := 0
		for _, output := range manifest.Outputs {
			files += len(output.Files)
		}
		_, err = fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s to %s in %s\n",
			counted(manifest.Rows, "row"), counted(files, "file"), counted(len(manifest.Outputs), "folder"))
		return err
	})
}

// namedKey is compiled on first use, since its Unicode classes would slow every command's start.
var namedKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^\s*([\pL\pN_]+)\s*=(.*)$`) })

func splitKey(engine *frame.Engine, text string) expr.Expr {
	if match := namedKey().FindStringSubmatch(text); match != nil {
		return engine.Expr(match[2]).As(match[1])
	}
	if strings.Contains(text, "(") && !strings.HasPrefix(text, "`") {
		return engine.Expr(text)
	}
	return expr.Col(strings.TrimSpace(text))
}

func sortKey(text string) expr.SortKey {
	column := table.ParseSortColumn(text)
	if column.Descending {
		return expr.Col(column.Name).Desc()
	}
	return expr.Col(column.Name).Asc()
}

// rootOf returns the folder in which a template's outputs lie, or nothing if that is the working directory.
func rootOf(template string) string {
	fixed, _, hasKeys := strings.Cut(template, "{")
	if hasKeys {
		fixed, _ = path.Split(fixed)
	}
	return fixed
}

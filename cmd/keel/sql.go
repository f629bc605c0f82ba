package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/metastore"
)

var printFormats = []frame.PrintFormat{frame.PrintTable, frame.PrintCSV, frame.PrintJSONL, frame.PrintArrow}

type sqlCommand struct {
	*jobFlags
	*inputFlags
	tables, params       []string
	file, format         string
	warehouse, metastore string
	check                bool
}

func newSQLCommand() *cobra.Command {
	s := &sqlCommand{}
	cmd := &cobra.Command{
		Use:   "sql [STATEMENTS]",
		Short: "Run Spark SQL from an argument, a file or standard input",
		Example: `  keel sql --table sales=data/sales "SELECT region, sum(amount) FROM sales GROUP BY region"
  keel sql -f job.sql --param day=2024-05-01 --warehouse /data/warehouse`,
		RunE: s.execute,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&s.tables, "table", nil,
		"name a file, folder, glob, URL or - for standard input, as `NAME=PATH`; may be repeated")
	flags.StringArrayVar(&s.params, "param", nil, "give the marker :NAME a string, as `NAME=VALUE`; may be repeated")
	flags.StringVarP(&s.file, "file", "f", "", "read the statements from `FILE`")
	flags.StringVar(&s.warehouse, "warehouse", "", "keep the catalog and its tables in `DIR` (default: keel-warehouse)")
	flags.StringVar(&s.metastore, "metastore", "",
		"take the catalog from the Hive metastore at `ADDRESS`: thrift://HOST:PORT, or a hive-site.xml")
	flags.StringVar(&s.format, "format", "table", "print results as `FORMAT`: table, csv, jsonl or arrow")
	flags.BoolVar(&s.check, "check", false, "run nothing, and list the statements that would be refused")
	s.inputFlags = addInputFlags(cmd)
	s.jobFlags = addJobFlags(cmd)
	return cmd
}

func (s *sqlCommand) execute(cmd *cobra.Command, args []string) error {
	format := frame.PrintFormat(strings.ToLower(s.format))
	if !slices.Contains(printFormats, format) {
		return misuse("--format is table, csv, jsonl or arrow, not %q", s.format)
	}
	tables, err := s.tablePaths()
	if err != nil {
		return err
	}
	params, err := s.parameters()
	if err != nil {
		return err
	}
	if len(args) == 0 && cmp.Or(s.file, "-") == "-" && slices.Contains(slices.Collect(maps.Values(tables)), "-") {
		return misuse("standard input is a table, so give the statements as an argument or with -f")
	}
	script, err := s.script(args)
	if err != nil {
		return err
	}
	if err := s.keepOutOf(slices.AppendSeq(pathsIn(script), maps.Values(tables))...); err != nil {
		return err
	}
	var options []frame.Option
	if s.warehouse != "" {
		options = append(options, frame.WithSetting("spark.sql.warehouse.dir", s.warehouse))
	}
	if address := s.metastoreAddress(); address != "" && s.warehouse == "" {
		options = append(options, frame.WithCatalog(metastore.New(address)))
	} else if address != "" || cmd.Flags().Changed("metastore") {
		return misuse("--metastore needs an address, and takes the place of --warehouse")
	}
	return s.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
		for name, path := range tables {
			if err := s.forTable(name, tables).read(engine, path).CreateOrReplaceTempView(name); err != nil {
				return err
			}
		}
		if s.check {
			return checkScript(ctx, cmd.OutOrStdout(), engine, s.file, script, params)
		}
		return engine.Script(ctx, script, func(result frame.Result) error {
			return printResult(ctx, cmd.OutOrStdout(), format, result)
		}, params...)
	}, options...)
}

// metastoreAddress also takes the setting by which Spark is given one.
func (s *sqlCommand) metastoreAddress() (address string) {
	for _, text := range s.settings {
		if key, value, _ := strings.Cut(text, "="); strings.TrimSpace(key) == "spark.hadoop.hive.metastore.uris" {
			address = value
		}
	}
	return cmp.Or(s.metastore, address)
}

func printResult(ctx context.Context, out io.Writer, format frame.PrintFormat, result frame.Result) error {
	switch {
	// An Arrow stream has one schema, so it holds one result.
	case format == frame.PrintArrow && !result.Last, format != frame.PrintArrow && !result.HasRows:
		return result.Discard(ctx)
	case format == frame.PrintTable && result.Text != "":
		_, err := fmt.Fprintln(out, strings.TrimRight(result.Text, "\n"))
		return err
	}
	return result.Frame.Print(ctx, out, format)
}

func (s *sqlCommand) tablePaths() (map[string]string, error) {
	paths := map[string]string{}
	for _, text := range s.tables {
		name, path, err := pair("--table", "NAME=PATH", text)
		if err != nil {
			return nil, err
		}
		if path == "" {
			return nil, misuse("--table %s has no path", name)
		}
		if name = strings.ToLower(name); paths[name] != "" {
			return nil, misuse("--table names %s twice; a folder or a glob reads several files", name)
		}
		paths[name] = path
	}
	return paths, nil
}

func (s *sqlCommand) parameters() (params []any, _ error) {
	seen := map[string]bool{}
	for _, text := range s.params {
		name, value, err := pair("--param", "NAME=VALUE", text)
		if err != nil {
			return nil, err
		}
		if name = strings.TrimPrefix(name, ":"); seen[name] {
			return nil, misuse("--param names %s twice", name)
		}
		seen[name] = true
		params = append(params, frame.Param{Name: name, Value: value})
	}
	return params, nil
}

// maxScriptBytes refuses a data file or an endless pipe that was given in place of a script.
const maxScriptBytes = 256 << 20

func (s *sqlCommand) script(args []string) (string, error) {
	source := os.Stdin
	switch {
	case len(args) > 1:
		return "", misuse("there are %d arguments: put all statements in one, in quotes", len(args))
	case len(args) == 1 && s.file != "":
		return "", misuse("give either statements or -f, not both")
	case len(args) == 1 && isScriptName(args[0]):
		return "", misuse("%s is no statement; to run that file, write -f %[1]s", args[0])
	case len(args) == 1:
		return args[0], nil
	case s.file == "" && term.IsTerminal(int(os.Stdin.Fd())):
		return "", misuse("give statements as an argument, with -f, or through a pipe")
	case s.file != "" && s.file != "-":
		file, err := os.Open(s.file)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, maxScriptBytes+1))
	if len(text) > maxScriptBytes {
		return "", fmt.Errorf("%s is too long: a script may have %d MiB at most", source.Name(), maxScriptBytes>>20)
	}
	return string(text), err
}

func isScriptName(arg string) bool {
	return strings.HasSuffix(arg, ".sql") && !strings.ContainsAny(arg, " \t\n")
}

package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
)

// optionsFlag gathers the options of a reader or a writer, with keys in lower case.
type optionsFlag map[string]string

func (optionsFlag) String() string { return "" }
func (optionsFlag) Type() string   { return "option" }

func (o optionsFlag) Set(text string) error {
	key, value, err := pair("it", "KEY=VALUE", text)
	o[strings.ToLower(key)] = value
	return err
}

// inputFlags say how a command's inputs are read.
type inputFlags struct {
	inputFormat  string
	inputOptions optionsFlag
}

func addInputFlags(cmd *cobra.Command) *inputFlags {
	i := &inputFlags{inputOptions: optionsFlag{}}
	cmd.Flags().StringVar(&i.inputFormat, "input-format", "",
		"read the input as `FORMAT`: parquet, orc, avro, csv, json, text, hivetext, arrow, delta or iceberg "+
			"(default: by its name)")
	cmd.Flags().Var(i.inputOptions, "option",
		"give the reader an option, as `KEY=VALUE`, such as sep=';'; may be repeated")
	return i
}

func (i *inputFlags) read(engine *frame.Engine, path string) frame.DataFrame {
	return engine.Read(i.inputFormat, i.inputOptions, path)
}

// forTable keeps an option that is spelled NAME.KEY for the table of that name alone.
func (i *inputFlags) forTable(name string, tables map[string]string) *inputFlags {
	own := &inputFlags{inputFormat: i.inputFormat, inputOptions: optionsFlag{}}
	for key, value := range i.inputOptions {
		table, rest, ok := strings.Cut(key, ".")
		_, isSet := own.inputOptions[key]
		if ok && table == name {
			own.inputOptions[rest] = value
		} else if !isSet && (!ok || tables[table] == "") {
			own.inputOptions[key] = value
		}
	}
	return own
}

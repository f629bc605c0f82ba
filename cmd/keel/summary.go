package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// summaryFormat is the flag that says how a command prints what it did: for people, or as a line of JSON.
type summaryFormat string

func addSummaryFlag(cmd *cobra.Command) *summaryFormat {
	format := summaryFormat("table")
	cmd.Flags().Var(&format, "format", "print the outcome as `FORMAT`: table or jsonl")
	return &format
}

func (f *summaryFormat) String() string { return string(*f) }
func (f *summaryFormat) Type() string   { return "string" }

func (f *summaryFormat) Set(text string) error {
	if *f = summaryFormat(strings.ToLower(text)); *f != "table" && *f != "jsonl" {
		return errors.New("it is table or jsonl")
	}
	return nil
}

// print writes the value as JSON, or else the text.
func (f *summaryFormat) print(cmd *cobra.Command, value any, text string, args ...any) error {
	if *f == "jsonl" {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), text, args...)
	return err
}

func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

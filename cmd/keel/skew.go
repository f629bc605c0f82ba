package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
)

type skewCommand struct {
	*jobFlags
	*inputFlags
	keys   []string
	format *summaryFormat
}

func newSkewCommand() *cobra.Command {
	s := &skewCommand{}
	cmd := &cobra.Command{
		Use:   "skew INPUT --key COL...",
		Short: "Show how unevenly a dataset's rows are spread over a key",
		Example: `  keel skew payments --key account_id
  keel skew events --key day --key 'hour(time)' --format jsonl`,
		Args: arguments("INPUT"),
		RunE: s.execute,
	}
	cmd.Flags().StringArrayVar(&s.keys, "key", nil,
		"profile `COL`, a column or an expression; repeat it for a key of several")
	s.inputFlags = addInputFlags(cmd)
	s.jobFlags, s.format = addJobFlags(cmd), addSummaryFlag(cmd)
	return cmd
}

func (s *skewCommand) execute(cmd *cobra.Command, args []string) error {
	if len(s.keys) == 0 {
		return misuse("--key is missing")
	}
	return s.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
		var keys []any
		for _, text := range s.keys {
			keys = append(keys, splitKey(engine, text))
		}
		profile, err := s.read(engine, args[0]).Skew(ctx, keys...)
		if err != nil {
			return err
		}
		return s.format.print(cmd, profile, "%s", profile)
	})
}

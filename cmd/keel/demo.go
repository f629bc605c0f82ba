package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keel/keel/frame"
)

const demoPayments, demoAccounts = 5_000_000, 100_000

// demoData gives account 42 three of every five payments.
const demoData = `
INSERT OVERWRITE DIRECTORY :payments USING parquet
SELECT id, CASE WHEN id % 5 < 3 THEN 42 ELSE id * 7919 % 100003 % :account_count END AS account_id,
  id * 31 % 100 + 1 AS amount
FROM range(CAST(:payment_count AS bigint));

INSERT OVERWRITE DIRECTORY :accounts USING parquet
SELECT id AS account_id,
  CASE id % 4 WHEN 0 THEN 'north' WHEN 1 THEN 'east' WHEN 2 THEN 'south' ELSE 'west' END AS region
FROM range(CAST(:account_count AS bigint));`

const demoQuery = `SELECT region, count(*) AS payments, sum(amount) AS total
FROM payments JOIN accounts USING (account_id)
GROUP BY region
ORDER BY total DESC`

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Make a skewed dataset, join it, and show the plan, the result and the time",
		Args:  arguments(),
	}
	job := addJobFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		folder, err := os.MkdirTemp("", "keel-demo-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
		return job.run(cmd, func(ctx context.Context, engine *frame.Engine) error {
			if err := makeDemoData(ctx, engine, folder); err != nil {
				return err
			}
			return runDemoQuery(ctx, engine, cmd.OutOrStdout())
		})
	}
	return cmd
}

func makeDemoData(ctx context.Context, engine *frame.Engine, folder string) error {
	params := []any{
		frame.Param{Name: "payment_count", Value: demoPayments},
		frame.Param{Name: "account_count", Value: demoAccounts},
	}
	for _, table := range []string{"payments", "accounts"} {
		path := filepath.ToSlash(filepath.Join(folder, table))
		params = append(params, frame.Param{Name: table, Value: path})
		if err := engine.ReadParquet(path).CreateOrReplaceTempView(table); err != nil {
			return err
		}
	}
	return engine.Exec(ctx, demoData, params...)
}

func runDemoQuery(ctx context.Context, engine *frame.Engine, out io.Writer) error {
	drawn, err := frame.First[string](ctx, engine.SQL("EXPLAIN "+demoQuery))
	if err != nil {
		return err
	}
	var result strings.Builder
	start := time.Now()
	if err := engine.SQL(demoQuery).Print(ctx, &result, frame.PrintTable); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, `Wrote %d payments and %d accounts as Parquet. One account has 60%% of the payments.

%s

%s

%s
Read, joined and aggregated in %v, with no hint and no salt.
`, demoPayments, demoAccounts, demoQuery, strings.TrimSpace(drawn), &result, time.Since(start).Round(time.Millisecond))
	return err
}

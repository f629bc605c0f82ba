package frame

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/plan"
)

// Explain draws the steps that would run, with the number of partitions of each and the rule that gives it. It reads
// no rows, so where measured sizes decide, it says so.
func (df DataFrame) Explain(ctx context.Context) (string, error) {
	return ask(ctx, df, "Explain", func(job *exec.Job, root plan.Node) (string, error) {
		return df.engine.runner.Explain(job, root)
	})
}

// ExplainExtended is Explain, after the logical plan as it was analyzed and as it was optimized.
func (df DataFrame) ExplainExtended(ctx context.Context) (text string, err error) {
	err = df.inspect(ctx, "Explain", func(job *exec.Job, analyzed plan.Node) (err error) {
		text, err = df.engine.explainAnalyzed(job, analyzed, "EXTENDED")
		return err
	})
	return text, err
}

// ExplainAnalyze runs the frame, and draws the steps that ran. Each has the rows that it gave beside those that
// were estimated, and its time, memory and spill.
func (df DataFrame) ExplainAnalyze(ctx context.Context) (string, error) {
	return ask(ctx, df, "ExplainAnalyze", func(job *exec.Job, root plan.Node) (string, error) {
		return df.engine.runner.ExplainAnalyze(job, root)
	})
}

// NumPartitions returns the number of partitions, by Spark's rules. It runs the frame's earlier stages only if their
// sizes decide the number.
func (df DataFrame) NumPartitions(ctx context.Context) (int, error) {
	return ask(ctx, df, "NumPartitions", func(job *exec.Job, root plan.Node) (int, error) {
		return df.engine.runner.Partitions(job, root)
	})
}

// PartitionSizes runs the frame, and returns the number of rows in each partition.
func (df DataFrame) PartitionSizes(ctx context.Context) ([]int64, error) {
	return ask(ctx, df, "PartitionSizes", func(job *exec.Job, root plan.Node) ([]int64, error) {
		return df.engine.runner.PartitionSizes(job, root)
	})
}

// ask is act for work that has a result.
func ask[T any](
	ctx context.Context, df DataFrame, name string, work func(*exec.Job, plan.Node) (T, error),
) (result T, err error) {
	err = df.act(ctx, name, func(job *exec.Job, root plan.Node) (err error) {
		result, err = work(job, root)
		return err
	})
	return result, err
}

// explain draws a plan that is not yet analyzed, in a mode of SQL's EXPLAIN.
func (e *Engine) explain(job *exec.Job, root plan.Node, mode string) (string, error) {
	analyzed, err := e.analyze(job, root)
	if err != nil {
		return "", err
	}
	return e.explainAnalyzed(job, analyzed, mode)
}

func (e *Engine) explainAnalyzed(job *exec.Job, analyzed plan.Node, mode string) (string, error) {
	optimized, err := e.optimize(job, analyzed)
	if err != nil {
		return "", err
	}
	if mode == "ANALYZE" {
		return e.runner.ExplainAnalyze(job, optimized)
	}
	steps, err := e.runner.Explain(job, optimized)
	if mode == "EXTENDED" {
		steps = "== Analyzed Logical Plan ==\n" + plan.Format(analyzed) +
			"\n== Optimized Logical Plan ==\n" + plan.Format(optimized) +
			"\n== Physical Plan ==\n" + steps
	}
	return steps, err
}

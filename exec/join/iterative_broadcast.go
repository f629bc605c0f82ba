package join

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/memory"
)

// An iterative broadcast cuts the build side into chunks that fit in memory, and broadcasts one after another. The
// probe side is read once for each chunk: with 3 GB to build and room for 1 GB, three times. As in a plain broadcast,
// it never moves and hot keys cost nothing. That wins when the build side is a few times too large, and the probe side
// is cheap to read again and too large or too skewed to shuffle. An outer join remembers a bit for each probe row
// across passes.

// Iterate returns the pipelines of the join. The probe side must give the same rows in the same order in every pass.
func (s Spec) Iterate(
	job *exec.Job, scope *memory.Scope, build BuildSide, passes int, probing exec.Source,
) (pipelines []exec.Pipeline) {
	var seen []marks
	if passes > 1 && s.Sides[other(build.Side)].Keep != KeepNone {
		seen = slices.Repeat([]marks{{scope: scope}}, len(probing.Morsels()))
	}
	chunkScope := scope.Child("the join's hash table")
	for i := range passes {
		t := &table{side: build.Side}
		regions, rows := build.chunk(i, passes)
		pipelines = append(pipelines, exec.Pipeline{
			Source:       &pass{Source: probing, spec: &s, table: t, seen: seen, isLast: i == passes-1},
			AfterEarlier: i > 0,
			Prepare: func() error {
				chunkScope.Reset()
				return s.load(job, chunkScope, t, build.Store, regions)
			},
		})
		pipelines = append(pipelines, s.leftovers(build, t, i, rows)...)
	}
	return pipelines
}

// pass is a source joined with one chunk.
type pass struct {
	exec.Source
	spec  *Spec
	table *table
	// seen holds the marks of each morsel, if any are needed.
	seen   []marks
	isLast bool
}

func (p *pass) Open(w *exec.Worker) (exec.Reader, error) {
	prober, err := p.spec.newProber(p.spec.newOutput(w), other(p.table.side))
	if err != nil {
		return nil, err
	}
	reader, err := p.Source.Open(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		prober.begin(out)
		var seen *marks
		if p.seen != nil {
			seen = &p.seen[morsel]
		}
		return reader.Read(morsel, prober.inOrder(p.table, seen, true, p.isLast))
	}), err
}

package scalar

import (
	"cmp"
	"errors"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
)

// pacer chooses how many rows of a batch are evaluated at a time.
//
// No type tells how large repeat(s, n) or sequence(1, n) will be. So the pacer tries the whole batch, and the kernels
// claim room as they go. If the room runs out, it tries a quarter of the rows, and so on down to one. It keeps to the
// number that worked, and doubles it whenever half of the room stayed free. Each morsel starts afresh, so that its
// batches are the same whichever worker takes it.
type pacer struct {
	room     memory.Room
	position *function.Position
	// startsSlowly is for a user's function, which makes all of its values before it is known how large they are.
	startsSlowly bool

	// rows is the most to try, or 0 before the first batch of morsel.
	rows, morsel int
	cutter       vector.Cutter
	// holders are the calls that have made over manyBytes.
	holders []*kernelCall
}

const manyBytes = 32 << 10

// trim has the calls drop their buffers if those have come to far more than the room, as when each batch takes another
// branch of a CASE.
func (p *pacer) trim() {
	held := 0
	for _, call := range p.holders {
		held += call.out.Claim.Bytes()
	}
	if held > 2*p.room.Limit {
		for _, call := range p.holders {
			call.release()
		}
		p.holders = p.holders[:0]
	}
}

const slowStart = 16

func (env Env) newCompiler(input []expr.Column, position *function.Position) compiler {
	p := &pacer{room: memory.Room{Limit: cmp.Or(env.Room, vector.BatchBytes), Scope: env.Memory}, position: position}
	return compiler{env: env, input: &columnList{columns: input}, position: position, pacer: p}
}

// next has evaluate work on as many rows as there is room for, beginning at from, and returns those rows.
func (p *pacer) next(batch *vector.Batch, from int, evaluate func(*vector.Batch) error) (*vector.Batch, error) {
	if p.rows == 0 || p.morsel != p.position.Morsel {
		p.rows, p.morsel = vector.MaxRows, p.position.Morsel
		if p.startsSlowly {
			p.rows = slowStart
		}
	}
	for {
		n := min(p.rows, batch.Len-from)
		piece := p.cutter.Piece(batch, from, from+n)
		p.trim()
		p.room.Begin(n > 1)
		err := evaluate(piece)
		switch used := p.room.Used(); {
		case errors.Is(err, memory.ErrNoRoom):
			p.room.Undo()
			p.rows = max(n/4, 1)
			continue
		case used > p.room.Limit:
			p.rows = max(n*p.room.Limit/used, 1)
		case n == p.rows && used < p.room.Limit/2:
			p.rows *= 2
		}
		return piece, err
	}
}

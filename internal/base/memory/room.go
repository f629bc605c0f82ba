package memory

import "errors"

// Room bounds the values that one worker computes from a batch, whose size shows only as they are made.
//
// The worker makes an attempt on some rows, in which each buffer claims its bytes before it grows. Past the limit the
// attempt fails with [ErrNoRoom], and is made again on fewer rows. An attempt that cannot be cut, such as that on one
// row, may take what the budget has left. The values lie in Go's heap, and the most that they took stays reserved,
// since their buffers are kept for the next batch.
type Room struct {
	// Limit is the bytes that an attempt on several rows may claim.
	Limit int
	// Scope counts the bytes against the budget, unless it is nil.
	Scope *Scope

	attempt        int
	canCut         bool
	used, reserved int
	undo           []func()
}

// Shortage is an error that is not the fault of any row, so that no try_ function may turn it into a null.
type Shortage struct{ error }

func (s *Shortage) Unwrap() error { return s.error }

// ErrNoRoom ends an attempt that is to be made again on fewer rows.
var ErrNoRoom error = &Shortage{errors.New("the values of a batch are too large")}

// IsShortage reports whether a claim gave the error.
func IsShortage(err error) bool {
	_, ok := err.(*Shortage) //nolint:errorlint // kernels do not wrap it, and a dirty column has many errors to test
	return ok
}

// reserveStep is how finely a room is counted. So the first bytes are free, and the pool's lock is seldom taken.
const reserveStep = 64 << 10

// Begin starts an attempt.
func (r *Room) Begin(canCut bool) {
	r.attempt++
	r.canCut, r.used, r.undo = canCut, 0, r.undo[:0]
}

// Used returns the bytes that the attempt has claimed.
func (r *Room) Used() int { return r.used }

// Attempt returns a number that only this attempt has.
func (r *Room) Attempt() int { return r.attempt }

// CanCut reports whether the attempt may be made again on fewer rows.
func (r *Room) CanCut() bool { return r.canCut }

// Undo takes back the effects of a failed attempt.
func (r *Room) Undo() {
	for i := len(r.undo) - 1; i >= 0; i-- {
		r.undo[i]()
	}
}

// Claim is one buffer's part of a room. The zero Claim has no room, and grants everything.
type Claim struct {
	room           *Room
	attempt, bytes int
}

// NewClaim returns an empty part of the room.
func (r *Room) NewClaim() Claim { return Claim{room: r} }

// Bytes returns what was claimed in the last attempt that used the buffer.
func (c *Claim) Bytes() int { return c.bytes }

// Raise says that the buffer is to hold so many bytes in all.
func (c *Claim) Raise(bytes int) error {
	r := c.room
	if r == nil {
		return nil
	}
	if c.attempt != r.attempt {
		c.attempt, c.bytes = r.attempt, 0
	}
	if bytes <= c.bytes {
		return nil
	}
	r.used += bytes - c.bytes
	c.bytes = bytes
	if r.used > r.Limit && r.canCut {
		return ErrNoRoom
	}
	if more := (r.used - r.reserved) / reserveStep * reserveStep; more > 0 {
		return r.reserve(more)
	}
	return nil
}

func (r *Room) reserve(bytes int) error {
	err := r.Scope.Reserve(int64(bytes))
	switch {
	case err == nil:
		r.reserved += bytes
		return nil
	case r.canCut:
		return ErrNoRoom
	}
	return &Shortage{err}
}

// OnUndo has undo called if the attempt is to be made again, as a kernel needs that keeps state from row to row.
func (c *Claim) OnUndo(undo func()) {
	if c.room != nil && c.room.canCut {
		c.room.undo = append(c.room.undo, undo)
	}
}

// Commit keeps the attempt from being made again, once it has had an effect that cannot be taken back.
func (c *Claim) Commit() {
	if c.room != nil {
		c.room.canCut = false
	}
}

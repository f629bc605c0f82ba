package regex

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Matcher finds the matches of one pattern in a text, from left to right.
type Matcher struct {
	program       []step
	groups        int
	names         map[string]int
	hasReferences bool
	firstBytes    [256]bool
	mayBeEmpty    bool

	text string
	// from is where the next search starts, and previousEnd where the last match ended.
	from, previousEnd int
	// slots begin with the start and the end of each group.
	slots []int
	stack []frame
	// failed has a bit for each step and position, once the search has been found to be slow.
	failed   []uint64
	retreats int
}

// frame is a point to backtrack to: a step to try at the positions from position down to floor, or else a slot's
// earlier value.
type frame struct{ step, position, floor int }

const (
	restoreSlot = -1
	anywhere    = -1

	patience    = 1 << 12
	maxRetreats = 1 << 27
	maxFrames   = 1 << 24
	maxMemory   = 1 << 28 // bits
)

// ErrTooSlow is the error of a search that was given up.
var ErrTooSlow = errors.New("matching it takes too many steps")

// Groups returns the number of capturing groups.
func (m *Matcher) Groups() int { return m.groups }

// Named returns the number of the group with a name, or 0.
func (m *Matcher) Named(name string) int { return m.names[name] }

// Reset starts on a text, at a byte offset.
func (m *Matcher) Reset(text string, from int) {
	m.text, m.from, m.previousEnd, m.retreats = text, from, from, 0
}

// Err returns why the searches since Reset stopped early, if they did.
func (m *Matcher) Err() error { return either(m.retreats > maxRetreats, ErrTooSlow, nil) }

// Span returns the byte offsets of the last match.
func (m *Matcher) Span() (start, end int) { return m.slots[0], m.slots[1] }

// Group returns what a group of the last match captured, which is empty if it took no part. Group 0 is the match.
func (m *Matcher) Group(number int) string {
	if m.slots[2*number] < 0 {
		return ""
	}
	return m.text[m.slots[2*number]:m.slots[2*number+1]]
}

// Find moves to the next match, and reports whether there is one.
func (m *Matcher) Find() bool {
	for i := range m.slots[:2*m.groups+2] {
		m.slots[i] = -1
	}
	m.stack, m.failed = m.stack[:0], m.failed[:0]
	slowFrom := m.retreats + patience + len(m.program)*(len(m.text)+1)/64
	for start := m.candidate(m.from); start <= len(m.text) && m.Err() == nil; start = m.candidate(m.afterFailure(start)) {
		if end := m.run(0, start, anywhere, slowFrom); end >= 0 && m.Err() == nil {
			m.slots[0], m.slots[1] = start, end
			m.previousEnd, m.from = end, either(end > start, end, m.after(end))
			return true
		}
	}
	m.from = len(m.text) + 1
	return false
}

func (m *Matcher) after(position int) int {
	_, width := utf8.DecodeRuneInString(m.text[position:])
	return position + max(width, 1)
}

func (m *Matcher) before(position int) int {
	if m.text[position-1] < utf8.RuneSelf {
		return position - 1
	}
	_, width := utf8.DecodeLastRuneInString(m.text[:position])
	return position - width
}

// candidate returns the first position from start on at which a match could begin.
func (m *Matcher) candidate(start int) int {
	if m.mayBeEmpty {
		return start
	}
	for ; start < len(m.text); start++ {
		if m.firstBytes[m.text[start]] {
			return start
		}
	}
	return len(m.text) + 1
}

// afterFailure returns the next position worth trying. If the pattern begins with a run, all its ends have been tried.
func (m *Matcher) afterFailure(start int) int {
	first := 0
	for m.program[first].op == opSave {
		first++
	}
	switch s := &m.program[first]; {
	case s.op == opAnchor && s.anchor == textStart:
		start = len(m.text)
	case s.op == opRun && s.most == unbounded && !m.hasReferences:
		start, _ = s.set.skip(m.text, start, unbounded)
	}
	return m.after(start)
}

// skip passes over at most so many members, and counts them.
func (s *set) skip(text string, position, most int) (end, count int) {
	for ; count < most && position < len(text); count++ {
		if c := text[position]; c < utf8.RuneSelf {
			if !s.ascii[c] {
				break
			}
			position++
		} else if r, width := utf8.DecodeRuneInString(text[position:]); s.class(r) {
			position += width
		} else {
			break
		}
	}
	return position, count
}

func (m *Matcher) save(slot, value int) {
	m.stack = append(m.stack, frame{restoreSlot, m.slots[slot], slot})
	m.slots[slot] = value
}

// hasFailed reports whether a state was reached before in this search, and notes it for the next time.
func (m *Matcher) hasFailed(step, position int) bool {
	if len(m.failed) == 0 {
		bits := len(m.program) * (len(m.text) + 1)
		if m.hasReferences || bits > maxMemory {
			return false
		}
		m.failed = append(m.failed, make([]uint64, bits/64+1)...)
	}
	bit := step*(len(m.text)+1) + position
	seen := m.failed[bit/64]>>(bit%64)&1 != 0
	m.failed[bit/64] |= 1 << (bit % 64)
	return seen
}

// run returns where the steps from next on end, or -1. If they match, their backtracking points stay on the stack.
func (m *Matcher) run(next, position, wantedEnd, slowFrom int) int {
	for base := len(m.stack); ; {
		s, ok := &m.program[next], true
		next++
		switch s.op {
		case opMatch:
			if wantedEnd == anywhere || position == wantedEnd {
				return position
			}
			ok = false
		case opText:
			ok = strings.HasPrefix(m.text[position:], s.text)
			position += len(s.text)
		case opRun:
			floor, count := s.set.skip(m.text, position, s.least)
			ok = count == s.least
			position = floor
			if ok && s.most > s.least {
				if ok = m.retreats < slowFrom || !m.hasFailed(next-1, floor); !ok {
					break
				}
				if position, _ = s.set.skip(m.text, floor, s.most-s.least); position > floor {
					m.stack = append(m.stack, frame{next, m.before(position), floor})
				}
			}
		case opBranch:
			if len(m.stack) > maxFrames {
				m.retreats, ok = maxRetreats, false // give up, before the stack takes all memory
			} else if ok = m.retreats < slowFrom || !m.hasFailed(next-1, position); ok {
				m.stack = append(m.stack, frame{either(s.lazy, next, s.target), position, position})
				next = either(s.lazy, s.target, next)
			}
		case opJump:
			next = s.target
		case opSave:
			m.save(s.slot, position)
		case opLeaveIfEmpty:
			next = either(m.slots[s.slot] == position, s.target, next)
		case opClose:
			m.save(2*s.number, m.slots[s.slot])
			m.save(2*s.number+1, position)
		case opAnchor:
			ok = m.isAt(s.anchor, s.flags, position)
		case opReference:
			position, ok = m.repeatGroup(s.node, position)
		default:
			position, ok = m.runApart(s, next, position)
			next = s.target
		}
		if !ok {
			if next, position, ok = m.retreat(base); !ok {
				return -1
			}
		}
	}
}

// retreat backtracks to the latest point on the stack above base.
func (m *Matcher) retreat(base int) (next, position int, ok bool) {
	for m.retreats++; len(m.stack) > base && m.retreats <= maxRetreats; {
		top := &m.stack[len(m.stack)-1]
		next, position = top.step, top.position
		if next != restoreSlot && position > top.floor {
			top.position = m.before(position)
			return next, position, true
		}
		m.stack = m.stack[:len(m.stack)-1]
		if next != restoreSlot {
			return next, position, true
		}
		m.slots[top.floor] = position
	}
	return 0, 0, false
}

// runApart runs an atomic group or a lookaround. Neither is gone back into, but what it captured can be undone.
func (m *Matcher) runApart(s *step, first, position int) (next int, ok bool) {
	const never = maxRetreats + 2
	base := len(m.stack)
	end := m.run(first, position, either(s.behind, position, anywhere), never)
	for start, length := position, 0; s.behind && end < 0 && start > 0 && length < s.most; length++ {
		start = m.before(start)
		end = m.run(first, start, position, never)
	}
	kept := m.stack[:base]
	for _, f := range m.stack[base:] {
		if f.step == restoreSlot {
			kept = append(kept, f)
		}
	}
	m.stack = kept
	return either(s.op == opAtomic, end, position), end >= 0 != s.negated
}

func (m *Matcher) repeatGroup(reference *node, position int) (next int, ok bool) {
	if reference.number > m.groups || m.slots[2*reference.number] < 0 {
		return 0, false
	}
	captured := m.Group(reference.number)
	ahead := m.text[position:min(position+len(captured), len(m.text))]
	ok = ahead == captured || reference.flags&ignoreCase != 0 && strings.EqualFold(ahead, captured)
	return position + len(ahead), ok
}

type anchor uint8

const (
	textStart anchor = iota
	textEnd
	lineStart
	lineEnd
	lastLineEnd
	boundary
	noBoundary
	previousEnd
)

func (m *Matcher) isAt(a anchor, f flags, position int) bool {
	behind, ahead := m.text[:position], m.text[position:]
	last, _ := utf8.DecodeLastRuneInString(behind)
	next, width := utf8.DecodeRuneInString(ahead)
	insideCRLF := f&unixLines == 0 && last == '\r' && next == '\n'
	switch a {
	case textStart:
		return behind == ""
	case textEnd:
		return ahead == ""
	case lineStart:
		return ahead != "" && (behind == "" || f.endsLine(last) && !insideCRLF)
	case lineEnd:
		return ahead == "" || f.endsLine(next) && !insideCRLF
	case lastLineEnd:
		return ahead == "" || len(ahead) == width && f.endsLine(next) && !insideCRLF || ahead == "\r\n" && f&unixLines == 0
	case previousEnd:
		return position == m.previousEnd
	}
	return isInWord(last) != isInWord(next) == (a == boundary)
}

func isInWord(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '_' || isAlphanumeric(r)
	}
	return unicode.In(r, unicode.L, unicode.Nd, unicode.Mn)
}

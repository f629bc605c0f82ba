// Package regex matches regular expressions as Java does, and so as Spark does.
//
// Package regexp has no lookaround, back references or possessive repeats, treats empty matches and the ends of lines
// differently, and allocates for each match. This one backtracks. Once a search has taken many steps it remembers the
// states that failed, which keeps its time polynomial unless it has back references or the trouble is inside a
// lookaround; past a fixed number of steps it gives up with an error.
package regex

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

type opcode uint8

const (
	opMatch opcode = iota
	// opText takes a literal text.
	opText
	// opRun takes as many characters of a set as it may, and gives them back one by one.
	opRun
	// opBranch goes on, and tries the target if that fails. A lazy one does so in the other order.
	opBranch
	opJump
	// opSave notes the position in a slot.
	opSave
	// opLeaveIfEmpty goes to the target if the position is that in a slot, which ends a loop whose body took nothing.
	opLeaveIfEmpty
	// opClose makes a group of the text since the position in a slot.
	opClose
	opAnchor
	opReference
	// opAtomic and opLook run the steps that follow up to an opMatch on their own, and go on at the target.
	opAtomic
	opLook
)

type step struct {
	op           opcode
	target, slot int
	set          *set
	*node
}

// set is a class with its answers for ASCII at hand.
type set struct {
	ascii [utf8.RuneSelf]bool
	class predicate
}

const maxSteps = 100_000

type compiler struct {
	program []step
	slots   int
	sets    map[*node]*set
}

// Compile returns a matcher of the pattern, for one goroutine.
func Compile(pattern string) (*Matcher, error) {
	if len(pattern) > 10*maxSteps {
		return nil, fmt.Errorf("it is longer than %d bytes", 10*maxSteps)
	}
	p := parser{rest: unquote(pattern), names: map[string]int{}}
	root := p.choice()
	if p.rest != "" {
		p.fail("a ) closes nothing")
	}
	if p.err != nil {
		return nil, p.err
	}
	c := compiler{slots: 2 * (p.groups + 1), sets: map[*node]*set{}}
	c.compile(root)
	if c.add(step{op: opMatch}) >= maxSteps {
		return nil, errors.New("it is too large once its repetitions are spelled out")
	}
	m := &Matcher{
		program: c.program, groups: p.groups, names: p.names, hasReferences: p.hasReferences, slots: make([]int, c.slots),
	}
	m.mayBeEmpty = m.markFirstBytes(root)
	return m, nil
}

func (c *compiler) add(s step) int {
	c.program = append(c.program, s)
	return len(c.program) - 1
}

// land points the steps at the next one to be added.
func (c *compiler) land(steps ...int) {
	for _, s := range steps {
		c.program[s].target = len(c.program)
	}
}

func (c *compiler) newSlot() int {
	c.slots++
	return c.slots - 1
}

var once = &node{least: 1, most: 1}

func (c *compiler) compile(n *node) {
	if len(c.program) > maxSteps {
		return
	}
	switch n.kind {
	case sequenceNode:
		for _, part := range n.parts {
			c.compile(part)
		}
	case choiceNode:
		c.choice(n)
	case literalNode:
		c.add(step{op: opText, node: n})
	case classNode:
		c.add(step{op: opRun, set: c.setOf(n), node: once})
	case groupNode:
		slot := c.newSlot()
		c.add(step{op: opSave, slot: slot})
		c.compile(n.parts[0])
		c.add(step{op: opClose, slot: slot, node: n})
	case repeatNode:
		c.repeat(n)
	case atomicNode, lookNode:
		if n.behind {
			n.most = longest(n.parts[0])
		}
		start := c.add(step{op: either(n.kind == lookNode, opLook, opAtomic), node: n})
		c.compile(n.parts[0])
		c.add(step{op: opMatch})
		c.land(start)
	case anchorNode:
		c.add(step{op: opAnchor, node: n})
	case referenceNode:
		c.add(step{op: opReference, node: n})
	}
}

func (c *compiler) setOf(n *node) *set {
	if c.sets[n] == nil {
		s := &set{class: n.class}
		if n.kind == literalNode {
			s.class = among(n.text)
		}
		for r := range s.ascii {
			s.ascii[r] = s.class(rune(r))
		}
		c.sets[n] = s
	}
	return c.sets[n]
}

func (c *compiler) choice(n *node) {
	var exits []int
	for _, part := range n.parts[:len(n.parts)-1] {
		branch := c.add(step{op: opBranch, node: once})
		c.compile(part)
		exits = append(exits, c.add(step{op: opJump}))
		c.land(branch)
	}
	c.compile(n.parts[len(n.parts)-1])
	c.land(exits...)
}

func (c *compiler) repeat(n *node) {
	body := n.parts[0]
	if !n.lazy && (body.kind == classNode || body.kind == literalNode) {
		c.add(step{op: opRun, set: c.setOf(body), node: n})
		return
	}
	for i := 0; i < n.least && len(c.program) <= maxSteps; i++ {
		before := len(c.program)
		c.compile(body)
		if len(c.program) == before {
			return
		}
	}
	var exits []int
	slot := c.newSlot()
	for i := n.least; i < n.most && len(c.program) <= maxSteps; i++ {
		branch := c.add(step{op: opBranch, node: n})
		exits = append(exits, branch)
		if body.kind == classNode || body.kind == literalNode {
			c.compile(body)
		} else {
			c.add(step{op: opSave, slot: slot})
			c.compile(body)
			exits = append(exits, c.add(step{op: opLeaveIfEmpty, slot: slot}))
		}
		if n.most == unbounded {
			c.add(step{op: opJump, target: branch})
			break
		}
	}
	c.land(exits...)
}

// longest returns the most characters that a node can match.
func longest(n *node) (length int) {
	switch n.kind {
	case literalNode:
		return utf8.RuneCountInString(n.text)
	case classNode:
		return 1
	case referenceNode:
		return unbounded
	case lookNode:
		return 0
	}
	for _, part := range n.parts {
		own := longest(part)
		length = either(n.kind == choiceNode, max(length, own), length+own)
	}
	return min(either(n.kind == repeatNode, length*n.most, length), unbounded)
}

// markFirstBytes notes the bytes with which a node's matches can begin, and reports whether one can be empty.
func (m *Matcher) markFirstBytes(n *node) (mayBeEmpty bool) {
	switch n.kind {
	case literalNode:
		m.firstBytes[n.text[0]] = true
		return false
	case classNode, referenceNode:
		for b := range m.firstBytes {
			m.firstBytes[b] = m.firstBytes[b] || n.kind == referenceNode || b >= utf8.RuneSelf || n.class(rune(b))
		}
		return n.kind == referenceNode
	case anchorNode, lookNode:
		return true
	case choiceNode:
		for _, part := range n.parts {
			mayBeEmpty = m.markFirstBytes(part) || mayBeEmpty
		}
		return mayBeEmpty
	}
	takesSome := slices.ContainsFunc(n.parts, func(part *node) bool { return !m.markFirstBytes(part) })
	return !takesSome || n.kind == repeatNode && n.least == 0
}

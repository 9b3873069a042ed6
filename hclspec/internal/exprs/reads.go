package exprs

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// A scope is the body of a loop, or the steps after a splat.
type scope struct {
	// names are a loop's variables.
	names [2]string
	// untyped is set if its elements come from a state without schemas.
	untyped bool
}

// A read is one thing that a value depends on.
type read struct {
	kind readKind
	// ref is set for a free reference.
	ref hcl.Traversal
	// depth is, for an element, how many scopes its own is within.
	depth   int
	untyped bool
}

type readKind int

const (
	fixed readKind = iota
	varying
	// element is a loop's variable or a splat's item.
	element
	// unrepeatable is a call that has to be made each time.
	unrepeatable
)

// needs sums up the reads of a node.
type needs struct {
	// inputs are the references that vary.
	inputs []hcl.Traversal
	// unshared is set if the value depends on more than its references: on an
	// element of a loop around it, or on an unrepeatable call.
	unshared   bool
	readsFixed bool
	untyped    bool
}

func (e *evaluation) needsOf(reads []read) (n needs) {
	if e.Memo == nil && e.Untyped == nil {
		return n
	}
	for _, r := range reads {
		n.untyped = n.untyped || r.untyped
		switch r.kind {
		case fixed:
			n.readsFixed = true
		case varying:
			n.inputs = append(n.inputs, r.ref)
		case element:
			n.unshared = n.unshared || r.depth < len(e.scopes)
		case unrepeatable:
			n.unshared = true
		}
	}
	return n
}

func (e *evaluation) within(s scope, copyBody func()) {
	e.scopes = append(e.scopes, s)
	copyBody()
	e.scopes = e.scopes[:len(e.scopes)-1]
}

func (e *evaluation) noteReference(ref hcl.Traversal) {
	for depth, s := range slices.Backward(e.scopes) {
		if slices.Contains(s.names[:], ref.RootName()) {
			e.noteElement(depth)
			return
		}
	}
	r := read{kind: varying, ref: ref, untyped: e.Untyped != nil && e.Untyped(ref)}
	if e.Varies != nil && !e.Varies(ref) {
		r.kind = fixed
	}
	e.reads = append(e.reads, r)
}

func (e *evaluation) noteSplatItem() {
	if len(e.scopes) == 0 {
		e.reads = append(e.reads, read{kind: unrepeatable}) // The steps are evaluated without their splat.
		return
	}
	e.noteElement(len(e.scopes) - 1)
}

func (e *evaluation) noteElement(depth int) {
	e.reads = append(e.reads, read{kind: element, depth: depth, untyped: e.scopes[depth].untyped})
}

func (e *evaluation) noteCall(name string) {
	if IsImpure(name) || ReadsFiles(name) && !e.ShareFiles {
		e.reads = append(e.reads, read{kind: unrepeatable})
	}
}

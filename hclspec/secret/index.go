package secret

import (
	"bytes"
	"encoding/binary"
)

// placement says where a pattern counts as a match.
type placement uint8

const (
	nowhere placement = iota
	wholeWord
	anywhere
)

const filterBits = 20

// index finds patterns. It is a radix tree, which takes new patterns at any
// time, behind a filter that spares most positions the walk.
type index struct {
	root node
	// filter has a bit for the hash of each pattern's first four bytes.
	filter [1 << filterBits / 64]uint64
	// shortStart marks the first bytes of patterns too short for the filter.
	shortStart [256]bool
}

type node struct {
	label string
	// ends says whether a pattern ends with this label.
	ends placement
	// firsts holds the first byte of each child's label.
	firsts   []byte
	children []*node
}

func hashStart(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 0x9e3779b1 >> (32 - filterBits)
}

func (x *index) insert(pattern string, where placement) {
	if len(pattern) < 4 {
		x.shortStart[pattern[0]] = true
	} else {
		h := hashStart([]byte(pattern[:4]))
		x.filter[h/64] |= 1 << (h % 64)
	}
	n := &x.root
	for pattern != "" {
		n = n.descend(pattern)
		pattern = pattern[len(n.label):]
	}
	n.ends = max(n.ends, where)
}

// descend returns a child whose label is a prefix of rest, making one if need be.
func (n *node) descend(rest string) *node {
	i := bytes.IndexByte(n.firsts, rest[0])
	if i < 0 {
		leaf := &node{label: rest}
		n.firsts, n.children = append(n.firsts, rest[0]), append(n.children, leaf)
		return leaf
	}
	child := n.children[i]
	shared := 0
	for shared < min(len(rest), len(child.label)) && rest[shared] == child.label[shared] {
		shared++
	}
	if shared < len(child.label) {
		n.children[i] = &node{label: rest[:shared], firsts: []byte{child.label[shared]}, children: []*node{child}}
		child.label = child.label[shared:]
	}
	return n.children[i]
}

// candidate returns the first position from i on where a pattern may begin.
func (x *index) candidate(text []byte, i int) int {
	for ; i+4 <= len(text); i++ {
		if h := hashStart(text[i : i+4]); x.filter[h/64]&(1<<(h%64)) != 0 || x.shortStart[text[i]] {
			break
		}
	}
	return i
}

// match returns the length of the longest pattern that text begins with, and
// whether more text could change that. Before is the byte in front of text.
func (x *index) match(before byte, text []byte) (length int, open bool) {
	n, depth := &x.root, 0
	for depth < len(text) {
		i := bytes.IndexByte(n.firsts, text[depth])
		if i < 0 {
			return length, false
		}
		n = n.children[i]
		rest := text[depth:]
		if len(rest) < len(n.label) {
			return length, string(rest) == n.label[:len(rest)]
		}
		if string(rest[:len(n.label)]) != n.label {
			return length, false
		}
		depth += len(n.label)
		if n.ends == anywhere || n.ends == wholeWord && standsAlone(before, text, depth) {
			length = depth
		}
	}
	return length, len(n.children) > 0 || n.ends == wholeWord
}

// standsAlone reports whether text[:length] is not part of a longer word.
func standsAlone(before byte, text []byte, length int) bool {
	if inWord(before) && inWord(text[0]) {
		return false
	}
	return length == len(text) || !inWord(text[length-1]) || !inWord(text[length])
}

func inWord(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

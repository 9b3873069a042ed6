package unix

import (
	"fmt"
	"strconv"
	"strings"

	"tfprov/runner/internal/shell"
)

// look is one call of tp_look. Its items are sorted as ls sorts their paths.
type look []*item

// command returns the call, given a shell word for each item's path.
func (l look) command(keepLinks bool, word func(*item) string) string {
	var sizes, words strings.Builder
	for _, it := range l {
		size := "-"
		if it.isFile() {
			size = strconv.FormatInt(it.Size, 10)
		}
		sizes.WriteString(size + " ")
		words.WriteString(" " + word(it))
	}
	return fmt.Sprintf("tp_look '%s' %s%s\n", flag(keepLinks), shell.Quote(sizes.String()), words.String())
}

// readLooks takes in the answers to the looks, in order. Those at the end may have none.
func readLooks(r *reply, looks []look) {
	var files, hashed []*item
	for _, p := range r.parts {
		switch p.word(0) {
		case "kinds":
			if len(looks) == 0 || len(p.data) != len(looks[0]) {
				return
			}
			files, hashed = looks[0].readKinds(p.data), nil
			looks = looks[1:]
		case "files":
			readListings(files, p.data)
		case "hashed":
			hashed = chosen(files, p.data)
		case "hashes":
			readHashes(hashed, p.data)
		}
	}
}

// readKinds returns the items in whose place the host has a file.
func (l look) readKinds(letters []byte) (files []*item) {
	for i, it := range l {
		it.found = presence(letters[i])
		if it.found.isFile() {
			files = append(files, it)
		}
	}
	return files
}

func readListings(files []*item, text []byte) {
	lines := listingLine.FindAllString(string(text), -1)
	if len(lines) != len(files) {
		return
	}
	for i, it := range files {
		it.old = parseListing(lines[i])
	}
}

// chosen returns the files whose letter is "y".
func chosen(files []*item, letters []byte) (some []*item) {
	if len(letters) != len(files) {
		return nil
	}
	for i, it := range files {
		if letters[i] == 'y' {
			some = append(some, it)
		}
	}
	return some
}

func readHashes(files []*item, text []byte) {
	hashes := parseHashes(text)
	if len(hashes) != len(files) {
		return
	}
	for i, it := range files {
		it.oldHash = hashes[i]
	}
}

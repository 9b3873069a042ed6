package unix

import (
	"cmp"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/shell"
)

// attributes are the mode, owner and group that a step asks for.
type attributes struct {
	file *plan.File
	// user and group are the IDs of its owner and group, or empty if the host does not know them.
	user, group string
}

// query returns the survey's commands that look the names up.
func (a *attributes) query() string {
	var b strings.Builder
	if a.file.Owner != "" {
		b.WriteString("tp_user_id " + shell.Quote(a.file.Owner) + "\n")
	}
	if a.file.Group != "" {
		b.WriteString("tp_group_id " + shell.Quote(a.file.Group) + "\n")
	}
	return b.String()
}

// read takes in the answers. As for chown, a number needs no account.
func (a *attributes) read(r *reply) {
	a.user = cmp.Or(numericID(string(r.get("user").data)), numericID(a.file.Owner))
	a.group = cmp.Or(numericID(string(r.get("group").data)), numericID(a.file.Group))
}

// namesNobody reports whether the host knows no such owner or group.
func (a *attributes) namesNobody() bool {
	return a.file.Owner != "" && a.user == "" || a.file.Group != "" && a.group == ""
}

func numericID(text string) string {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	if err != nil {
		return ""
	}
	return strconv.FormatUint(id, 10)
}

func (a *attributes) mode(it *item) (mode fs.FileMode, given bool) {
	switch {
	case !it.isFile():
		return 0, false
	case a.file.Mode != nil:
		return *a.file.Mode, true
	default:
		return it.Mode, a.file.PreserveMode
	}
}

// adjustment is what must be set on a path that exists. Its zero value sets nothing.
type adjustment struct {
	mode         fs.FileMode
	setsMode     bool
	owner, group string
}

// lacking returns those attributes that the host's file or link does not have.
func (a *attributes) lacking(it *item) adjustment {
	var lacks adjustment
	known := it.old.isKnown()
	if mode, given := a.mode(it); given && (!known || mode != it.old.mode) {
		lacks.mode, lacks.setsMode = mode, true
	}
	if !known || a.user != it.old.user {
		lacks.owner = a.file.Owner
	}
	if !known || a.group != it.old.group {
		lacks.group = a.file.Group
	}
	return lacks
}

func (a adjustment) setsOwner() bool { return a.owner != "" || a.group != "" }

// describe says how old would change, as in "mode 0644 -> 0600".
func (a adjustment) describe(old listing) string {
	oldMode := "?"
	if old.isKnown() {
		oldMode = fmt.Sprintf("%04o", uint32(old.mode))
	}
	var parts []string
	if a.setsMode {
		parts = append(parts, fmt.Sprintf("mode %s -> %04o", oldMode, uint32(a.mode)))
	}
	if a.owner != "" {
		parts = append(parts, "owner "+cmp.Or(old.user, "?")+" -> "+a.owner)
	}
	if a.group != "" {
		parts = append(parts, "group "+cmp.Or(old.group, "?")+" -> "+a.group)
	}
	return strings.Join(parts, ", ")
}

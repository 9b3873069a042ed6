package unix

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"tfprov/runner/internal/shell"
	"tfprov/runner/internal/transport"
)

// purge removes what the survey found surplus.
func (d *delivery) purge(ctx context.Context) error {
	for some := range slices.Chunk(d.survey.surplus, batchItems) {
		groups := byDirectory(some)
		job, said := d.newJob(purgeProgram + d.survey.inventory.removal(groups))
		err := d.attempt(ctx, job, said)
		if err != nil && said.complete {
			groups = entered(groups, &said.reply)
		}
		d.transfer.Changes = append(d.transfer.Changes, slices.Concat(groups...)...)
		if err != nil {
			return fmt.Errorf("the files have arrived, but purge has failed in %s: %w", d.lastEntered(groups), err)
		}
	}
	return nil
}

// lastEntered names the directory of the last of the groups, to which the host's complaint is relative.
func (d *delivery) lastEntered(groups [][]transport.Change) string {
	if len(groups) == 0 {
		return d.transfer.Root
	}
	return path.Join(d.transfer.Root, path.Dir(groups[len(groups)-1][0].Path))
}

// byDirectory splits changes into runs that have one parent.
func byDirectory(changes []transport.Change) (groups [][]transport.Change) {
	for i, change := range changes {
		if i == 0 || path.Dir(change.Path) != path.Dir(changes[i-1].Path) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], change)
	}
	return groups
}

// removal returns the code that removes each group from its directory.
func (v *inventory) removal(groups [][]transport.Change) string {
	var b strings.Builder
	for i, group := range groups {
		var remove commands
		for _, change := range group {
			command := "rm -f"
			if change.Dir {
				command = "rmdir"
			}
			remove.add(command, shell.Quote("./"+path.Base(change.Path)))
		}
		dir := path.Dir(group[0].Path)
		spellings := shell.Words(path.Join(v.real, v.onHost[dir]), path.Join(v.real, dir))
		fmt.Fprintf(&b, "if tp_enter %s %d; then\n%sfi\n", spellings, i, remove.String())
	}
	return b.String()
}

// entered returns the groups that a job got as far as.
func entered(groups [][]transport.Change, r *reply) (some [][]transport.Change) {
	for _, p := range r.parts {
		if i := number(p.word(1)); p.word(0) == "entered" && i < len(groups) {
			some = append(some, groups[i])
		}
	}
	return some
}

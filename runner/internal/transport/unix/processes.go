package unix

import (
	"strconv"
	"strings"
)

// process is a row of the host's process table. Without /proc, session and
// born are not known.
type process struct {
	pid, parent, group, session int
	born                        string
	zombie                      bool
	// These are known only from /proc. Foreground is the group that has the terminal.
	name                 string
	asleep               bool
	terminal, foreground int
}

func parseProcesses(r *reply) []process {
	var table []process
	for line := range strings.Lines(string(r.get("proc").data)) {
		if p, ok := parseStat(line); ok {
			table = append(table, p)
		}
	}
	for line := range strings.Lines(string(r.get("ps").data)) {
		if f := strings.Fields(line); len(f) == 4 {
			table = append(table, process{pid: number(f[0]), parent: number(f[1]), group: number(f[2]), zombie: f[3][0] == 'Z'})
		}
	}
	return table
}

// parseStat reads a line of /proc/PID/stat, whose command name may hold anything.
func parseStat(line string) (process, bool) {
	end := strings.LastIndexByte(line, ')')
	pid, name, _ := strings.Cut(line[:max(end, 0)], " (")
	f := strings.Fields(line[end+1:])
	if len(f) < 20 || number(pid) == 0 {
		return process{}, false
	}
	return process{
		pid: number(pid), parent: number(f[1]), group: number(f[2]), session: number(f[3]), born: f[19], zombie: f[0] == "Z",
		name: name, asleep: f[0] == "S", terminal: number(f[4]), foreground: number(f[5]),
	}, true
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return max(n, 0)
}

// family is a script's processes: its first, their descendants, and the groups
// and sessions that any of them leads. A group that it merely belongs to may
// be the SSH server's.
type family struct {
	// members remembers when each was born, since orphans lose their parent.
	members map[int]string
}

// newFamily starts from a process as tp_birth names it.
func newFamily(name string, alive bool) *family {
	pid, born, _ := strings.Cut(name, " ")
	f := &family{members: map[int]string{}}
	_, ticks, fromProc := strings.Cut(born, "/")
	if number(pid) > 1 && (fromProc || alive) {
		f.members[number(pid)] = ticks
	}
	return f
}

// living returns the members in table, parents before their children.
func (f *family) living(table []process) []int {
	for _, p := range table {
		if born, known := f.members[p.pid]; known && born != p.born {
			delete(f.members, p.pid)
		}
	}
	has := func(pid int) bool {
		_, known := f.members[pid]
		return known
	}
	var pids []int
	listed := map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, p := range table {
			if listed[p.pid] || p.pid <= 1 || !has(p.pid) && !has(p.parent) && !has(p.group) && !has(p.session) {
				continue
			}
			f.members[p.pid], listed[p.pid], grew = p.born, true, true
			if !p.zombie {
				pids = append(pids, p.pid)
			}
		}
	}
	return pids
}

package proctree

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// hasTable is false for the /proc of another PID namespace, which would name the wrong processes.
func hasTable() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
}

func processes() []process {
	if !hasTable() {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, live := lookUp(id); live {
			table = append(table, p)
		}
	}
	return table
}

func procPath(id int, name string) string { return "/proc/" + strconv.Itoa(id) + "/" + name }

func lookUp(id int) (p process, live bool) {
	stat, _ := os.ReadFile(procPath(id, "stat"))
	return parseStat(id, string(stat))
}

// on reports whether a process has the variable, or the output as a standard stream.
func (s signs) on(id int) bool {
	environment, _ := os.ReadFile(procPath(id, "environ"))
	if bytes.Contains(environment, []byte(s.variable+"\x00")) {
		return true
	}
	for _, stream := range []string{"fd/1", "fd/2"} {
		// The link's text is read, since a stat could hang on a stranger's file system.
		target, err := os.Readlink(procPath(id, stream))
		if err == nil && s.output != 0 && target == fmt.Sprintf("pipe:[%d]", s.output) {
			return true
		}
	}
	return false
}

// parseStat reads /proc/ID/stat, whose second field, the name, may hold anything.
func parseStat(id int, stat string) (p process, live bool) {
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 || fields[0] == "Z" || fields[0] == "X" {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	group, _ := strconv.Atoi(fields[2])
	session, _ := strconv.Atoi(fields[3])
	return process{id: id, parent: parent, group: group, session: session, started: fields[19]}, true
}

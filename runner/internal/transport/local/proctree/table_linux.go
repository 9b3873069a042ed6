package proctree

import (
	"os"
	"strconv"
	"strings"
)

func processes() []process {
	// A /proc of another PID namespace would name the wrong processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if p, ok := parseStat(id, string(stat)); ok {
			table = append(table, p)
		}
	}
	return table
}

// parseStat reads /proc/ID/stat, whose second field, the name, may hold anything.
func parseStat(id int, stat string) (p process, live bool) {
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 || fields[0] == "Z" || fields[0] == "X" {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	session, _ := strconv.Atoi(fields[3])
	return process{id: id, parent: parent, session: session, started: fields[19]}, true
}

//go:build !darwin && !windows

package inputs

import (
	"fmt"
	"os"
	"strings"
)

func processTable() func(pid int) process {
	return func(pid int) (p process) {
		raw, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		// "PID (NAME) STATE PARENT ...", where NAME may hold anything.
		stat := string(raw)
		start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
		if start < 0 || end < start {
			return p
		}
		p.name = stat[start+1 : end]
		_, _ = fmt.Sscan(stat[end+1:], new(string), &p.parent)
		return p
	}
}

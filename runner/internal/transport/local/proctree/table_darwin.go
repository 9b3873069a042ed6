package proctree

import (
	"bytes"
	"fmt"

	"golang.org/x/sys/unix"
)

func hasTable() bool { return true }

func processes() []process {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []process
	for i := range all {
		if p, live := processOf(&all[i]); live {
			table = append(table, p)
		}
	}
	return table
}

func lookUp(id int) (p process, live bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", id)
	if err != nil {
		return process{}, false
	}
	return processOf(info)
}

func processOf(info *unix.KinfoProc) (p process, live bool) {
	const zombie = 5
	id := int(info.Proc.P_pid)
	session, err := unix.Getsid(id)
	if err != nil || id <= 0 || info.Proc.P_stat == zombie {
		return process{}, false
	}
	started := fmt.Sprint(info.Proc.P_starttime)
	return process{id: id, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), session: session, started: started}, true
}

// on reports whether a process has the variable.
func (s signs) on(id int) bool {
	argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", id)
	return bytes.Contains(argumentsAndEnvironment, []byte(s.variable+"\x00"))
}
